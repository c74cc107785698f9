//! What stays on this machine whatever holds the catalog: the home's paths, its lock and token, bots' `data/`, backups.

mod backup;
pub(crate) mod data;
pub(crate) mod guests;
mod root;

pub use backup::{backup, restore};
pub use data::Leftover;
pub use root::Home;
