//! Holds a bot to its caps. A call goes out only if its worst case, added to all that is spent and reserved, fits.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{Datelike, NaiveDate};
use chrono_tz::Tz;
use parking_lot::Mutex;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use super::caps::{Cap, rounded};
use super::{Basis, CapStatus, Spent, Tally, UsageRow};
use crate::alarms::AlarmKind;
use crate::bot::{Core, Halted};
use crate::clock::zoned;
use crate::error::{Error, Result};
use crate::event::Receipt;
use crate::limits::CAP_WARNING_PERCENT;
use crate::model::ModelFacts;
use crate::record::Maker;
use crate::store::Write;

/// What a response is taken to have been where the provider does not say, and the least that a cap lets one be.
const USUAL_OUTPUT: u64 = 4096;
/// A model with no `max_tokens` is sent no limit while the caps have room for a few responses of this size.
const LARGEST_OUTPUT: u64 = 128_000;
const RESPONSES_OF_ROOM: u64 = 2;
/// Closer to a cap it is held to half the room, and to this, which few models refuse as too large.
const LARGEST_LIMIT: u64 = 32_768;

struct Totals {
    date: NaiveDate,
    zone: Tz,
    /// Today's and this month's.
    counted: (Spent, Spent),
    /// The part of those that no provider reported.
    estimated: (Spent, Spent),
}

impl Totals {
    fn add(&mut self, on: NaiveDate, tally: &Tally) {
        for (sums, more) in [(&mut self.counted, &tally.counted), (&mut self.estimated, &tally.estimated())] {
            sums.1.add(more);
            if on == self.date {
                sums.0.add(more);
            }
        }
    }
}

/// A cap, and how the bot stands under it.
struct Standing {
    cap: Cap,
    used: Decimal,
    estimated: Decimal,
    needed: Decimal,
}

impl Standing {
    fn warning(&self) -> Option<String> {
        let Self { cap, used, needed, .. } = self;
        if *used >= cap.limit / Decimal::ONE_HUNDRED * Decimal::from(CAP_WARNING_PERCENT) && !used.is_zero() {
            return Some(format!("over 80% of {} is used; at the cap the bot stops answering", cap.name()));
        }
        (*used + *needed > cap.limit).then(|| no_room(cap, *used, *needed))
    }
}

fn no_room(cap: &Cap, used: Decimal, needed: Decimal) -> String {
    format!(
        "{} leaves no room for the next call: {} are used, and the call may need {}. \
         Events are kept until there is room again or the cap is raised",
        cap.name(),
        rounded(used),
        rounded(needed)
    )
}

/// By reservation, the most that its call can come to.
type Reserved = BTreeMap<u64, Spent>;

#[derive(Default)]
pub(crate) struct Spending {
    /// Read from the ledger when first needed, and again each day. Locked while a row is added.
    totals: tokio::sync::Mutex<Option<Totals>>,
    reserved: Arc<Mutex<Reserved>>,
    /// A model that has refused a limit on its output as too large, and the largest to send it from now on.
    lowered: Mutex<Option<(Maker, u64)>>,
}

impl Spending {
    fn largest_limit(&self, maker: &Maker) -> u64 {
        self.lowered.lock().as_ref().filter(|(known, _)| known == maker).map_or(LARGEST_LIMIT, |(_, limit)| *limit)
    }

    /// For a limit that the model refused. Returns whether there is a lower one to try.
    pub fn lower_limit(&self, maker: &Maker, refused: u64) -> bool {
        *self.lowered.lock() = Some((maker.clone(), (refused.next_power_of_two() / 2).max(USUAL_OUTPUT)));
        refused > USUAL_OUTPUT
    }
}

/// Room under the caps for one call, until it is dropped.
pub(crate) struct Reservation {
    pub id: u64,
    /// What it counts as if the provider never says.
    pub estimate: Spent,
    /// What the response must be held to, when a cap is near.
    pub output_limit: Option<u64>,
    input: u64,
    output: u64,
    reserved: Arc<Mutex<Reserved>>,
}

