//! The async leaves: all that waits for a plugin, a model or the store. Each owns its arguments and returns a value.

pub mod approval;
pub mod attachments;
mod attempt;
mod call_order;
pub mod cognition;
mod draft;
pub mod fork;
mod gather;
pub mod jobs;
pub mod ledger;
pub mod letters;
pub mod mail;
pub mod open_round;
mod owner_message;
mod pace;
pub mod pictures;
pub mod prefix;
pub mod probe;
pub mod prompts;
mod round;
pub mod stamp;
pub mod timers;
mod tool_blame;
pub mod tool_call;
