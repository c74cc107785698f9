//! A bot's whole state, what is decided across its parts, and the link by which others reach the task that owns it.

pub mod admission;
pub mod advance;
pub mod bot_state;
pub mod comings;
pub mod guests;
pub mod hub;
pub mod idleness;
pub mod link;
mod lobby;
pub mod questions;
pub mod remote;
pub mod resident;
pub mod timers;
