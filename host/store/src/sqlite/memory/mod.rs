//! Memory's history in three tables. Equal contents are stored once.

mod forget;
mod history;
mod log;
mod read;

pub use history::SqliteHistory;
