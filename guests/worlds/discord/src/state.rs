//! What outlasts a connection.

use std::cell::Cell;

use insula_chat::Chat;
use insula_sdk::Instant;

use crate::channels::Channels;
use crate::limits::Limits;
use crate::position::Ledger;
use crate::roles::Roles;

#[derive(Default)]
pub struct Discord {
    pub limits: Limits,
    pub channels: Channels,
    pub roles: Roles,
    pub ledger: Ledger,
    /// Connections in a row that ended before their session was resumed.
    pub failed_resumes: Cell<u8>,
    /// When the gateway last asked for a new connection.
    pub asked_to_move: Cell<Instant>,
}

impl Discord {
    pub async fn save_position(&self, chat: &Chat) {
        if let Err(why) = self.ledger.save().await {
            chat.trouble(why);
        }
    }
}
