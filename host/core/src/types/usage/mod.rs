//! What the bot's model calls used and cost: the ledger's rows, their sums, prices and caps.

mod caps;
mod ledger;
mod meters;
mod price;

pub use caps::*;
pub use ledger::*;
pub use meters::*;
pub use price::*;
