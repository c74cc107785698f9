//! Memory's history in three tables. Equal contents are stored once, whichever conversations have them.

mod forget;
mod history;
mod log;
mod read;

pub use forget::erase;
pub use history::{SqliteHistory, delete_guests_before};
