//! The host's log: JSON Lines in the home's `logs/`, each tied to its run, bot, mount, round and call.

mod files;
mod handle;
mod layer;
mod line;
mod runs;

pub use handle::Logs;
pub use line::{LogLine, LogQuery};
pub use runs::Run;
