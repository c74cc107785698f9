//! Anthropic's Messages.

mod decode;
mod render;

pub use decode::Messages;
pub use render::render;
