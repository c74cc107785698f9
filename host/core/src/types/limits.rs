//! Every bound that Core puts on what plugins and operators hand it. docs/limits.md lists them for users.

use std::time::Duration;

use super::error::{Error, Result};

pub const EVENT_TEXT_BYTES: usize = 1 << 20;
pub const JSON_BYTES: usize = 256 << 10;
/// Event kinds, senders, dedupe keys, state keys, timer ids, attachment names and the like.
pub const NAME_BYTES: usize = 512;
/// The id of a bot, mount, plugin or provider.
pub const ID_CHARS: usize = 32;
/// What a World calls one of its conversations.
pub const CONVERSATION_KEY_BYTES: usize = 256;
pub const CONVERSATION_ID_BYTES: usize = 2 * ID_CHARS + 2 + 3 * CONVERSATION_KEY_BYTES;
/// A longer name is cut.
pub const CONVERSATION_NAME_CHARS: usize = 200;
/// Conversations whose events go to another.
pub const LINKS: usize = 10_000;
/// Of one World.
pub const OWNER_CHATS: usize = 16;
/// What one guest may leave for the owner.
pub const GUEST_MESSAGE_CHARS: usize = 4000;
pub const GUEST_MESSAGES_A_DAY: u32 = 10;
/// The owner pays for reading them, so all guests' together have a limit, and only the first wake `main`.
pub const ALL_GUEST_MESSAGES_A_DAY: u32 = 100;
pub const WAKING_GUEST_MESSAGES_A_DAY: u32 = 20;
pub const CURRENCY_BYTES: usize = 16;
/// The operator's answer to a question.
pub const ANSWER_CHARS: usize = 8000;
pub const EVENTS_PER_PUSH: usize = 10_000;
/// Items of one mount that wait on the bus.
pub const BACKLOG: usize = 100_000;
pub const BACKLOG_BYTES: usize = 256 << 20;
pub const REPLY_WAY_BYTES: usize = 2 << 10;
pub const ATTACHMENTS: usize = 32;
pub const ATTACHMENT_BYTES: usize = 32 << 20;
/// The pictures whose bytes go with one request. Older ones stand in the text only.
pub const REQUEST_ATTACHMENTS: usize = 20;
pub const REQUEST_ATTACHMENT_BYTES: usize = 16 << 20;
pub const STATE_VALUE_BYTES: usize = 4 << 20;
pub const TIMERS: usize = 10_000;
/// A guest's Persona gets less than the owner's, since there can be any number of them.
pub const TIMERS_OF_A_GUEST: usize = 200;
pub const STATE_BYTES_OF_A_GUEST: usize = 8 << 20;
pub const TOOLS: usize = 256;
pub const TOOL_SCHEMA_BYTES: usize = 64 << 10;
pub const TOOL_TEXT_BYTES: usize = 4 << 20;
pub const PROMPT_BYTES: usize = 256 << 10;
/// What one observer may add to one message.
pub const HOOK_TEXT_BYTES: usize = 32 << 10;
pub const FORKS: usize = 16;
pub const FORKS_OF_A_GUEST: usize = 2;
/// Events in one answer from history.
pub const QUERY_EVENTS: usize = 1000;
/// The text and `meta` of one answer from history.
pub const QUERY_BYTES: usize = 32 << 20;
/// What is read at a time on a way through many events.
pub const PAGE_BYTES: usize = 4 << 20;
pub const GREP_CONTEXT: usize = 50;
/// Candidates' sources that are delivered as they are when their projector cannot run.
pub const RAW_SOURCES: usize = 200;
/// The default cap on a day: in money where the model's price is known, and otherwise in tokens.
pub const DEFAULT_DAILY_USD: u64 = 10;
pub const DEFAULT_DAILY_TOKENS: u64 = 10_000_000;
/// The share of a cap from which the operator is warned.
pub const CAP_WARNING_PERCENT: u64 = 80;
pub const HOOK: Duration = Duration::from_secs(10);
pub const TOOL: Duration = Duration::from_secs(120);
pub const RENDER: Duration = Duration::from_secs(3);
pub const STOP: Duration = Duration::from_secs(20);
/// What a call is given to return after it has been asked to.
pub const GRACE: Duration = Duration::from_secs(5);

pub fn at_most(what: &str, size: usize, limit: usize) -> Result<()> {
    if size > limit {
        return Err(Error::limit(format!("too many {what}: {size}, and the limit is {limit}")));
    }
    Ok(())
}

pub fn fits(what: &str, bytes: usize, limit: usize) -> Result<()> {
    if bytes > limit {
        return Err(Error::limit(format!("{what} is too long: {bytes} bytes, and the limit is {limit}")));
    }
    Ok(())
}

pub(crate) fn chars_fit(what: &str, text: &str, limit: usize) -> Result<()> {
    at_most(&format!("characters in {what}"), text.chars().count(), limit)
}
