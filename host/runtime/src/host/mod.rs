//! All the bots of one home, and the operations that concern more than one.

mod bots;
mod hooks;
mod household;
mod plugins;
mod providers;
mod runtime;
mod sleepers;
#[cfg(test)]
mod tests;
mod upkeep;

pub use bots::Listed;
pub use plugins::HeldBack;
pub use runtime::Runtime;
