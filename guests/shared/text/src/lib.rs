//! Turns what a server sends into text, within bounds that a plugin can afford.

mod body;
mod encoding;
pub mod html;
pub mod json;
mod render;
pub mod tree;
pub mod url;

pub use body::Body;
pub use encoding::decode;
pub use render::{plain, render};
