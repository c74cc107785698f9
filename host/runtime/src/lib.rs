//! The home, its settings and its bots, put together: the operations that the API and the command line offer.
//!
//! The files in the home are the truth. An operation edits them, and `reload` makes what runs agree with them.

mod bot;
mod files;
mod home;
mod memory;
mod mounting;
mod mounts;
mod prompts;
mod providers;
mod runtime;
mod secrets;
mod settings;
mod upgrades;
mod versions;
mod watch;
mod worlds;

pub use bot::{Bot, ProviderInUse};
pub use home::Home;
pub use memory::{FileMemory, MemoryVersion};
pub use mounts::{WorldState, WorldView};
pub use prompts::PromptView;
pub use providers::ProviderView;
pub use runtime::{Mode, Runtime};
pub use settings::HostSettings;
pub use upgrades::Update;
pub use worlds::{MountError, MountRequest};