/// The row of an attempt that has ended. Until it is stored, the attempt counts as its reservation.
pub(crate) struct Bill {
    pub row: UsageRow,
    pub reservation: Reservation,
    /// Where the attempt is on record as open.
    pub key: String,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.release();
    }
}

impl Reservation {
    fn release(&self) {
        self.reserved.lock().remove(&self.id);
    }

    /// What a finished attempt counts as. The estimate stands in for each meter that stayed unknown.
    pub fn settled(&self, facts: &ModelFacts, row: &UsageRow, written: u64) -> Spent {
        // A stream that was cut may have reported its output before most of it was written.
        let output = row.meters.output.filter(|_| row.status == Some(200) && row.outcome != super::Outcome::Failed);
        let estimated =
            Spent::at_most(facts, row.meters.input.unwrap_or(self.input), output.unwrap_or(self.output.max(written)));
        let exact =
            row.charges.iter().find(|charge| charge.basis == Basis::Marginal && charge.complete && output.is_some());
        match exact {
            Some(charge) => {
                Spent::of(facts, estimated.tokens, [(charge.currency.clone(), charge.known_amount())].into())
            }
            None => estimated,
        }
    }
}

/// The most output that the caps leave room for, up to `most`.
fn room_for_output(facts: &ModelFacts, input: u64, most: u64, caps: &[Cap], spent: &(Spent, Spent)) -> u64 {
    let fits = |output| {
        let needed = Spent::at_most(facts, input, output);
        caps.iter().all(|cap| cap.used(spent) + cap.measure(&needed) <= cap.limit)
    };
    std::iter::successors(Some(most), |output| (*output > USUAL_OUTPUT).then(|| output * 7 / 8))
        .find(|output| fits(*output))
        .unwrap_or(0)
}

impl Core {
    pub(crate) async fn reserve(&self, facts: &ModelFacts, input: u64) -> Result<Reservation> {
        let settings = self.settings.lock().caps.clone();
        settings.refuse_unpriced(facts)?;
        let (caps, usual) = (settings.on(facts), facts.max_output.unwrap_or(USUAL_OUTPUT));
        let estimate = Spent::at_most(facts, input, usual);
        let (mut held, mut output_limit) = (usual, None);
        let mut totals = self.spending.totals.lock().await;
        if !caps.is_empty() {
            let mut spent = self.totals(&mut totals).await?.counted.clone();
            for reserved in self.spending.reserved.lock().values() {
                spent.0.add(reserved);
                spent.1.add(reserved);
            }
            if let Some(cap) = caps.iter().find(|cap| cap.used(&spent) + cap.measure(&estimate) > cap.limit) {
                return Err(Error::limit(no_room(cap, cap.used(&spent), cap.measure(&estimate))));
            }
            if facts.max_output.is_none() {
                let largest = facts.window.map_or(LARGEST_OUTPUT, |window| window.min(LARGEST_OUTPUT));
                let room = room_for_output(facts, input, largest * RESPONSES_OF_ROOM, &caps, &spent);
                output_limit = (room < largest * RESPONSES_OF_ROOM)
                    .then(|| (room / 2).clamp(USUAL_OUTPUT, self.spending.largest_limit(&facts.maker)));
                held = output_limit.unwrap_or(largest);
            }
        }
        let (id, reserved) = (self.next_serial(), self.spending.reserved.clone());
        reserved.lock().insert(id, Spent::at_most(facts, input, held));
        Ok(Reservation { id, estimate, output_limit, input, output: usual, reserved })
    }

