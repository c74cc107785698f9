//! All that is stored of a bot but its files.
//!
//! [`Database`] says where that is and opens it, and [`BotStore`] is what it opens to. Only `sqlite/` knows the engine.

mod bot_store;
mod conversations;
mod database;
mod disk;
mod memory_history;
mod report;
mod sqlite;

pub use bot_store::{BotStore, DataKind, DataSize};
pub use conversations::{
    ConversationCost, ConversationPage, ConversationQuery, ConversationSummary, HeldAttachment, HeldValue, Holdings,
    RankBy, Ranking,
};
pub use database::{Database, in_memory};
pub use disk::sync_directory;
pub use memory_history::{MemoryChange, MemoryHistory, MemoryLog, MemorySize, MemoryVersion, NewVersion, Replayed};
pub use report::{Bucket, UsageAccum, UsageAggregate, UsageGroupStat, UsageQuery, report};
