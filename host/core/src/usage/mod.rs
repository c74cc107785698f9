//! What the bot's model calls used and cost: the ledger's rows, their sums, the report, and the caps.

mod caps;
mod ledger;
mod meters;
mod price;
mod report;
mod spending;

pub use caps::{CapStatus, Caps, Spent};
pub use ledger::{Class, Group, Outcome, Tally, UsageRow};
pub use meters::Meters;
pub use price::{Basis, Charge, Price, charges, is_currency, price_for};
pub use report::{Bucket, UsageAccum, UsageAggregate, UsageGroupStat, UsageQuery, report};
pub(crate) use spending::{Bill, Reservation, Spending};
