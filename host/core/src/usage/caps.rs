//! Daily and monthly caps. A call goes out only if its worst case, added to all that is spent and reserved, fits.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{Datelike, NaiveDate};
use chrono_tz::Tz;
use parking_lot::Mutex;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Basis, UsageRow, price_for};
use crate::bot::{Core, Halted};
use crate::clock::zoned;
use crate::error::{Error, Result};
use crate::event::Receipt;
use crate::model::ModelFacts;
use crate::store::Write;

/// Under a cap, the most that a model with no `max_tokens` may write.
const ASSUMED_OUTPUT: u64 = 4096;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Caps {
    pub daily_tokens: Option<u64>,
    pub monthly_tokens: Option<u64>,
    pub daily_cost: Option<Decimal>,
    pub monthly_cost: Option<Decimal>,
    /// The currency of the two caps on cost.
    pub currency: String,
}

impl Default for Caps {
    fn default() -> Self {
        Self { daily_tokens: None, monthly_tokens: None, daily_cost: None, monthly_cost: None, currency: "USD".into() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Spent {
    pub tokens: u64,
    /// Marginal cost by currency.
    #[schema(value_type = BTreeMap<String, String>)]
    pub cost: BTreeMap<String, Decimal>,
}

impl Spent {
    pub(super) fn add(&mut self, other: &Self) {
        self.tokens = self.tokens.saturating_add(other.tokens);
        for (currency, amount) in &other.cost {
            *self.cost.entry(currency.clone()).or_default() += amount;
        }
    }

    fn at_most(facts: &ModelFacts, input: u64, output: u64) -> Self {
        let price = price_for(&facts.prices, &facts.maker.model, Basis::Marginal);
        let cost = price.map(|price| (price.currency.clone(), price.ceiling(input, output))).into_iter().collect();
        Self { tokens: input.saturating_add(output), cost }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct CapStatus {
    /// The cap's key in `[budget]`.
    pub key: &'static str,
    /// `tokens`, or a currency.
    pub unit: String,
    pub limit: f64,
    pub used: f64,
}

struct Totals {
    date: NaiveDate,
    zone: Tz,
    day: Spent,
    month: Spent,
}

#[derive(Default)]
struct Reserved {
    last_id: u64,
    amounts: BTreeMap<u64, Spent>,
}

#[derive(Default)]
pub(crate) struct Spending {
    /// Read from the ledger when first needed, and again each day. Locked while a row is added.
    totals: tokio::sync::Mutex<Option<Totals>>,
    reserved: Arc<Mutex<Reserved>>,
}

/// Room under the caps for one call, until it is dropped.
pub(crate) struct Reservation {
    pub id: u64,
    pub amount: Spent,
    /// What the response must be held to, while there is a cap.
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
        self.reserved.lock().amounts.remove(&self.id);
    }
}

impl Reservation {
    /// What a finished attempt counts as. The estimate stands in for each meter that stayed unknown.
    pub fn settled(&self, facts: &ModelFacts, row: &UsageRow) -> Spent {
        // A stream that was cut may have reported its output before most of it was written.
        let output = row.meters.output.filter(|_| row.status == Some(200) && row.outcome != super::Outcome::Failed);
        let mut spent = Spent::at_most(facts, row.meters.input.unwrap_or(self.input), output.unwrap_or(self.output));
        let exact =
            row.charges.iter().find(|charge| charge.basis == Basis::Marginal && charge.complete && output.is_some());
        spent.cost.extend(exact.map(|charge| (charge.currency.clone(), charge.known_amount())));
        spent
    }
}

impl Caps {
    /// Each cap that is set: its key, its unit, its limit, and how much of it the amounts use.
    fn measure(&self, day: &Spent, month: &Spent) -> Vec<(&'static str, String, Decimal, Decimal)> {
        let tokens =
            |key, cap: Option<u64>, spent: &Spent| Some((key, "tokens".into(), cap?.into(), spent.tokens.into()));
        let cost = |key, cap: Option<Decimal>, spent: &Spent| {
            Some((key, self.currency.clone(), cap?, spent.cost.get(&self.currency).copied().unwrap_or_default()))
        };
        let all = [
            tokens("daily_tokens", self.daily_tokens, day),
            tokens("monthly_tokens", self.monthly_tokens, month),
            cost("daily_cost", self.daily_cost, day),
            cost("monthly_cost", self.monthly_cost, month),
        ];
        all.into_iter().flatten().collect()
    }
}

impl Core {
    pub(crate) async fn reserve(&self, facts: &ModelFacts, input: u64) -> Result<Reservation> {
        let caps = self.settings.lock().caps.clone();
        let output = facts.max_output.unwrap_or(ASSUMED_OUTPUT);
        let amount = Spent::at_most(facts, input, output);
        let is_priced = amount.cost.iter().any(|(currency, cost)| *currency == caps.currency || cost.is_zero());
        if caps.daily_cost.or(caps.monthly_cost).is_some() && !is_priced {
            let (currency, maker) = (&caps.currency, &facts.maker);
            return Err(Error::limit(format!(
                "there is a cap on cost, but `{}` of the provider `{}` has no marginal price in {currency}; \
                 add one to its `prices`, with rates of 0 if it is free",
                maker.model, maker.provider
            )));
        }
        let mut totals = self.spending.totals.lock().await;
        let is_capped = !caps.measure(&amount, &amount).is_empty();
        if is_capped {
            let (mut day, mut month) = self.spent(&mut totals).await?;
            for reserved in self.spending.reserved.lock().amounts.values() {
                day.add(reserved);
                month.add(reserved);
            }
            for ((key, unit, limit, used), (.., needed)) in
                caps.measure(&day, &month).into_iter().zip(caps.measure(&amount, &amount))
            {
                if used + needed > limit {
                    let [limit, used, needed] = [limit, used, needed].map(|amount| amount.round_dp(6).normalize());
                    return Err(Error::limit(format!(
                        "the cap `{key}` of {limit} {unit} is reached: {used} are used, and the next call may need {needed}. \
                         Events are kept until there is room again"
                    )));
                }
            }
        }
        let mut reserved = self.spending.reserved.lock();
        reserved.last_id += 1;
        let id = reserved.last_id;
        reserved.amounts.insert(id, amount.clone());
        Ok(Reservation {
            id,
            amount,
            output_limit: is_capped.then_some(output),
            input,
            output,
            reserved: self.spending.reserved.clone(),
        })
    }

    /// A commit that also swaps an attempt's reservation for its row, which spares that a sync of its own.
    pub(crate) async fn commit_with(&self, mut writes: Vec<Write>, bill: Option<Bill>) -> Result<Vec<Receipt>, Halted> {
        let Some(Bill { row, reservation, key }) = bill else { return self.commit(writes).await };
        let mut totals = self.spending.totals.lock().await;
        let (ts, counted) = (row.ts, row.counted.clone());
        writes.extend([Write::Usage(row.into()), Write::forget(&key)]);
        let receipts = self.commit(writes).await?;
        *totals = totals.take().filter(|totals| totals.date == zoned(ts, totals.zone).date_naive());
        if let Some(totals) = &mut *totals {
            totals.day.add(&counted);
            totals.month.add(&counted);
        }
        drop(reservation);
        Ok(receipts)
    }

    pub async fn caps(&self) -> Result<Vec<CapStatus>> {
        let caps = self.settings.lock().caps.clone();
        let (day, month) = self.spent(&mut *self.spending.totals.lock().await).await?;
        let number = |amount: Decimal| amount.to_f64().unwrap_or_default();
        let measured = caps.measure(&day, &month).into_iter();
        Ok(measured
            .map(|(key, unit, limit, used)| CapStatus { key, unit, limit: number(limit), used: number(used) })
            .collect())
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
