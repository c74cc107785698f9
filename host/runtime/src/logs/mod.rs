//! The host's log: JSON Lines in the home's `logs/`, each tied to its run, bot, conversation, mount, round and call.

mod erasing;
mod files;
mod handle;
mod layer;
mod line;
mod runs;
#[cfg(test)]
mod tests;

pub(crate) use erasing::Mentions;
pub use handle::Logs;
pub use line::{LogLine, LogQuery};
pub use runs::Run;
