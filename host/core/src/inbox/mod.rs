//! What waits to be delivered, and when it is due.

pub mod bus;
pub mod calls;
pub mod queued;
mod sharing;
pub mod taken;