    /// A commit that also swaps an attempt's reservation for its row, which spares that a sync of its own.
    pub(crate) async fn commit_with(&self, mut writes: Vec<Write>, bill: Option<Bill>) -> Result<Vec<Receipt>, Halted> {
        let Some(Bill { row, reservation, key }) = bill else { return self.commit(writes).await };
        let (ts, tally) = (row.ts, row.tally());
        writes.extend([Write::Usage(row.into()), Write::forget(&key)]);
        let writes: Arc<[Write]> = writes.into();
        // The totals are locked for one try at a time, so that a full disk does not hold up those who read them.
        let commit = || async {
            let mut totals = self.spending.totals.lock().await;
            let receipts = self.store.commit(writes.clone()).await?;
            *totals = totals.take().filter(|totals| totals.date == zoned(ts, totals.zone).date_naive());
            if let Some(totals) = &mut *totals {
                totals.add(totals.date, &tally);
            }
            reservation.release();
            Ok(receipts)
        };
        let receipts = self.commit_by(commit).await?;
        self.review_caps().await;
        Ok(receipts)
    }

    /// Why a cap on cost keeps the bot's model from being called at all, if it does.
    pub(crate) fn missing_price(&self) -> Option<Error> {
        let facts = self.model().ok()?.facts();
        self.settings.lock().caps.refuse_unpriced(&facts).err()
    }

    /// For other caps or another model: what held the bot no longer counts, and a missing price is told at once.
    pub(crate) fn review_price(&self) {
        self.set_alarm(AlarmKind::Budget, self.missing_price().map(|why| why.message));
    }

    /// Raises or ends the warning that a cap is near.
    pub(crate) async fn review_caps(&self) {
        let Ok(caps) = self.standings().await else { return };
        let warning = caps.iter().find_map(Standing::warning).filter(|_| !self.has_alarm(AlarmKind::Budget));
        self.set_alarm(AlarmKind::BudgetWarning, warning);
    }

    async fn standings(&self) -> Result<Vec<Standing>> {
        let settings = self.settings.lock().caps.clone();
        let facts = self.model().ok().map(|model| model.facts());
        let caps = facts.as_ref().map_or_else(|| settings.in_force(), |facts| settings.on(facts));
        if caps.is_empty() {
            return Ok(Vec::new());
        }
        let next_call = facts.map_or_else(Spent::default, |facts| {
            let input = self.context_size().total.min(facts.hard_tokens().unwrap_or(u64::MAX));
            Spent::at_most(&facts, input, facts.max_output.unwrap_or(USUAL_OUTPUT))
        });
        let mut known = self.spending.totals.lock().await;
        let totals = self.totals(&mut known).await?;
        let standing = |cap: Cap| Standing {
            used: cap.used(&totals.counted),
            estimated: cap.used(&totals.estimated),
            needed: cap.measure(&next_call),
            cap,
        };
        Ok(caps.into_iter().map(standing).collect())
    }

    /// Those in force for the bot's present model.
    pub async fn caps(&self) -> Result<Vec<CapStatus>> {
        let number = |amount: Decimal| amount.to_f64().unwrap_or_default();
        let status = |Standing { cap, used, estimated, needed }| CapStatus {
            key: cap.key,
            unit: cap.unit,
            limit: number(cap.limit),
            used: number(used),
            estimated: number(estimated),
            needed: number(needed),
            default: cap.default,
        };
        Ok(self.standings().await?.into_iter().map(status).collect())
    }

    async fn totals<'t>(&self, known: &'t mut Option<Totals>) -> Result<&'t Totals> {
        let zone = self.zone();
        let date = zoned(self.now(), zone).date_naive();
        if let Some(totals) = known.take().filter(|totals| totals.date == date && totals.zone == zone) {
            return Ok(known.insert(totals));
        }
        let mut totals = Totals { date, zone, counted: Default::default(), estimated: Default::default() };
        for (on, _, tally) in self.store.usage_days(zone, date.with_day(1).unwrap_or(date), date).await? {
            totals.add(on, &tally);
        }
        Ok(known.insert(totals))
    }
}
