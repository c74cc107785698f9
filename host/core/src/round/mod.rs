//! The parts of a round that the main loop and forks share: one metered attempt, the retry policy, and tool calls.

mod arguments;
mod attempt;
mod dispatch;
mod draft;
mod pace;
mod requests;
mod retry;
mod tool_choice;

pub(crate) use arguments::check_arguments;
pub(crate) use attempt::{Attempt, Purpose};
pub(crate) use dispatch::{CallOrder, Place};
pub(crate) use draft::{Draft, Part};
pub(crate) use requests::LastRequests;
pub use requests::LoggedRequest;
pub(crate) use retry::{Retries, resume_delay};
pub(crate) use tool_choice::ToolRefusals;
