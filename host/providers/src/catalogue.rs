//! Vendors' list prices, windows, output limits and image support, from the tables in `catalogue/`.

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use insula_core::Price;
use rust_decimal::Decimal;
use serde::Deserialize;

use crate::config::ProviderConfig;
use crate::kind::Kind;

/// When the tables were made, and from what.
pub const EDITION: &str = include_str!("../catalogue/edition.txt").trim_ascii();

/// By the host of each vendor's API. A table has a line of JSON for each entry, and only the one wanted is parsed.
static TABLES: [(&str, &str); 12] = [
    ("api.anthropic.com", include_str!("../catalogue/anthropic.jsonl")),
    ("api.cerebras.ai", include_str!("../catalogue/cerebras.jsonl")),
    ("api.deepseek.com", include_str!("../catalogue/deepseek.jsonl")),
    ("api.fireworks.ai", include_str!("../catalogue/fireworks.jsonl")),
    ("api.groq.com", include_str!("../catalogue/groq.jsonl")),
    ("api.mistral.ai", include_str!("../catalogue/mistral.jsonl")),
    ("api.moonshot.ai", include_str!("../catalogue/moonshotai.jsonl")),
    ("api.openai.com", include_str!("../catalogue/openai.jsonl")),
    ("api.together.xyz", include_str!("../catalogue/together.jsonl")),
    ("api.x.ai", include_str!("../catalogue/x-ai.jsonl")),
    ("generativelanguage.googleapis.com", include_str!("../catalogue/google.jsonl")),
    ("openrouter.ai", include_str!("../catalogue/openrouter.jsonl")),
];

/// An account may get these without asking. Any other would only inflate what a call reserves under a cap.
const UNASKED_TIERS: [&str; 3] = ["fast", "flex", "priority"];

#[derive(Debug, Default, Deserialize)]
pub struct Listing {
    names: Vec<String>,
    pub window: Option<u64>,
    pub max_output: Option<u64>,
    pub images: Option<bool>,
    periods: Vec<Period>,
}

#[derive(Debug, Deserialize)]
struct Period {
    from: Option<NaiveDate>,
    /// In UTC. They may span midnight.
    hours: Option<(NaiveTime, NaiveTime)>,
    price: Price,
}

impl Period {
    fn holds(&self, now: DateTime<Utc>) -> bool {
        let time = now.time();
        let is_within = |(start, end): (NaiveTime, NaiveTime)| {
            if start <= end { (start..end).contains(&time) } else { !(end..start).contains(&time) }
        };
        self.from.is_none_or(|from| from <= now.date_naive()) && self.hours.is_none_or(is_within)
    }
}

impl Listing {
    /// Empty unless the address or the preset is a vendor's: a model's name alone says nothing of who serves it.
    pub fn of(config: &ProviderConfig) -> Self {
        let model = config.model_name().to_lowercase();
        let listed = table(config).and_then(|table| find(table, &model).or_else(|| find(table, undated(&model)?)));
        let mut listing = listed.unwrap_or_default();
        let in_body = config.extra_body.get("service_tier").and_then(|tier| tier.as_str());
        let asked = in_body.or(config.service_tier.as_deref());
        for period in &mut listing.periods {
            period.price.tiers.retain(|tier, _| UNASKED_TIERS.contains(&tier.as_str()) || asked == Some(tier.as_str()));
            if config.has_long_cache() {
                price_long_cache(&mut period.price);
            }
        }
        listing
    }

    pub fn price_at(&self, now: DateTime<Utc>) -> Option<&Price> {
        self.periods.iter().rfind(|period| period.holds(now)).map(|period| &period.price)
    }

    /// The next day on which the price changes.
    pub fn next_change(&self, now: DateTime<Utc>) -> Option<NaiveDate> {
        self.periods.iter().filter_map(|period| period.from).find(|from| *from > now.date_naive())
    }

    pub fn has_peak_hours(&self) -> bool {
        self.periods.iter().any(|period| period.hours.is_some())
    }
}

/// Writing to the cache for an hour costs twice as much as other input.
fn price_long_cache(price: &mut Price) {
    price.cache_write = price.cache_write.and(price.input_rate()).map(|rate| (rate * Decimal::TWO).normalize());
    price.bands.iter_mut().chain(price.tiers.values_mut()).for_each(price_long_cache);
}

/// The address comes first, since a preset may be borrowed for another vendor's dialect.
fn table(config: &ProviderConfig) -> Option<&'static str> {
    if matches!(config.kind, Kind::Llamacpp | Kind::Offline) {
        return None;
    }
    let at = |config: &ProviderConfig| {
        let address = config.address().ok()?;
        TABLES.iter().find(|(host, _)| address.host_str() == Some(*host)).map(|(_, table)| *table)
    };
    at(config).or_else(|| at(&config.named_preset()?.config()))
}

fn find(table: &str, model: &str) -> Option<Listing> {
    let quoted = format!("\"{model}\"");
    let candidates = table.lines().filter(|line| line.contains(&quoted));
    let mut listings = candidates.filter_map(|line| serde_json::from_str::<Listing>(line).ok());
    listings.find(|listing| listing.names.iter().any(|name| name == model))
}

/// The model that a snapshot such as `NAME-2026-09-22` or `NAME-20260922` is of.
fn undated(model: &str) -> Option<&str> {
    [(11, "-%Y-%m-%d"), (9, "-%Y%m%d")].into_iter().find_map(|(length, format)| {
        let (name, date) = model.split_at_checked(model.len().checked_sub(length)?)?;
        NaiveDate::parse_from_str(date, format).is_ok().then_some(name)
    })
}
