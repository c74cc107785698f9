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
use crate::alarms::AlarmKind;
use crate::bot::{Core, Halted};
use crate::clock::zoned;
use crate::error::{Error, Result};
use crate::event::Receipt;
use crate::model::ModelFacts;
use crate::record::Maker;
use crate::store::Write;

const DEFAULT_DAILY_USD: u64 = 10;
const DEFAULT_DAILY_TOKENS: u64 = 10_000_000;
const TOKENS: &str = "tokens";
const USD: &str = "USD";
/// What a response is taken to have been where the provider does not say, and the least that a cap lets one be.
const USUAL_OUTPUT: u64 = 4096;
/// A model with no `max_tokens` is sent no limit while the caps have room for a few responses of this size.
const LARGEST_OUTPUT: u64 = 128_000;
const RESPONSES_OF_ROOM: u64 = 2;
/// Closer to a cap it is held to half the room, and to this, which few models refuse as too large.
const LARGEST_LIMIT: u64 = 32_768;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Caps {
    pub daily_tokens: Option<u64>,
    pub monthly_tokens: Option<u64>,
    pub daily_cost: Option<Decimal>,
    pub monthly_cost: Option<Decimal>,
    /// The currency of the two caps on cost.
    pub currency: String,
    /// Whether the default daily cap applies while neither daily cap is set.
    pub default_cap: bool,
}

impl Default for Caps {
    fn default() -> Self {
        Self {
            daily_tokens: None,
            monthly_tokens: None,
            daily_cost: None,
            monthly_cost: None,
            currency: "USD".into(),
            default_cap: true,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Spent {
    pub tokens: u64,
    /// Those that somebody may bill, at no known price in USD.
    #[serde(rename = "unpricedTokens", skip_serializing_if = "is_zero")]
    pub unpriced_tokens: u64,
    /// Marginal cost by currency.
    #[schema(value_type = BTreeMap<String, String>)]
    pub cost: BTreeMap<String, Decimal>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Spent {
    pub(super) fn add(&mut self, other: &Self) {
        self.tokens = self.tokens.saturating_add(other.tokens);
        self.unpriced_tokens = self.unpriced_tokens.saturating_add(other.unpriced_tokens);
        for (currency, amount) in &other.cost {
            *self.cost.entry(currency.clone()).or_default() += amount;
        }
    }

    fn at_most(facts: &ModelFacts, input: u64, output: u64) -> Self {
        let price = price_for(&facts.prices, &facts.maker.model, Basis::Marginal).filter(|price| price.is_whole());
        let cost = price.map(|price| (price.currency.clone(), price.ceiling(input, output))).into_iter().collect();
        Self::of(facts, input.saturating_add(output), cost)
    }

    fn of(facts: &ModelFacts, tokens: u64, cost: BTreeMap<String, Decimal>) -> Self {
        let spent = Self { tokens, unpriced_tokens: 0, cost };
        Self { unpriced_tokens: if facts.billed && !spent.is_priced_in(USD) { tokens } else { 0 }, ..spent }
    }

    fn is_priced_in(&self, wanted: &str) -> bool {
        self.cost.iter().any(|(currency, cost)| currency == wanted || cost.is_zero())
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
    /// It is the default cap, and `[budget]` does not name it.
    pub default: bool,
}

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

/// One cap that is in force.
struct Cap {
    key: &'static str,
    unit: String,
    limit: Decimal,
    monthly: bool,
    default: bool,
}

impl Cap {
    fn measure(&self, spent: &Spent) -> Decimal {
        match self.unit.as_str() {
            TOKENS if self.default => spent.unpriced_tokens.into(),
            TOKENS => spent.tokens.into(),
            currency => spent.cost.get(currency).copied().unwrap_or_default(),
        }
    }

    fn used(&self, (day, month): &(Spent, Spent)) -> Decimal {
        self.measure(if self.monthly { month } else { day })
    }

    fn name(&self) -> String {
        let (limit, unit) = (rounded(self.limit), &self.unit);
        match self.default {
            true => format!("the default cap of {limit} {unit} a day"),
            false => format!("the cap `{}` of {limit} {unit}", self.key),
        }
    }
}

fn rounded(amount: Decimal) -> Decimal {
    amount.round_dp(6).normalize()
}

impl Caps {
    fn in_force(&self) -> Vec<Cap> {
        let by_default = self.default_cap && self.daily_tokens.is_none() && self.daily_cost.is_none();
        let all = [
            ("daily_tokens", TOKENS, self.daily_tokens.map(Decimal::from), false),
            ("monthly_tokens", TOKENS, self.monthly_tokens.map(Decimal::from), false),
            ("daily_cost", &self.currency, self.daily_cost, false),
            ("monthly_cost", &self.currency, self.monthly_cost, false),
            ("daily_cost", USD, by_default.then(|| DEFAULT_DAILY_USD.into()), true),
            ("daily_tokens", TOKENS, by_default.then(|| DEFAULT_DAILY_TOKENS.into()), true),
        ];
        let cap = |(key, unit, limit, default): (&'static str, &str, Option<Decimal>, bool)| {
            Some(Cap { key, unit: unit.into(), limit: limit?, monthly: key.starts_with("monthly"), default })
        };
        all.into_iter().filter_map(cap).collect()
    }

    /// Those that a call to this model counts toward.
    fn on(&self, facts: &ModelFacts) -> Vec<Cap> {
        let is_priced = Spent::at_most(facts, 1, 1).is_priced_in(USD);
        let mut caps = self.in_force();
        caps.retain(|cap| match cap.unit.as_str() {
            _ if !cap.default => true,
            TOKENS => facts.billed && !is_priced,
            _ => facts.billed && (is_priced || facts.reports_charge),
        });
        caps
    }

    fn refuse_unpriced(&self, facts: &ModelFacts) -> Result<()> {
        let (currency, maker) = (&self.currency, &facts.maker);
        let is_priced = Spent::at_most(facts, 1, 1).is_priced_in(currency) || (facts.reports_charge && currency == USD);
        if is_priced || self.daily_cost.or(self.monthly_cost).is_none() {
            return Ok(());
        }
        Err(Error::limit(format!(
            "there is a cap on cost, but `{}` of the provider `{}` has no marginal price in {currency} for both input \
             and output; add one to its `prices`, with rates of 0 if it is free",
            maker.model, maker.provider
        )))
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
