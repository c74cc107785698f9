//! The three tools.

use insula_sdk::history::{self, End, Filter};
use insula_sdk::{Cursor, Error, Event, Result, cancellable, quote, settings, text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::filter::Narrowing;
use crate::grant::check_grant;
use crate::lines::{fitting, label, line};
use crate::settings::Settings;

const NOTHING: &str = "No events match.";

#[derive(Deserialize, JsonSchema)]
pub struct Search {
    /// The exact word or phrase, in any letter case. It is not a pattern, and short ones find more.
    text: String,
    #[serde(flatten)]
    narrowing: Narrowing,
}

#[derive(Deserialize, JsonSchema)]
pub struct List {
    #[serde(flatten)]
    narrowing: Narrowing,
    /// The first events with a higher number than this. 0 starts at the oldest.
    after: Option<Cursor>,
    /// The event with this number, and its neighbours.
    around: Option<Cursor>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Read {
    /// The event's number.
    event: Cursor,
    /// The character to start from.
    offset: Option<usize>,
}

/// One side of a list, nearest event first, and the cursor to go on from if there is more.
struct Part {
    lines: Vec<String>,
    next: Option<Cursor>,
}

impl Part {
    /// `events` has one more than `count` if there are more.
    fn of(events: &[Event], count: usize, keyword: Option<&str>, settings: &Settings) -> Self {
        let chars = settings.event_chars.min(settings.result_chars);
        let lines = fitting(events.iter().take(count).map(|event| line(event, keyword, chars)), settings.result_chars);
        let last = lines.len().checked_sub(1).filter(|_| lines.len() < events.len());
        Self { next: last.map(|last| events[last].cursor), lines }
    }
}

fn joined(lines: impl IntoIterator<Item = String>) -> String {
    let lines = Vec::from_iter(lines);
    if lines.is_empty() { NOTHING.into() } else { lines.join("\n") }
}

pub async fn search(Search { text, narrowing }: Search, call: u64) -> Result<String> {
    check_grant().await?;
    let (keyword, filter, count) = (text.trim(), narrowing.filter()?, narrowing.count()?);
    if keyword.is_empty() {
        return Err(Error::Invalid("the text to search for is empty".into()));
    }
    let hits = cancellable(call, history::grep(keyword.into(), filter, 0, count as u32 + 1)).await??;
    let events: Vec<Event> = hits.into_iter().rev().flat_map(|hit| hit.events).collect();
    let Part { lines, next } = Part::of(&events, count, Some(keyword), &settings()?);
    Ok(joined(
        lines.into_iter().chain(next.map(|next| format!("[There are older matches. Go on with before={next}.]"))),
    ))
}

pub async fn list(List { narrowing, after, around }: List, call: u64) -> Result<String> {
    check_grant().await?;
    let (filter, count, mut settings) = (narrowing.filter()?, narrowing.count()?, settings::<Settings>()?);
    let last = history::latest().await?.min(filter.to_cursor.unwrap_or(Cursor::MAX));
    // The events up to `split` are the earlier side, and the rest the later.
    let (split, earlier, later) = match (after, around) {
        (Some(_), Some(_)) => return Err(Error::Invalid("give `after` or `around`, not both".into())),
        (Some(after), None) => (after.min(last), 0, count),
        (None, Some(around)) => {
            settings.result_chars /= 2;
            (around.min(last), count.div_ceil(2), count / 2)
        }
        (None, None) => (last, count, 0),
    };
    let (mut before, mut behind) = (Vec::new(), Vec::new());
    if earlier > 0 {
        before = history::range(Filter { to_cursor: Some(split), ..filter.clone() }, earlier as u32 + 1).await?;
        before.reverse();
    }
    if later > 0 {
        let onward = Filter { from_cursor: Some(split + 1), keep: End::Oldest, ..filter };
        behind = cancellable(call, history::range(onward, later as u32 + 1)).await??;
    }
    let (before, behind) = (Part::of(&before, earlier, None, &settings), Part::of(&behind, later, None, &settings));
    let above = before.next.map(|next| format!("[There are earlier events. Go on with before={next}.]"));
    let below = behind.next.map(|next| format!("[There are later events. Go on with after={next}.]"));
    Ok(joined(above.into_iter().chain(before.lines.into_iter().rev()).chain(behind.lines).chain(below)))
}

pub async fn read(Read { event: cursor, offset }: Read) -> Result<String> {
    check_grant().await?;
    let event = history::get(cursor).await?.ok_or_else(|| Error::NotFound(format!("there is no event #{cursor}")))?;
    let (offset, chars, total) =
        (offset.unwrap_or(0), settings::<Settings>()?.result_chars, event.text.chars().count());
    if offset > 0 && offset >= total {
        return Err(Error::Invalid(format!("the event has only {total} characters")));
    }
    let (shown, rest) = text::split(text::split(&event.text, offset).1, chars);
    let more = (!rest.is_empty())
        .then(|| format!("[Cut at character {0} of {total}. Go on with offset={0}.]", offset + chars));
    Ok(joined([format!("{}: {}", label(&event), quote(shown))].into_iter().chain(more)))
}
