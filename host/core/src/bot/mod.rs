//! A running bot: the task that owns its state, and the handle by which the host opens, steers and closes it.

mod closing;
mod driver;
pub mod handle;
mod mounting;
pub mod opening;
mod operator;
pub mod status;
