//! The home, its settings and its bots, put together: the operations that the API and the command line offer.
//!
//! The files in the home are the truth. An operation edits them, and `reload` makes what runs agree with them.

mod backup;
mod belongings;
mod bot;
pub mod cortico;
mod data;
mod files;
mod home;
mod kept;
mod logs;
mod masking;
mod memory;
mod misfits;
mod mounting;
mod mounts;
mod new_bot;
mod patterns;
mod permissions;
mod persona;
mod plugins;
mod preferences;
mod prompts;
mod providers;
mod rollback;
mod runtime;
mod saving;
mod seats;
mod secrets;
mod settings;
mod upgrades;
mod upkeep;
mod versions;
mod watch;
mod worlds;

pub use backup::{backup, restore};
pub use bot::{Bot, ProviderInUse};
pub use data::Leftover;
pub use files::{decode as decode_text, revision, write as write_file};
pub use home::{Home, random_hex};
pub use insula_store::{DataKind, DataSize};
pub use kept::Kept;
pub use logs::{LogArea, LogLevel, LogLine, LogQuery, Logs, Run};
pub use memory::{FileMemory, MemoryChange, MemorySize, MemoryVersion, unpack_repository};
pub use mounts::{WorldState, WorldView};
pub use new_bot::NewBot;
pub use plugins::{Checked, HeldBack, Offer, check_plugin};
pub use preferences::Preferences;
pub use prompts::PromptView;
pub use providers::ProviderView;
pub use rollback::Rollback;
pub use runtime::{Mode, Runtime};
pub use settings::{HostSettings, LimitChanges, MountLimits, present};
pub use upgrades::{Obstacle, Update};
pub use upkeep::Retention;
pub use worlds::{MountError, MountRequest};
