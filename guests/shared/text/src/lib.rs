//! Turns what a server sends into text, within bounds that a plugin can afford.

mod body;
pub mod encoding;
pub mod html;
pub mod json;
mod pace;
mod retry;
pub mod url;
mod visit;

pub use body::Body;
pub use pace::pause_if_due;
pub use retry::retry_after_ms;
pub use visit::{Arrival, Visit};
