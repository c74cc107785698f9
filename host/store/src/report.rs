//! The usage report. Money is summed exactly, and becomes a floating-point number only in the answer.

use std::collections::BTreeMap;

use chrono::{NaiveDate, Weekday};
use chrono_tz::Tz;
use insula_core::usage::{Basis, Class, Group, Tally};
use insula_core::{ConversationId, Error, Page, Result, instant_of, zoned};
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::bot_store::BotStore;
use crate::conversations::{RankBy, Ranking, no_such_conversation};

const UNKNOWN: &str = "unknown";
const ROWS_PER_READ: usize = 10_000;
const NAMED_CONVERSATIONS: usize = 50;

/// Core's types carry no description for the API.
mod described {
    /// Separate ledgers, never added to each other.
    #[derive(utoipa::ToSchema)]
    #[schema(rename_all = "lowercase")]
    #[allow(dead_code)]
    pub enum Basis {
        /// What the same call would have cost at list price, under a subscription or on one's own machine.
        Equivalent,
        /// Money that the call really costs.
        Marginal,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Bucket {
    Minute,
    Hour,
    Day,
    Week,
    Month,
    /// Hours for up to 2 days, days for up to 62, weeks for up to 366, else months. Days if a bound is missing.
    #[default]
    Auto,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct UsageQuery {
    /// The first day, in the bot's zone.
    pub from: Option<NaiveDate>,
    /// The last day, inclusive.
    pub to: Option<NaiveDate>,
    #[param(inline)]
    pub bucket: Option<Bucket>,
    /// By default the first, alphabetically, that has charges.
    pub currency: Option<String>,
    #[param(inline, value_type = Option<described::Basis>)]
    pub basis: Option<Basis>,
    /// By default all.
    #[param(value_type = Option<String>)]
    pub conversation: Option<ConversationId>,
}

impl UsageQuery {
    fn days(&self) -> (NaiveDate, NaiveDate) {
        let year = |year| NaiveDate::from_yo_opt(year, 1).unwrap_or_default();
        let clamp = |day: NaiveDate| day.clamp(year(1900), year(9999));
        (clamp(self.from.unwrap_or(NaiveDate::MIN)), clamp(self.to.unwrap_or(NaiveDate::MAX)))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UsageAccum {
    pub calls: u64,
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    pub cache_hit_tokens: u64,
    pub cache_miss_tokens: u64,
    pub reasoning_tokens: u64,
    /// The known part of the cost: the sum of the next four.
    pub cost: f64,
    pub cost_cache_hit: f64,
    pub cost_cache_miss: f64,
    pub cost_output: f64,
    pub cost_other: f64,
    /// Input of which it is not known whether it was cached.
    pub unclassified_input_tokens: u64,
    pub priced_calls: u64,
    pub unpriced_calls: u64,
    pub unknown_usage_calls: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UsageGroupStat {
    pub key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(flatten)]
    pub sums: UsageAccum,
    pub cache_hit_rate: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UsageSeriesPoint {
    /// The start of the bucket in the bot's zone, such as `2026-07-19T14`, `2026-07-19` or `2026-07`.
    pub bucket: String,
    #[serde(flatten)]
    pub sums: UsageAccum,
    pub by_role: BTreeMap<String, UsageAccum>,
    pub by_model: BTreeMap<String, UsageAccum>,
    pub by_role_model: BTreeMap<String, BTreeMap<String, UsageAccum>>,
    pub by_world: BTreeMap<String, UsageAccum>,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Balance {
    pub currency: String,
    #[schema(value_type = described::Basis)]
    pub basis: Basis,
    pub known_amount: f64,
    pub priced_calls: u64,
    pub partial_calls: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UsageAggregate {
    pub currency: String,
    #[schema(value_type = described::Basis)]
    pub basis: Basis,
    /// Every ledger that the range has charges in.
    pub balances: Vec<Balance>,
    pub bucket: Bucket,
    pub from: Option<NaiveDate>,
    pub to: Option<NaiveDate>,
    pub series: Vec<UsageSeriesPoint>,
    pub totals: UsageGroupStat,
    /// Without provider tests.
    pub successful: UsageAccum,
    /// Failed, aborted and discarded attempts, which `totals` includes.
    pub failed: UsageAccum,
    pub by_role: Vec<UsageGroupStat>,
    pub by_model: Vec<UsageGroupStat>,
    /// By provider.
    pub by_instance: Vec<UsageGroupStat>,
    /// By the World whose events or request led to the call.
    pub by_world: Vec<UsageGroupStat>,
    /// The dearest 50, by id and with their names as labels. The keys `others` and `erased` follow, if there are such.
    pub by_conversation: Vec<UsageGroupStat>,
}

type Groups = BTreeMap<Group, Tally>;

pub async fn report(store: &dyn BotStore, zone: Tz, query: UsageQuery) -> Result<UsageAggregate> {
    let bucket = match (query.bucket.unwrap_or_default(), query.from.zip(query.to)) {
        (_, Some((from, to))) if from > to => {
            return Err(Error::invalid(format!("`from` ({from}) is after `to` ({to})")));
        }
        (Bucket::Auto, Some((from, to))) => match (to - from).num_days() + 1 {
            ..=2 => Bucket::Hour,
            3..=62 => Bucket::Day,
            63..=366 => Bucket::Week,
            _ => Bucket::Month,
        },
        (Bucket::Auto, None) => Bucket::Day,
        (chosen, _) => chosen,
    };
    let buckets = read(store, zone, &query, bucket).await?;
    let mut all = Groups::new();
    buckets.values().flatten().for_each(|(group, tally)| all.entry(group.clone()).or_default().add(tally));

    let mut total = sum(&all, |_| true);
    total.ledgers.sort_by_key(|ledger| (ledger.sum.basis, ledger.sum.currency.clone()));
    let basis = query.basis.unwrap_or_default();
    let first_charged =
        || total.ledgers.iter().find(|ledger| ledger.sum.basis == basis).map(|ledger| ledger.sum.currency.clone());
    let view = View { currency: query.currency.clone().or_else(first_charged).unwrap_or_else(|| "USD".into()), basis };
    let balances = total.ledgers.iter().map(|ledger| Balance {
        currency: ledger.sum.currency.clone(),
        basis: ledger.sum.basis,
        known_amount: number(ledger.sum.known_amount()),
        priced_calls: ledger.priced,
        partial_calls: ledger.partial,
    });
    let mut by_role = view.ranking(&all, role);
    for stat in &mut by_role {
        let labelled = all.iter().filter(|(group, _)| group.role == stat.key && !group.label.is_empty());
        let newest = labelled.max_by_key(|(_, tally)| tally.latest).map(|(group, _)| group.label.clone());
        stat.label = newest.filter(|label| *label != stat.key);
    }
    let by_conversation = view.conversations(spenders(store, zone, &query, &view, &total).await?);
    Ok(UsageAggregate {
        balances: balances.collect(),
        bucket,
        from: query.from,
        to: query.to,
        series: buckets.iter().map(|(key, groups)| view.point(key, groups)).collect(),
        totals: view.stat("total".into(), &total),
        successful: view.sums(&sum(&all, |group| group.class == Class::Successful)),
        failed: view.sums(&sum(&all, |group| group.class == Class::Failed)),
        by_role,
        by_model: view.ranking(&all, model),
        by_instance: view.ranking(&all, |group| group.provider.as_deref().unwrap_or(UNKNOWN)),
        by_world: view.ranking(&all, world),
        by_conversation,
        currency: view.currency,
        basis,
    })
}

async fn spenders(store: &dyn BotStore, zone: Tz, query: &UsageQuery, view: &View, total: &Tally) -> Result<Ranking> {
    let alone = |id, name| Ranking { dearest: vec![(id, name, total.clone())], ..Ranking::default() };
    let Some(id) = query.conversation.clone() else {
        let by = RankBy { currency: view.currency.clone(), basis: view.basis, most: NAMED_CONVERSATIONS };
        let (from, to) = query.days();
        let ranking = store.usage_ranking(zone, from, to, by).await?;
        return Ok(ranking.unwrap_or_else(|| alone(ConversationId::MAIN, String::new())));
    };
    let name = if id.is_main() { Some(String::new()) } else { store.name_of(id.clone()).await? };
    Ok(alone(id, name.ok_or_else(no_such_conversation)?))
}

/// Days and longer come from the store's daily sums. Only hours and minutes need the rows.
async fn read(store: &dyn BotStore, zone: Tz, query: &UsageQuery, bucket: Bucket) -> Result<BTreeMap<String, Groups>> {
    let (from, to) = query.days();
    let mut buckets: BTreeMap<String, Groups> = BTreeMap::new();
    let mut add =
        |key: String, group, tally: &Tally| buckets.entry(key).or_default().entry(group).or_default().add(tally);
    if let Bucket::Minute | Bucket::Hour = bucket {
        let format = if bucket == Bucket::Minute { "%Y-%m-%dT%H:%M" } else { "%Y-%m-%dT%H" };
        let (start, end) = (instant_of(from.into(), zone), instant_of(to.succ_opt().unwrap_or(to).into(), zone) - 1);
        let mut after = Some(0);
        while after.is_some() {
            let page = Page { before: None, after, limit: ROWS_PER_READ };
            let rows = match query.conversation.clone() {
                Some(id) => store.usage_rows_of(id, start, end, page).await?,
                None => store.usage_rows(start, end, page).await?,
            };
            after = rows.last().map(|(id, _)| *id);
            rows.iter()
                .for_each(|(_, row)| add(zoned(row.ts, zone).format(format).to_string(), row.group(), &row.tally()));
        }
    } else {
        let days = match query.conversation.clone() {
            Some(id) => store.usage_days_of(id, zone, from, to).await?,
            None => store.usage_days(zone, from, to).await?,
        };
        for (day, group, tally) in days {
            let key = match bucket {
                Bucket::Week => day.week(Weekday::Mon).first_day().to_string(),
                Bucket::Month => day.format("%Y-%m").to_string(),
                _ => day.to_string(),
            };
            add(key, group, &tally);
        }
    }
    Ok(buckets)
}

fn role(group: &Group) -> &str {
    &group.role
}

fn model(group: &Group) -> &str {
    if group.model.is_empty() { UNKNOWN } else { &group.model }
}

fn world(group: &Group) -> &str {
    group.world.as_deref().unwrap_or(UNKNOWN)
}

fn number(amount: Decimal) -> f64 {
    amount.to_f64().unwrap_or_default()
}

fn sum(groups: &Groups, wanted: impl Fn(&Group) -> bool) -> Tally {
    let mut total = Tally::default();
    groups.iter().filter(|(group, _)| wanted(group)).for_each(|(_, tally)| total.add(tally));
    total
}

fn split<'g>(
    groups: impl IntoIterator<Item = (&'g Group, &'g Tally)>,
    key: fn(&Group) -> &str,
) -> BTreeMap<&'g str, Tally> {
    let mut parts: BTreeMap<&str, Tally> = BTreeMap::new();
    groups.into_iter().for_each(|(group, tally)| parts.entry(key(group)).or_default().add(tally));
    parts
}

/// The one ledger that the report's costs are read from.
struct View {
    currency: String,
    basis: Basis,
}

impl View {
    fn sums(&self, tally: &Tally) -> UsageAccum {
        let ledger =
            tally.ledgers.iter().find(|ledger| ledger.is(&self.currency, self.basis)).cloned().unwrap_or_default();
        UsageAccum {
            calls: tally.calls,
            prompt_tokens: tally.meters.input.unwrap_or(0),
            completion_tokens: tally.meters.output.unwrap_or(0),
            cache_hit_tokens: tally.meters.cached_input.unwrap_or(0),
            cache_miss_tokens: tally.meters.uncached_input.unwrap_or(0),
            reasoning_tokens: tally.meters.reasoning.unwrap_or(0),
            cost: number(ledger.sum.known_amount()),
            cost_cache_hit: number(ledger.sum.cached_input),
            cost_cache_miss: number(ledger.sum.uncached_input),
            cost_output: number(ledger.sum.output),
            cost_other: number(ledger.sum.other),
            unclassified_input_tokens: tally.unclassified_input,
            priced_calls: ledger.priced,
            unpriced_calls: tally.calls - ledger.priced,
            unknown_usage_calls: tally.unknown_usage_calls,
        }
    }

    fn stat(&self, key: String, tally: &Tally) -> UsageGroupStat {
        let sums = self.sums(tally);
        let classified = sums.cache_hit_tokens as f64 + sums.cache_miss_tokens as f64;
        let cache_hit_rate = (classified > 0.0).then(|| sums.cache_hit_tokens as f64 / classified);
        UsageGroupStat { key, label: None, sums, cache_hit_rate }
    }

    /// Dearest first, and by name among equals.
    fn ranking(&self, groups: &Groups, key: fn(&Group) -> &str) -> Vec<UsageGroupStat> {
        let mut stats: Vec<_> =
            split(groups, key).iter().map(|(key, tally)| self.stat(key.to_string(), tally)).collect();
        stats.sort_by(|a, b| b.sums.cost.total_cmp(&a.sums.cost));
        stats
    }

    fn conversations(&self, Ranking { dearest, others, erased }: Ranking) -> Vec<UsageGroupStat> {
        let named = dearest.into_iter().map(|(id, name, tally)| (String::from(id), name, tally));
        let summed = [("others", others), ("erased", erased)].map(|(key, tally)| (key.into(), String::new(), tally));
        let stat = |(key, name, tally): (String, String, Tally)| UsageGroupStat {
            label: Some(name).filter(|name| !name.is_empty()),
            ..self.stat(key, &tally)
        };
        named.chain(summed).filter(|(.., tally)| tally.calls > 0).map(stat).collect()
    }

    fn point(&self, bucket: &str, groups: &Groups) -> UsageSeriesPoint {
        let table = |parts: BTreeMap<&str, Tally>| -> BTreeMap<String, UsageAccum> {
            parts.iter().map(|(key, tally)| (key.to_string(), self.sums(tally))).collect()
        };
        let by_role = table(split(groups, role));
        let models_of = |name: &String| table(split(groups.iter().filter(|(group, _)| group.role == *name), model));
        UsageSeriesPoint {
            bucket: bucket.into(),
            sums: self.sums(&sum(groups, |_| true)),
            by_model: table(split(groups, model)),
            by_role_model: by_role.keys().map(|name| (name.clone(), models_of(name))).collect(),
            by_world: table(split(groups, world)),
            by_role,
        }
    }
}
