//! The store as one SQLite database for each bot.

mod connections;
mod deleting;
mod delivery;
mod error;
mod events;
mod housekeeper;
mod memory;
mod requests;
mod rows;
mod schema;
mod search;
mod sizes;
mod store;
mod usage;
mod walk;
mod wipe;
mod write;

pub use schema::{check, copy};
pub use store::SqliteStore;
