//! What a plugin may ask of its bot: a file for each trait in `ports/capabilities.rs`.

mod ask;
mod conversations;
mod events;
pub mod handle;
mod mind;
mod model;
mod mount;
mod state;
pub mod supervision;
mod timers;
