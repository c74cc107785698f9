//! OpenAI's Responses, used without any state on the server.

mod decode;
mod render;

pub use decode::Responses;
pub use render::render;
