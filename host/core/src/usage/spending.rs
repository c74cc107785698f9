//! Holds a bot to its caps. A call goes out only if its worst case, added to all that is spent and reserved, fits.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{Datelike, NaiveDate};
use chrono_tz::Tz;
use parking_lot::Mutex;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use super::caps::{Cap, rounded};
use super::{Basis, CapStatus, Spent, UsageRow};
use crate::alarms::AlarmKind;
use crate::bot::{Core, Halted};
use crate::clock::zoned;
use crate::error::{Error, Result};
use crate::event::Receipt;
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
    day: Spent,
    month: Spent,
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
            let mut spent = self.spent(&mut totals).await?;
            for reserved in self.spending.reserved.lock().values() {
                spent.0.add(reserved);
                spent.1.add(reserved);
            }
            if let Some(cap) = caps.iter().find(|cap| cap.used(&spent) + cap.measure(&estimate) > cap.limit) {
                let [used, needed] = [cap.used(&spent), cap.measure(&estimate)].map(rounded);
                return Err(Error::limit(format!(
                    "{} is reached: {used} are used, and the next call may need {needed}. \
                     Events are kept until there is room again; `insula cap` changes it",
                    cap.name()
                )));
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
        let (ts, counted) = (row.ts, row.counted.clone());
        writes.extend([Write::Usage(row.into()), Write::forget(&key)]);
        let writes: Arc<[Write]> = writes.into();
        // The totals are locked for one try at a time, so that a full disk does not hold up those who read them.
        let commit = || async {
            let mut totals = self.spending.totals.lock().await;
            let receipts = self.store.commit(writes.clone()).await?;
            *totals = totals.take().filter(|totals| totals.date == zoned(ts, totals.zone).date_naive());
            if let Some(totals) = &mut *totals {
                totals.day.add(&counted);
                totals.month.add(&counted);
            }
            reservation.release();
            Ok(receipts)
        };
        let receipts = self.commit_by(commit).await?;
        self.review_caps().await;
        Ok(receipts)
    }

    /// Raises or ends the warning that a cap is near.
    pub(crate) async fn review_caps(&self) {
        let Ok(caps) = self.caps_used().await else { return };
        match caps
            .iter()
            .find(|(cap, used)| *used * Decimal::from(5) >= cap.limit * Decimal::from(4) && !used.is_zero())
        {
            Some((cap, _)) if !self.has_alarm(AlarmKind::Budget) => {
                let message = format!(
                    "over 80% of {} is used; at the cap the bot stops answering, and `insula cap` changes it",
                    cap.name()
                );
                self.raise(AlarmKind::BudgetWarning, message);
            }
            _ => self.clear_alarm(AlarmKind::BudgetWarning),
        }
    }

    async fn caps_used(&self) -> Result<Vec<(Cap, Decimal)>> {
        let settings = self.settings.lock().caps.clone();
        let caps = self.model().map_or_else(|_| settings.in_force(), |model| settings.on(&model.facts()));
        if caps.is_empty() {
            return Ok(Vec::new());
        }
        let spent = self.spent(&mut *self.spending.totals.lock().await).await?;
        let with_use = |cap: Cap| {
            let used = cap.used(&spent);
            (cap, used)
        };
        Ok(caps.into_iter().map(with_use).collect())
    }

    /// Those in force for the bot's present model.
    pub async fn caps(&self) -> Result<Vec<CapStatus>> {
        let number = |amount: Decimal| amount.to_f64().unwrap_or_default();
        let status = |(Cap { key, unit, limit, default, .. }, used)| CapStatus {
            key,
            unit,
            limit: number(limit),
            used: number(used),
            default,
        };
        Ok(self.caps_used().await?.into_iter().map(status).collect())
    }

    /// Today's and this month's.
    async fn spent(&self, known: &mut Option<Totals>) -> Result<(Spent, Spent)> {
        let zone = self.zone();
        let date = zoned(self.now(), zone).date_naive();
        if let Some(totals) = known.as_ref().filter(|totals| totals.date == date && totals.zone == zone) {
            return Ok((totals.day.clone(), totals.month.clone()));
        }
        let (mut day, mut month) = (Spent::default(), Spent::default());
        for (on, _, tally) in self.store.usage_days(zone, date.with_day(1).unwrap_or(date), date).await? {
            month.add(&tally.counted);
            if on == date {
                day.add(&tally.counted);
            }
        }
        *known = Some(Totals { date, zone, day: day.clone(), month: month.clone() });
        Ok((day, month))
    }
}
