//! Makes what runs agree with what is wanted, and offers the operations of the API and the command line.
//!
//! The catalog says what is wanted. An operation edits it, and each bot's supervisor follows. From the top down, with
//! each using only what comes after it: `host`, `bot`, `mount`, `in_force`, `shared`, `home`, `catalog`, `settings`.

mod bot;
mod catalog;
pub mod defaults;
mod files;
mod home;
mod host;
mod in_force;
mod logs;
mod masking;
mod memory;
mod mount;
mod pictures;
mod plugin_check;
mod providers;
mod random;
mod settings;
mod shared;
mod spelling;
pub mod transfer;

pub use bot::{Bot, BotInUse, Conversations, Hold, MemoryEditor, Sleeper};
pub use files::{decode as decode_text, revision, write as write_file};
pub use home::{Home, Leftover, backup, restore};
pub use host::{HeldBack, Listed, Runtime};
pub use in_force::ProviderInUse;
pub use insula_store::{
    Bucket, ConversationCost, ConversationPage, ConversationSummary, DataKind, DataSize, Holdings, MemoryChange,
    MemorySize, MemoryVersion, UsageAggregate, UsageQuery,
};
pub use logs::{LogLine, LogQuery, Logs, Run};
pub use memory::unpack_repository;
pub use mount::{
    Kept, LetIn, MountError, MountRequest, NewBot, Obstacle, PromptView, Rollback, Update, WorldState, WorldView,
};
pub use plugin_check::{Checked, Offer, check_plugin};
pub use providers::ProviderView;
pub use random::random_hex;
pub use settings::{
    ConversationSettings, HostSettings, LimitChanges, LogArea, LogLevel, MountLimits, Preferences, Retention, present,
};
pub use shared::Mode;
