//! One bot: the supervisor that starts, reloads and stops it, and the handle that callers have on it.

mod handle;
mod opening;
mod retention;
mod supervisor;

pub use handle::Bot;
pub(crate) use supervisor::{State, Supervisor};
