//! What the bot's model calls used and cost: the ledger's rows, their sums, and the caps.

mod caps;
mod ledger;
mod meters;
mod price;
mod spending;

pub use caps::{CapStatus, Caps, Spent, cap_currencies};
pub use ledger::{Class, Group, Ledger, Outcome, Tally, UsageRow};
pub use meters::Meters;
pub use price::{Basis, Charge, Price, charges, is_currency, price_for};
pub(crate) use spending::{Bill, Reservation, Spending};
