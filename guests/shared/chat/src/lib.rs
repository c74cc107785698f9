//! What the chat Worlds have in common, so that they behave alike.
//!
//! A World implements [`Platform`] and hands itself to [`export_chat_world!`]. Its [`Platform::connect`] gives what
//! arrives to [`Chat::hear`], and its tools send through [`say`]. The lists and owners, the routing and wording of
//! events, receipts, reconnecting, typing and the page are done here.

mod chat;
mod download;
mod export;
mod form;
mod id;
mod keys;
mod link;
mod markdown;
mod mention;
mod message;
mod owners;
mod page;
mod part;
mod platform;
mod prompts;
mod receipt;
mod roster;
mod speech;
mod split;
mod stored;
mod text;
mod troubles;
mod typing;
mod upload;
mod voice;
mod world;

pub use chat::{Chat, for_caller};
pub use download::{Downloads, get_url};
pub use form::Form;
pub use id::Id;
pub use link::Down;
pub use markdown::{Abilities, Span, Style, Styled, render_markdown, split_markdown};
pub use mention::mentions;
pub use message::{File, Message, NOTHING_TO_SHOW, Person, Reply, Room, RoomKind, is_stale, lateness, note, passage};
pub use part::Part;
pub use platform::{Notices, Platform};
pub use receipt::Unsent;
pub use speech::{check_reply, say};
pub use split::Limit;
pub use stored::{room_of_message, rooms_at};
pub use text::Text;
pub use upload::{Attached, Upload};
#[doc(hidden)]
pub use world::World;
