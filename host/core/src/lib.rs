//! One bot's Core: its events, its conversations and its mounts, behind traits for the store, the model and plugins.
//!
//! One task owns all of a bot's state as plain structs. It never waits for a plugin, a model or the disk: it starts
//! that work, and gets the outcome back as an input. Nothing here knows of WebAssembly, HTTP or SQL, and all waiting
//! goes through tokio's clock, so tests run a whole bot in virtual time.
//!
//! The modules are layers. Each imports only from those that are declared before it.

mod types;

mod ports;
mod schema;

mod mounts;

mod context;

mod inbox;

mod subsystems;

mod conversation;

mod state;

mod work;

mod capability;

mod bot;

pub use bot::handle::Core;
pub use bot::opening::Parts;
pub use bot::status::*;
pub use bot::visit::Visit;
pub use context::estimate::{estimate_request, estimate_text, estimate_tool};
pub use conversation::recovery::adopt_session;
pub use ports::*;
pub use types::usage::{Meters, Price};
pub use types::*;
pub use work::probe::Probe;
