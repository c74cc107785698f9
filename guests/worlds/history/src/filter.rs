//! What narrows a search or a list.

use chrono::{Datelike, NaiveDateTime, Timelike};
use insula_sdk::history::Filter;
use insula_sdk::{Cursor, Error, Instant, Result, clock};
use schemars::JsonSchema;
use serde::Deserialize;

const LARGEST_COUNT: usize = 100;
const USUAL_COUNT: usize = 20;

#[derive(Deserialize, JsonSchema)]
pub struct Narrowing {
    /// Only events of this World, as their label names it.
    source: Option<String>,
    /// Only events of this sender, as an earlier result names them.
    sender: Option<String>,
    /// The earliest local time, as YYYY-MM-DD or YYYY-MM-DD HH:MM.
    since: Option<String>,
    /// The latest local time, likewise. A date means the end of that day.
    until: Option<String>,
    /// Only events with a lower number than this.
    pub before: Option<Cursor>,
    /// How many events, from 1 to 100. By default 20.
    count: Option<usize>,
}

/// `rest` completes a time that lacks its later parts.
fn instant(name: &str, text: &str, rest: &str) -> Result<Instant> {
    let text = text.replacen('T', " ", 1);
    let full = format!("{text}{}", rest.get(text.len().saturating_sub("YYYY-MM-DD".len())..).unwrap_or_default());
    let time = NaiveDateTime::parse_from_str(&full, "%Y-%m-%d %H:%M:%S")
        .map_err(|_| Error::Invalid(format!("write `{name}` as YYYY-MM-DD or YYYY-MM-DD HH:MM, in local time")))?;
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(|part| part as u8);
    clock::from_local(clock::LocalTime { year: time.year(), month, day, hour, minute, second })
}

impl Narrowing {
    pub fn count(&self) -> Result<usize> {
        let count = Some(self.count.unwrap_or(USUAL_COUNT)).filter(|count| (1..=LARGEST_COUNT).contains(count));
        count.ok_or_else(|| Error::Invalid(format!("`count` must be from 1 to {LARGEST_COUNT}")))
    }

    pub fn filter(&self) -> Result<Filter> {
        // Models often fill an argument that they do not want with an empty string.
        let given =
            |text: &Option<String>| text.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(String::from);
        let from_time = given(&self.since).map(|text| instant("since", &text, " 00:00:00")).transpose()?;
        let to_time = given(&self.until).map(|text| instant("until", &text, " 23:59:59")).transpose()?;
        if from_time.zip(to_time).is_some_and(|(from, to)| from > to) {
            return Err(Error::Invalid("`since` is later than `until`".into()));
        }
        Ok(Filter {
            to_cursor: self.before.map(|before| before.saturating_sub(1)),
            from_time,
            to_time: to_time.map(|second| second + 999),
            source: given(&self.source),
            sender: given(&self.sender),
            ..Filter::default()
        })
    }
}
