//! All the bots of one home, and the operations that concern more than one.

mod bots;
mod household;
mod plugins;
mod providers;
mod runtime;
#[cfg(test)]
mod tests;
mod upkeep;

pub use plugins::HeldBack;
pub use runtime::Runtime;
