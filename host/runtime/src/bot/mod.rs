//! One bot: the task that starts, reloads and stops it and lets it sleep, and the handle that callers have on it.

mod conversations;
mod descriptors;
mod erasing;
mod export;
mod handle;
mod in_use;
mod inbox;
mod json_writer;
mod memory_editor;
mod note;
mod opening;
mod people;
mod retention;
mod room;
mod sleeper;
mod sleepiness;
mod state;
mod stores;
mod stuck;
mod supervisor;
mod task;
mod usage;
mod wanted;

pub use conversations::Conversations;
pub use handle::Bot;
pub use in_use::BotInUse;
pub use memory_editor::MemoryEditor;
pub(crate) use room::Room;
pub use sleeper::Sleeper;
pub(crate) use state::State;
pub(crate) use supervisor::Supervisor;
pub use usage::Hold;
