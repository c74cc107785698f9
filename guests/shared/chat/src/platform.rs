//! What a chat World implements.
#![allow(async_fn_in_trait, reason = "a plugin has one thread, so no future needs to be Send")]

use std::convert::Infallible;
use std::time::Duration;

use insula_sdk::websocket::Socket;
use insula_sdk::{Error, Notice, PageContent, Projection, QueuedCandidate, Request, Result, Tool};

use crate::chat::Chat;
use crate::{Down, Message, Room};

/// What the host sends for the bot, until the operator words it otherwise.
pub struct Notices {
    /// The answer will come later.
    pub later: &'static str,
    /// None will come.
    pub never: &'static str,
    /// The model was not shown a picture.
    pub picture: &'static str,
    /// A guest has used up their share of a cap.
    pub share: &'static str,
    /// To the owners, around a `{{message}}`.
    pub owner: &'static str,
}

pub trait Platform: Default + 'static {
    /// Events have the kinds `NAME.message` and `NAME.sent`.
    const NAME: &str;
    /// What people call the platform.
    const LABEL: &str;
    /// The setting that lists groups. Those that list people are `people` and `owners`. All are arrays of ids.
    const GROUPS_SETTING: &str;
    /// How to speak here. It follows the common part of the World's prompts, also the one for guests. Put `{{prefix}}` before a tool's name.
    const PROMPT: &str;
    const NOTICES: Notices = Notices {
        later: "I cannot answer just now. I have your message, and will come back to it.",
        never: "Sorry, I could not answer that.",
        picture: "I could not see the picture that you sent.",
        share: "I have reached my limit for now. I have your message, and will come back to it.",
        owner: "Notice from Insula: {{message}}",
    };
    /// Whether messages can have attachments.
    const HAS_FILES: bool = true;
    /// How often [`show_typing`](Self::show_typing) must be repeated, on a platform that has it.
    const TYPING_PERIOD: Option<Duration> = None;

    /// The form in which two ids are compared.
    fn fold(id: &str) -> String {
        id.into()
    }

    /// The ids that an entry in the settings' list of groups stands for.
    fn groups_in(entry: &str) -> Vec<String> {
        vec![entry.into()]
    }

    fn tools(&'static self, chat: &'static Chat) -> Vec<Tool>;

    /// The tool that answers a message, and its arguments but for `text`.
    fn reply_to(message: &Message) -> (&'static str, serde_json::Value);

    /// Connects, calls [`Chat::online`], and serves until the connection ends. It is called again after a wait. The
    /// future is dropped when a secret or a setting other than the lists changes.
    async fn connect(&'static self, chat: &'static Chat) -> Result<Infallible, Down>;

    /// The operator has changed who is listed.
    async fn lists_changed(&'static self, _chat: &'static Chat) {}

    async fn show_typing(&'static self, _chat: &'static Chat, _room: &Room) -> Result<()> {
        Ok(())
    }

    /// Says goodbye before the instance ends. `connect` still runs, and is not called again.
    async fn stop(&'static self, _chat: &'static Chat) {}

    /// Adds to the common page.
    fn add_to_page(&'static self, _chat: &'static Chat, _page: &mut PageContent, _language: &str) {}

    async fn notify(&'static self, _chat: &'static Chat, _notice: &Notice) -> Result<()> {
        Ok(())
    }

    fn project(&'static self, _candidates: Vec<QueuedCandidate>) -> Result<Vec<Projection>> {
        Err(Error::NotFound("this World has no projector".into()))
    }

    async fn serve_socket(&'static self, _chat: &'static Chat, _request: Request, _socket: Socket) -> Result<()> {
        Err(Error::NotFound("this World takes no connections".into()))
    }
}
