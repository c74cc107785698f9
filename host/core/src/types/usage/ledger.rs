//! The ledger's rows, and sums of them that can be added to each other.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::caps::Spent;
use super::meters::Meters;
use super::price::{Basis, Charge};
use crate::types::conversation::ConversationId;
use crate::types::record::Cause;
use crate::types::time::Millis;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    #[default]
    Completed,
    Incomplete,
    Failed,
    Aborted,
    Discarded,
}

/// One attempt at a model call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct UsageRow {
    pub ts: Millis,
    pub run: String,
    #[serde(skip_serializing_if = "ConversationId::is_main")]
    pub conversation: ConversationId,
    /// Its conversation has been forgotten, and `conversation` says nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub erased: bool,
    pub session: String,
    pub role: String,
    pub label: String,
    /// The World whose events or request led to the call.
    pub world: Option<String>,
    /// None for what a World reported of its own model.
    pub provider: Option<String>,
    pub model: String,
    pub round: Option<u64>,
    /// The id under which its request is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    pub elapsed_ms: u64,
    /// The HTTP status, or 0 if there was no connection.
    pub status: Option<u16>,
    pub prefix_hash: Option<String>,
    /// Why the request did not begin as the one before it did.
    pub cause: Option<Cause>,
    pub outcome: Outcome,
    /// Why it gave no answer, with the provider's own reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The operator stopped the turn while it ran.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stopped: bool,
    /// It tested a provider.
    pub diagnostic: bool,
    pub service_tier: Option<String>,
    pub meters: Meters,

    pub charges: Vec<Charge>,
    /// What it counts toward the caps: the estimate, where the meters are unknown.
    pub counted: Spent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Successful,
    Diagnostic,
    Failed,
}

/// All that a report tells rows apart by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Group {
    pub role: String,
    pub label: String,
    pub model: String,
    pub provider: Option<String>,
    pub world: Option<String>,
    pub class: Class,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    pub sum: Charge,
    pub priced: u64,
    pub partial: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tally {
    pub calls: u64,
    pub meters: Meters,
    pub unclassified_input: u64,
    pub unknown_usage_calls: u64,
    pub ledgers: Vec<Ledger>,
    pub(crate) counted: Spent,
    pub latest: Millis,
}

impl UsageRow {
    pub fn group(&self) -> Group {
        let class = match self.outcome {
            Outcome::Completed | Outcome::Incomplete if self.diagnostic => Class::Diagnostic,
            Outcome::Completed | Outcome::Incomplete => Class::Successful,
            Outcome::Failed | Outcome::Aborted | Outcome::Discarded => Class::Failed,
        };
        let Self { role, label, model, provider, world, .. } = self.clone();
        Group { role, label, model, provider, world, class }
    }

    pub fn tally(&self) -> Tally {
        let Meters { input, cached_input, uncached_input, output, .. } = self.meters;
        let classified = cached_input.unwrap_or(0).saturating_add(uncached_input.unwrap_or(0));
        let unknown = self.provider.is_some() && [input, output, cached_input].contains(&None);
        let ledger = |charge: &Charge| Ledger {
            sum: charge.clone(),
            priced: charge.complete.into(),
            partial: (!charge.complete).into(),
        };
        Tally {
            calls: 1,
            meters: self.meters,
            unclassified_input: input.unwrap_or(0).saturating_sub(classified),
            unknown_usage_calls: unknown.into(),
            ledgers: self.charges.iter().map(ledger).collect(),
            counted: self.counted.clone(),
            latest: self.ts,
        }
    }
}

impl Tally {
    /// The part of what counts toward the caps that no provider reported.
    pub(crate) fn estimated(&self) -> Spent {
        let reported = self.meters.input.unwrap_or(0).saturating_add(self.meters.output.unwrap_or(0));
        let tokens = self.counted.tokens.saturating_sub(reported);
        let beyond_charges = |(currency, counted): (&String, &Decimal)| {
            let ledger = self.ledgers.iter().find(|ledger| ledger.is(currency, Basis::Marginal));
            let charged = ledger.map(|ledger| ledger.sum.known_amount()).unwrap_or_default();
            (currency.clone(), (*counted - charged).max(Decimal::ZERO))
        };
        let cost = self.counted.cost.iter().map(beyond_charges).collect();
        Spent { tokens, unpriced_tokens: tokens.min(self.counted.unpriced_tokens), cost }
    }

    pub fn add(&mut self, other: &Self) {
        self.calls += other.calls;
        self.meters.add(&other.meters);
        self.unclassified_input = self.unclassified_input.saturating_add(other.unclassified_input);
        self.unknown_usage_calls += other.unknown_usage_calls;
        self.counted.add(&other.counted);
        self.latest = self.latest.max(other.latest);
        for more in &other.ledgers {
            let Some(own) = self.ledgers.iter_mut().find(|own| own.is(&more.sum.currency, more.sum.basis)) else {
                self.ledgers.push(more.clone());
                continue;
            };
            own.sum.cached_input += more.sum.cached_input;
            own.sum.uncached_input += more.sum.uncached_input;
            own.sum.output += more.sum.output;
            own.sum.other += more.sum.other;
            own.priced += more.priced;
            own.partial += more.partial;
        }
    }
}

impl Ledger {
    pub fn is(&self, currency: &str, basis: Basis) -> bool {
        self.sum.basis == basis && self.sum.currency == currency
    }
}
