//! The store as one SQLite database for each bot.

mod connections;
mod conversations;
#[cfg(test)]
mod cost_tests;
mod deleting;
mod delivery;
mod due;
mod erase;
mod error;
mod events;
mod holdings;
mod housekeeper;
mod listing;
mod memory;
mod number;
mod ranking;
mod requests;
mod rows;
mod schema;
mod search;
mod sizes;
mod store;
mod sums;
mod usage;
mod walk;
mod wipe;
mod write;

pub use schema::{check, copy, stamp};
pub use store::SqliteStore;
