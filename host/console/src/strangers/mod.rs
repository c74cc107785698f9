//! Those who have shown no credential. They get what room is free, and give it up to whoever comes after them.

mod crowd;
mod refusals;
mod visit;

pub use crowd::Crowd;
pub use refusals::{Refusal, Refusals};
pub use visit::Visit;
