//! How far the gateway's events have been dealt with. This is stored together with the messages that they brought.

use std::cell::RefCell;

use futures::lock::Mutex;
use insula_chat::{Chat, Message};
use insula_sdk::{Result, StateWrite};
use serde::{Deserialize, Serialize};

use crate::types::Snowflake;

const KEY: &str = "position";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Position {
    pub bot: Snowflake,
    pub session: Option<Session>,
    /// The number of the session's last event that was dealt with.
    pub sequence: u64,
    /// Messages up to this one have been seen, but for the gap.
    pub newest: Option<Snowflake>,
    pub gap: Option<Gap>,
    /// The roles that Discord made for the bot. People pick them by mistake when they mean to mention it.
    pub roles: Vec<Snowflake>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    /// Where to resume it.
    pub url: String,
    /// Whether it has that intent. Resuming cannot change this.
    pub message_content: bool,
}

/// The time before this session, in the servers that have not been caught up with yet.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    pub after: Snowflake,
    pub guilds: Vec<Snowflake>,
}

#[derive(Default)]
pub struct Ledger {
    reached: RefCell<Position>,
    /// Locked during a write, so that an older position cannot land on a newer one.
    stored: Mutex<Position>,
}

impl Ledger {
    pub fn position(&self) -> Position {
        self.reached.borrow().clone()
    }

    /// Another bot's position is of no use.
    pub async fn open(&self, bot: Snowflake) -> Result<()> {
        let mut stored = self.stored.lock().await;
        if self.reached.borrow().bot != bot {
            *stored = insula_sdk::load(KEY).await?.unwrap_or_default();
            self.reached.replace(if stored.bot == bot {
                stored.clone()
            } else {
                Position { bot, ..Position::default() }
            });
        }
        Ok(())
    }

    /// Moves on without a write, for an event that does no harm if a restart brings it again.
    pub fn pass(&self, position: Position) {
        self.reached.replace(position);
    }

    pub fn forget_session(&self) {
        self.reached.borrow_mut().session = None;
    }

    pub async fn commit(&self, chat: &Chat, message: Option<Message>, position: Position) -> Result<()> {
        let mut stored = self.stored.lock().await;
        chat.hear(Vec::from_iter(message), vec![StateWrite::json(KEY, &position)?]).await?;
        *stored = position.clone();
        self.pass(position);
        Ok(())
    }

    /// Stores what [`pass`](Self::pass) has reached, and gives it.
    pub async fn save(&self) -> Result<Position> {
        let mut stored = self.stored.lock().await;
        let position = self.position();
        if *stored != position {
            insula_sdk::save(KEY, &position).await?;
            *stored = position.clone();
        }
        Ok(position)
    }
}
