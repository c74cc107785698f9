//! What the bundled Worlds' tests on the fake host have in common. All waiting here is in virtual time.
#![cfg(not(target_family = "wasm"))]

mod host;
mod outage;
mod site;
mod text;

pub use host::{Checks, awaits_answer, conversation_of};
pub use outage::Outage;
pub use site::{Site, gzip, header, json_reply, typed};
pub use text::{assert_matches, capture, is_match, merged};
