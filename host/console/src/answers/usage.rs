//! What model calls used and cost, and the caps on that.

use std::collections::BTreeMap;

use insula_core::Millis;
use serde::Serialize;
use utoipa::ToSchema;

use super::mirror::{each, mirror};
use super::records::Cause;

/// Token counts. One that the provider did not report is unknown, never zero.
#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Meters {
    /// All input: `cached_input + uncached_input`.
    input: Option<u64>,
    cached_input: Option<u64>,
    /// Includes `cache_write`.
    uncached_input: Option<u64>,
    cache_write: Option<u64>,
    /// Includes `reasoning`.
    output: Option<u64>,
    reasoning: Option<u64>,
}

impl From<insula_core::usage::Meters> for Meters {
    fn from(meters: insula_core::usage::Meters) -> Self {
        Self {
            input: meters.input,
            cached_input: meters.cached_input,
            uncached_input: meters.uncached_input,
            cache_write: meters.cache_write,
            output: meters.output,
            reasoning: meters.reasoning,
        }
    }
}

mirror! {
    /// Separate ledgers, never added to each other.
    #[serde(rename_all = "lowercase")]
    pub enum Basis for insula_core::usage::Basis {
        /// What the same call would have cost at list price, under a subscription or on one's own machine.
        Equivalent,
        /// Money that the call really costs.
        Marginal,
    }
}

/// What one attempt cost in one ledger, frozen when it was made.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Charge {
    currency: String,
    basis: Basis,
    /// False if a rate was missing, or a meter with a rate above zero was unknown. The amounts are then the known part.
    complete: bool,
    cached_input: String,
    uncached_input: String,
    output: String,
    other: String,
}

impl From<insula_core::usage::Charge> for Charge {
    fn from(charge: insula_core::usage::Charge) -> Self {
        Self {
            currency: charge.currency,
            basis: charge.basis.into(),
            complete: charge.complete,
            cached_input: charge.cached_input.to_string(),
            uncached_input: charge.uncached_input.to_string(),
            output: charge.output.to_string(),
            other: charge.other.to_string(),
        }
    }
}

#[derive(Default, Serialize, ToSchema)]
#[serde(default)]
pub struct Spent {
    tokens: u64,
    /// Those that somebody may bill, at no known price in USD.
    #[serde(rename = "unpricedTokens", skip_serializing_if = "is_zero")]
    unpriced_tokens: u64,
    /// Marginal cost by currency.
    cost: BTreeMap<String, String>,
}

impl From<insula_core::usage::Spent> for Spent {
    fn from(spent: insula_core::usage::Spent) -> Self {
        Self {
            tokens: spent.tokens,
            unpriced_tokens: spent.unpriced_tokens,
            cost: spent.cost.into_iter().map(|(currency, amount)| (currency, amount.to_string())).collect(),
        }
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

mirror! {
    #[derive(Default)]
    #[serde(rename_all = "lowercase")]
    pub enum Outcome for insula_core::usage::Outcome {
        #[default]
        Completed,
        Incomplete,
        Failed,
        Aborted,
        Discarded,
    }
}

/// One attempt at a model call.
#[derive(Default, Serialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct UsageRow {
    ts: Millis,
    run: String,
    /// Null once it is erased.
    conversation: Option<String>,
    /// Its conversation has been forgotten.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    erased: bool,
    session: String,
    role: String,
    label: String,
    /// The World whose events or request led to the call.
    world: Option<String>,
    /// None for what a World reported of its own model.
    provider: Option<String>,
    model: String,
    round: Option<u64>,
    /// The id under which its request is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    request: Option<String>,
    elapsed_ms: u64,
    /// The HTTP status, or 0 if there was no connection.
    status: Option<u16>,
    prefix_hash: Option<String>,
    /// Why the request did not begin as the one before it did.
    cause: Option<Cause>,
    outcome: Outcome,
    /// Why it gave no answer, with the provider's own reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    /// The operator stopped the turn while it ran.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stopped: bool,
    /// It tested a provider.
    diagnostic: bool,
    service_tier: Option<String>,
    meters: Meters,
    charges: Vec<Charge>,
    /// What it counts toward the caps: the estimate, where the meters are unknown.
    counted: Spent,
}

impl From<insula_core::usage::UsageRow> for UsageRow {
    fn from(row: insula_core::usage::UsageRow) -> Self {
        Self {
            ts: row.ts,
            run: row.run,
            conversation: (!row.erased).then(|| row.conversation.into()),
            erased: row.erased,
            session: row.session,
            role: row.role,
            label: row.label,
            world: row.world,
            provider: row.provider,
            model: row.model,
            round: row.round,
            request: row.request,
            elapsed_ms: row.elapsed_ms,
            status: row.status,
            prefix_hash: row.prefix_hash,
            cause: row.cause.map(Into::into),
            outcome: row.outcome.into(),
            error: row.error,
            stopped: row.stopped,
            diagnostic: row.diagnostic,
            service_tier: row.service_tier,
            meters: row.meters.into(),
            charges: each(row.charges),
            counted: row.counted.into(),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct CapStatus {
    /// The cap's key in `[budget]`.
    key: &'static str,
    /// `tokens`, or a currency.
    unit: String,
    limit: f64,
    used: f64,
    /// The part of `used` that is estimated, for calls that ended before their provider reported on them.
    estimated: f64,
    /// What the next call may need. It is made only if this much is left.
    needed: f64,
    /// It is the default cap, and `[budget]` does not name it.
    default: bool,
}

impl From<insula_core::usage::CapStatus> for CapStatus {
    fn from(cap: insula_core::usage::CapStatus) -> Self {
        Self {
            key: cap.key,
            unit: cap.unit,
            limit: cap.limit,
            used: cap.used,
            estimated: cap.estimated,
            needed: cap.needed,
            default: cap.default,
        }
    }
}

/// What one metered test call found.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Probe {
    /// The model made the call that it was asked to make.
    calls_tools: bool,
    /// That call held the word that an outside event asked for.
    heeds_events: bool,
    /// How many of the bot's own tools the request held.
    tools_sent: usize,
    picture_sent: bool,
    text: String,
    elapsed_ms: u64,
    usage: Meters,
}

impl From<insula_core::Probe> for Probe {
    fn from(probe: insula_core::Probe) -> Self {
        Self {
            calls_tools: probe.calls_tools,
            heeds_events: probe.heeds_events,
            tools_sent: probe.tools_sent,
            picture_sent: probe.picture_sent,
            text: probe.text,
            elapsed_ms: probe.elapsed_ms,
            usage: probe.usage.into(),
        }
    }
}
