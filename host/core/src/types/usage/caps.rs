//! Daily and monthly caps: which are in force for a model, and what counts toward each.

use std::collections::{BTreeMap, BTreeSet};

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::price::{Basis, Price, price_for};
use crate::types::error::{Error, Result};
use crate::types::limits;
use crate::types::model::ModelFacts;

const TOKENS: &str = "tokens";
const USD: &str = "USD";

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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spent {
    pub tokens: u64,
    /// Those that somebody may bill, at no known price in USD.
    #[serde(rename = "unpricedTokens", skip_serializing_if = "is_zero")]
    pub unpriced_tokens: u64,
    /// Marginal cost by currency.
    pub cost: BTreeMap<String, Decimal>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Spent {
    pub(crate) fn add(&mut self, other: &Self) {
        self.tokens = self.tokens.saturating_add(other.tokens);
        self.unpriced_tokens = self.unpriced_tokens.saturating_add(other.unpriced_tokens);
        for (currency, amount) in &other.cost {
            *self.cost.entry(currency.clone()).or_default() += amount;
        }
    }

    pub(crate) fn at_most(facts: &ModelFacts, input: u64, output: u64) -> Self {
        let price = price_for(&facts.prices, &facts.maker.model, Basis::Marginal).filter(|price| price.is_whole());
        let cost = price.map(|price| (price.currency.clone(), price.ceiling(input, output))).into_iter().collect();
        Self::of(facts, input.saturating_add(output), cost)
    }

    pub(crate) fn of(facts: &ModelFacts, tokens: u64, cost: BTreeMap<String, Decimal>) -> Self {
        let spent = Self { tokens, unpriced_tokens: 0, cost };
        Self { unpriced_tokens: if facts.billed && !spent.is_priced_in(USD) { tokens } else { 0 }, ..spent }
    }

    fn is_priced_in(&self, wanted: &str) -> bool {
        self.cost.iter().any(|(currency, cost)| currency == wanted || cost.is_zero())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct CapStatus {
    /// The cap's key in `[budget]`.
    pub key: &'static str,
    /// `tokens`, or a currency.
    pub unit: String,
    pub limit: f64,
    pub used: f64,
    /// The part of `used` that is estimated, for calls that ended before their provider reported on them.
    pub estimated: f64,
    /// What the next call may need. It is made only if this much is left.
    pub needed: f64,
    /// It is the default cap, and `[budget]` does not name it.
    pub default: bool,
}

/// One cap that is in force.
pub(crate) struct Cap {
    pub key: &'static str,
    pub unit: String,
    pub limit: Decimal,
    monthly: bool,
    pub default: bool,
}

impl Cap {
    pub(crate) fn measure(&self, spent: &Spent) -> Decimal {
        match self.unit.as_str() {
            TOKENS if self.default => spent.unpriced_tokens.into(),
            TOKENS => spent.tokens.into(),
            currency => spent.cost.get(currency).copied().unwrap_or_default(),
        }
    }

    pub(crate) fn used(&self, (day, month): &(Spent, Spent)) -> Decimal {
        self.measure(if self.monthly { month } else { day })
    }

    pub(crate) fn name(&self) -> String {
        let (limit, unit) = (rounded(self.limit), &self.unit);
        match (self.default, self.monthly) {
            (true, _) => format!("the default cap of {limit} {unit} a day"),
            (false, false) => format!("the cap of {limit} {unit} a day"),
            (false, true) => format!("the cap of {limit} {unit} a month"),
        }
    }
}

/// The currencies in which a cap on cost can count a model's calls. None if they are free, so that any will do.
pub fn cap_currencies(prices: &[Price], model: &str, reports_charge: bool) -> Option<BTreeSet<String>> {
    let price = price_for(prices, model, Basis::Marginal).filter(|price| price.is_whole());
    if price.is_some_and(|price| price.ceiling(1, 1).is_zero()) {
        return None;
    }
    Some(price.map(|price| price.currency.clone()).into_iter().chain(reports_charge.then(|| USD.into())).collect())
}

pub(crate) fn rounded(amount: Decimal) -> Decimal {
    amount.round_dp(6).normalize()
}

impl Caps {
    pub(crate) fn in_force(&self) -> Vec<Cap> {
        let by_default = self.default_cap && self.daily_tokens.is_none() && self.daily_cost.is_none();
        let all = [
            ("daily_tokens", TOKENS, self.daily_tokens.map(Decimal::from), false),
            ("monthly_tokens", TOKENS, self.monthly_tokens.map(Decimal::from), false),
            ("daily_cost", &self.currency, self.daily_cost, false),
            ("monthly_cost", &self.currency, self.monthly_cost, false),
            ("daily_cost", USD, by_default.then(|| limits::DEFAULT_DAILY_USD.into()), true),
            ("daily_tokens", TOKENS, by_default.then(|| limits::DEFAULT_DAILY_TOKENS.into()), true),
        ];
        let cap = |(key, unit, limit, default): (&'static str, &str, Option<Decimal>, bool)| {
            Some(Cap { key, unit: unit.into(), limit: limit?, monthly: key.starts_with("monthly"), default })
        };
        all.into_iter().filter_map(cap).collect()
    }

    /// Those that a call to this model counts toward.
    pub(crate) fn on(&self, facts: &ModelFacts) -> Vec<Cap> {
        let is_priced = Spent::at_most(facts, 1, 1).is_priced_in(USD);
        let mut caps = self.in_force();
        caps.retain(|cap| match cap.unit.as_str() {
            _ if !cap.default => true,
            TOKENS => facts.billed && !is_priced,
            _ => facts.billed && (is_priced || facts.reports_charge),
        });
        caps
    }

    pub(crate) fn refuse_unpriced(&self, facts: &ModelFacts) -> Result<()> {
        let (currency, maker) = (&self.currency, &facts.maker);
        let is_priced =
            cap_currencies(&facts.prices, &maker.model, facts.reports_charge).is_none_or(|all| all.contains(currency));
        if is_priced || self.daily_cost.or(self.monthly_cost).is_none() {
            return Ok(());
        }
        Err(Error::limit(format!(
            "there is a cap on cost, but `{}` of the provider `{}` has no price in {currency} for both input and \
             output, so it is not called; give it the price that you pay, with rates of 0 if it is free",
            maker.model, maker.provider
        )))
    }
}
