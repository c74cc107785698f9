//! The decisions about a mount, as tables.

mod approval;
mod plan;
mod plugin;
