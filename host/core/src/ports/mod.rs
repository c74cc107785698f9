//! The traits that the rest of the host implements for Core, and in `capabilities` those that Core offers plugins.

mod capabilities;
mod clock;
mod history;
mod logged_request;
mod memory;
mod model;
mod pictures;
mod plugin;
mod prompts;
mod store;

pub use capabilities::*;
pub use clock::*;
pub use history::*;
pub use logged_request::*;
pub use memory::*;
pub use model::*;
pub use pictures::*;
pub use plugin::*;
pub use prompts::*;
pub use store::*;
