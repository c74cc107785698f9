//! Fetches what was written while there was no connection. The standard has no way to, but NapCat has.

use std::cell::RefCell;
use std::time::Duration;

use insula_chat::{Chat, RoomKind, Unsent, text};
use insula_sdk::{Result, StateWrite, clock};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::{Api, text_of, wire_id};
use crate::inbox::Inbox;

const KEY: &str = "mark";
const LONGEST_GAP_SECONDS: i64 = 24 * 3600;
/// Each costs a request at every connection.
const ROOMS: usize = 50;
const MESSAGES: usize = 50;
const IDS: usize = 200;
const PATIENCE: Duration = Duration::from_secs(20);

/// How far the account's messages have been dealt with, in any chat. A time of 0 is before the first.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Mark {
    account: String,
    /// In seconds, by QQ's clock.
    time: i64,
    /// Of the messages of that second.
    ids: Vec<String>,
}

#[derive(Default)]
pub struct Backlog {
    reached: RefCell<Mark>,
    /// Where it stood when a connection began, until what follows that has been fetched.
    gap: RefCell<Option<Mark>>,
}

fn time_of(message: &Value) -> i64 {
    message["time"].as_i64().unwrap_or_default()
}

impl Mark {
    fn is_before(&self, message: &Value) -> bool {
        let is_known = text_of(&message["message_id"]).is_some_and(|id| self.ids.contains(&id));
        time_of(message) >= self.time && !is_known
    }
}

impl Backlog {
    pub fn pass(&self, event: &Value) {
        let mut mark = self.reached.borrow_mut();
        let account = text_of(&event["self_id"]).unwrap_or_default();
        if event["post_type"] == "message" {
            if account != mark.account || time_of(event) > mark.time {
                *mark = Mark { account, time: time_of(event), ids: Vec::new() };
            }
            if mark.is_before(event) && mark.ids.len() < IDS {
                mark.ids.extend(text_of(&event["message_id"]));
            }
        }
    }

    /// For the commit of the messages that were passed.
    pub fn write(&self) -> Result<StateWrite> {
        StateWrite::json(KEY, &*self.reached.borrow())
    }

    /// So that a restart does not fetch what a chat wrote before it was listed.
    pub async fn save(&self, chat: &Chat) {
        let mark = self.reached.borrow().clone();
        if mark.time > 0
            && let Err(why) = insula_sdk::save(KEY, &mark).await
        {
            chat.trouble(why);
        }
    }

    /// Before a connection's first event.
    pub async fn open_gap(&self) -> Result<()> {
        if self.reached.borrow().time == 0 {
            let stored = insula_sdk::load(KEY).await?;
            self.reached.replace(stored.unwrap_or_default());
        }
        self.gap.borrow_mut().get_or_insert_with(|| self.reached.borrow().clone());
        Ok(())
    }

    /// Adds to the inbox what listed chats wrote in the gap. What is stored already is known by its dedupe key.
    pub async fn fetch(&self, chat: &Chat, api: &Api, inbox: &Inbox) {
        let account = api.account.borrow().clone().unwrap_or_default();
        let gap = self.gap.borrow().clone().filter(|gap| gap.time > 0 && gap.account == account);
        if let Some(mut gap) = gap {
            gap.time = gap.time.max(clock::now() / 1000 - LONGEST_GAP_SECONDS);
            let listed = |kind| chat.listed(kind).into_iter().map(move |id| (kind, id));
            for (kind, id) in listed(RoomKind::Direct).chain(listed(RoomKind::Group)).take(ROOMS) {
                for message in missed(chat, api, &gap, kind, &id).await {
                    let bytes = message.to_string().len();
                    inbox.add(chat, message, bytes);
                }
            }
        }
        self.gap.take();
    }
}

/// As events, oldest first.
async fn missed(chat: &Chat, api: &Api, gap: &Mark, kind: RoomKind, id: &str) -> Vec<Value> {
    let (action, field, message_type) = match kind {
        RoomKind::Group => ("get_group_msg_history", "group_id", "group"),
        RoomKind::Direct => ("get_friend_msg_history", "user_id", "private"),
    };
    let history = match api.call(action, json!({ field: wire_id(id), "count": MESSAGES }), PATIENCE).await {
        Ok(history) => history,
        // The server lacks the action, or the chat is empty.
        Err(Unsent::Refused(_)) => return Vec::new(),
        Err(Unsent::Unknown(why)) => {
            chat.trouble(text!(
                "What {id} wrote while the bot was away could not be fetched: {why}",
                "未能补取机器人离线期间 {id} 的消息：{why}",
            ));
            return Vec::new();
        }
    };
    let messages = history["messages"].as_array().into_iter().flatten();
    let mut missed: Vec<_> =
        messages.filter(|message| message.is_object() && gap.is_before(message)).cloned().collect();
    missed.sort_by_key(time_of);
    if missed.len() >= MESSAGES {
        chat.trouble(text!(
            "Of what {id} wrote while the bot was away, only the newest {MESSAGES} messages were fetched.",
            "机器人离线期间 {id} 的消息只补取了最新的 {MESSAGES} 条。",
        ));
    }
    for message in &mut missed {
        message["post_type"] = "message".into();
        message["message_type"] = message_type.into();
        message["self_id"] = wire_id(&gap.account);
    }
    missed
}
