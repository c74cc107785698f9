//! The price book: what a provider's tokens cost, and the exact charge for one attempt.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::meters::Meters;
use crate::types::error::Result;
use crate::types::limits;

/// Separate ledgers, never added to each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// What the same call would have cost at list price, under a subscription or on one's own machine.
    Equivalent,
    /// Money that the call really costs.
    #[default]
    Marginal,
}

/// The most that a million tokens may cost. It keeps every sum within range.
const MAX_RATE: u64 = 1_000_000_000;

/// Prices per million tokens. No rate that is left out is free: the cache falls back on the rate for other
/// input, and without that or a rate for output the amount is unknown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// Exact names, or `*`. None means every model of the provider.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub currency: String,
    #[serde(default)]
    pub basis: Basis,
    pub input: Option<Decimal>,
    pub cached_input: Option<Decimal>,
    pub uncached_input: Option<Decimal>,
    /// Replaces the uncached rate for the tokens written to the cache.
    pub cache_write: Option<Decimal>,
    pub output: Option<Decimal>,
    /// In a band: the size of input from which its rates reprice the whole request.
    pub from_input: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bands: Vec<Price>,
    /// Rates by the service tier that the provider reports.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tiers: BTreeMap<String, Price>,
}

/// What one attempt cost in one ledger, frozen when it was made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Charge {
    pub currency: String,
    pub basis: Basis,
    /// False if a rate was missing, or a meter with a rate above zero was unknown. The amounts are then the known part.
    pub complete: bool,
    pub cached_input: Decimal,
    pub uncached_input: Decimal,
    pub output: Decimal,
    pub other: Decimal,
}

impl Charge {
    pub fn known_amount(&self) -> Decimal {
        self.cached_input + self.uncached_input + self.output + self.other
    }
}

/// A code such as `USD`, or one word for a unit of the operator's own.
pub fn is_currency(name: &str) -> bool {
    (1..=limits::CURRENCY_BYTES).contains(&name.len())
        && !name.contains(|c: char| c.is_whitespace() || c.is_control() || c == ',')
}

impl Price {
    /// Says what is wrong with a price as the operator wrote it.
    pub fn check(&self) -> Result<(), String> {
        if !is_currency(self.currency.trim()) {
            return Err("a price needs a `currency`, such as \"USD\"".into());
        }
        if self.from_input.is_some() {
            return Err("`from_input` belongs in one of a price's `bands`".into());
        }
        self.check_rates()?;
        for tier in self.tiers.values() {
            if !tier.tiers.is_empty() || tier.from_input.is_some() {
                return Err("a tier holds only rates and `bands`".into());
            }
            tier.check_part()?;
        }
        Ok(())
    }

    fn check_part(&self) -> Result<(), String> {
        if !self.currency.is_empty() || !self.models.is_empty() || self.basis != Basis::default() {
            return Err("a band or a tier takes its `currency`, `basis` and `models` from its price".into());
        }
        self.check_rates()
    }

    fn check_rates(&self) -> Result<(), String> {
        let rates = [self.input, self.cached_input, self.uncached_input, self.cache_write, self.output];
        if rates.iter().flatten().any(|rate| rate.is_sign_negative() || *rate > Decimal::from(MAX_RATE)) {
            return Err(format!("a rate must be between 0 and {MAX_RATE} per million tokens"));
        }
        if rates.iter().all(Option::is_none) {
            return Err("a price needs at least one rate; a free model has `input = 0` and `output = 0`".into());
        }
        if self.input.is_some() && rates[1..4].iter().any(Option::is_some) {
            return Err("give either `input` or the rates for cached and uncached input, not both".into());
        }
        for band in &self.bands {
            if band.from_input.is_none() || !band.bands.is_empty() || !band.tiers.is_empty() {
                return Err("a band holds only `from_input` and rates".into());
            }
            band.check_part()?;
        }
        Ok(())
    }

    /// The rate for input that the cache had no part in.
    pub fn input_rate(&self) -> Option<Decimal> {
        self.input.or(self.uncached_input)
    }

    /// Whether it has rates for input and for output, in every band and tier.
    pub fn is_whole(&self) -> bool {
        self.input_rate().is_some()
            && self.output.is_some()
            && self.bands.iter().chain(self.tiers.values()).all(Self::is_whole)
    }

    fn covers(&self, model: &str) -> bool {
        self.models.is_empty() || self.models.iter().any(|name| name == "*" || name == model)
    }

    fn charge(&self, meters: &Meters, tier: Option<&str>) -> Charge {
        let table = tier.and_then(|tier| self.tiers.get(tier)).unwrap_or(self);
        let mut charge = Charge { currency: self.currency.clone(), basis: self.basis, ..Charge::default() };
        let rates = match meters.input {
            // Without the size of the input there is no telling which band applies.
            None if !table.bands.is_empty() => return charge,
            None => table,
            Some(input) => {
                let reached = table.bands.iter().filter(|band| band.from_input <= Some(input));
                reached.max_by_key(|band| band.from_input).unwrap_or(table)
            }
        };

        let mut complete = true;
        let mut amount = |quantity: Option<u64>, rate: Option<Decimal>| match (quantity, rate) {
            (Some(tokens), Some(rate)) => Decimal::from(tokens) * rate / Decimal::from(1_000_000),
            (Some(0), None) => Decimal::ZERO,
            (None, Some(rate)) if rate.is_zero() => Decimal::ZERO,
            _ => {
                complete = false;
                Decimal::ZERO
            }
        };
        if rates.cached_input.is_none() && rates.cache_write.is_none() {
            charge.uncached_input = amount(meters.input, rates.input_rate());
        } else {
            let written = if rates.cache_write.is_some() { meters.cache_write } else { Some(0) };
            let uncached = meters.uncached_input.map(|tokens| tokens.saturating_sub(written.unwrap_or(0)));
            charge.cached_input = amount(meters.cached_input, rates.cached_input.or(rates.input_rate()));
            charge.uncached_input = amount(uncached, rates.input_rate());
            charge.other = amount(written, rates.cache_write);
        }
        charge.output = amount(meters.output, rates.output);
        charge.complete = complete;
        charge
    }

    /// The most that this many tokens can cost, whichever meter, band or tier they fall under. For a whole price.
    pub fn ceiling(&self, input: u64, output: u64) -> Decimal {
        let dearest_input = [self.input, self.cached_input, self.uncached_input, self.cache_write].into_iter().max();
        let own = Decimal::from(input) * dearest_input.flatten().unwrap_or_default()
            + Decimal::from(output) * self.output.unwrap_or_default();
        let reached = self.bands.iter().filter(|band| band.from_input <= Some(input));
        let others = reached.chain(self.tiers.values()).map(|part| part.ceiling(input, output));
        others.fold(own / Decimal::from(1_000_000), Decimal::max)
    }
}

/// The last price that matches wins.
pub fn price_for<'a>(prices: &'a [Price], model: &str, basis: Basis) -> Option<&'a Price> {
    prices.iter().rfind(|price| price.basis == basis && price.covers(model))
}

/// At most one charge for each basis.
pub fn charges(prices: &[Price], model: &str, meters: &Meters, tier: Option<&str>) -> Vec<Charge> {
    let matching = [Basis::Marginal, Basis::Equivalent].into_iter().filter_map(|basis| price_for(prices, model, basis));
    matching.map(|price| price.charge(meters, tier)).collect()
}
