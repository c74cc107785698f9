//! OpenAI's Chat Completions, which nearly every server speaks in some dialect.

mod decode;
mod render;

pub use decode::Chat;
pub use render::render;
