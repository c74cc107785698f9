//! A bot as callers get it.

use std::ops::Deref;
use std::sync::Arc;

use super::handle::Bot;
use super::usage::Hold;

/// The bot stays awake while this lives, so keep it for as long as you use anything that you took from it.
#[derive(Clone)]
pub struct BotInUse {
    pub(super) bot: Arc<Bot>,
    pub(super) hold: Hold,
}

impl BotInUse {
    /// For a stream, which must end when its bot is removed, and so cannot keep the bot itself.
    pub fn into_hold(self) -> Hold {
        self.hold
    }
}

impl Deref for BotInUse {
    type Target = Bot;

    fn deref(&self) -> &Bot {
        &self.bot
    }
}
