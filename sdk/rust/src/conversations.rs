//! Whose conversation a plugin is serving. [`NewEvent::in_conversation`](crate::NewEvent::in_conversation) routes.

use serde_json::{Value, json};

#[cfg(target_family = "wasm")]
use crate::bindings::host::insula::plugin::conversations as host;
pub use crate::bindings::host::insula::plugin::conversations::Audience;
#[cfg(not(target_family = "wasm"))]
use crate::testing::imports::conversations as host;
use crate::{CallId, Result};

/// For whom a call that is under way is made.
pub fn of_call(call: CallId) -> Result<Audience> {
    host::of_call(call)
}

/// Whether this instance of a Persona serves the owner. It is always true for a World, which asks [`of_call`].
pub fn is_main() -> bool {
    host::is_main()
}

/// Names up to 16 chats in which the host tells the owner of trouble. Each is a tool tagged `speak` and its arguments,
/// to which the host adds `text`. They are not stored, so name them at each start and whenever they change.
pub fn set_owner_chats(ways: &[(&str, Value)]) -> Result<()> {
    let way = |(tool, arguments): &(&str, Value)| json!({ "tool": tool, "arguments": arguments }).to_string();
    host::set_owner_chats(&ways.iter().map(way).collect::<Vec<_>>())
}

impl Audience {
    /// Whether the call may read or speak in the room that this World routes by `key`.
    pub fn may_use(&self, key: &str) -> bool {
        match self {
            Self::Owner => true,
            Self::Guest(keys) => keys.iter().any(|own| own == key),
        }
    }
}
