//! A running bot: the task that owns its state, and the handle by which the host opens, steers and closes it.

mod closing;
mod driver;
mod erasing;
mod guests;
pub mod handle;
mod mounting;
pub mod opening;
mod operator;
mod restoring;
mod sleeping;
pub mod status;
pub mod visit;
