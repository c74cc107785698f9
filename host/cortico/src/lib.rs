//! Moves a bot in from a Cortico deployment, and writes its events and usage back in Cortico's form.

mod events;
mod export;
mod files;
mod import;
mod job;
mod providers;
mod reading;
mod report;
mod session;
mod settings;
mod usage;

pub use export::export;
pub use import::import;
pub use report::{Progress, Remark, Report};
