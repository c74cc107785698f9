//! Turns what a web server sends into text, for the Worlds `feeds` and `web`.

mod body;
mod encoding;
pub mod html;
mod render;
pub mod tree;
pub mod url;

pub use body::Body;
pub use encoding::decode;
pub use render::{plain, render};
