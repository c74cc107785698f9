//! Lets the bot look at the feeds by itself.

use insula_sdk::{Error, Result, Tool, ToolCall, ToolTag, cancellable, mount, quote};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::check;
use crate::settings::Settings;
use crate::subscriptions::{Feed, Subscriptions};

const FEEDS_A_PAGE: usize = 50;
const ENTRIES_A_PAGE: usize = 10;

#[derive(Deserialize, JsonSchema)]
struct List {
    /// How many feeds to pass over.
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Read {
    /// The feed's id or its title.
    feed: String,
    /// How many of the newest entries to pass over.
    offset: Option<usize>,
}

fn paged<T>(items: &[T], offset: Option<usize>, size: usize, show: impl Fn(&T) -> String) -> String {
    let (offset, total) = (offset.unwrap_or(0), items.len());
    let mut lines: Vec<_> = items.iter().skip(offset).take(size).map(show).collect();
    match offset.saturating_add(lines.len()) {
        _ if lines.is_empty() => lines.push(format!("[Nothing here: there are {total} in all.]")),
        next if next < total => lines.push(format!("[There are {total} in all. Go on with offset={next}.]")),
        _ => {}
    }
    lines.join("\n")
}

async fn read(subscriptions: &Subscriptions, Read { feed: wanted, offset }: Read) -> Result<String> {
    let wanted = wanted.trim().to_lowercase();
    let mut found = subscriptions.all();
    found.retain(|feed| feed.id() == wanted || feed.name().to_lowercase() == wanted);
    let [feed] = &found[..] else {
        let (count, prefix) = (found.len(), mount::tool_prefix());
        return Err(Error::NotFound(format!("{count} feeds go by that; give an id from `{prefix}feeds_list`")));
    };
    // A copy with no validators: what is new is still for the next check to find.
    let document =
        check::fetch(&mut Feed { url: feed.url.clone(), moved_to: feed.moved_to.clone(), ..Feed::default() }).await?;
    let (entries, chars) =
        (document.map(|document| document.entries).unwrap_or_default(), Settings::now()?.summary_chars);
    Ok(paged(&entries, offset, ENTRIES_A_PAGE, |entry| format!("- {}", entry.text(chars).replace('\n', "\n  "))))
}

pub fn all(subscriptions: &'static Subscriptions) -> Vec<Tool> {
    let list = Tool::new("feeds_list", "Lists the feeds that you follow.", async |List { offset }, _| {
        let state = |feed: &Feed| if feed.problem.is_some() { " (its last check failed)" } else { "" };
        let line = |feed: &Feed| format!("{} {}{}", feed.id(), quote(&feed.name()), state(feed));
        Ok(paged(&subscriptions.all(), offset, FEEDS_A_PAGE, line))
    });
    let read = Tool::new("feeds_read", "Fetches a feed's entries, newest first.", async |wanted, call: ToolCall| {
        cancellable(call.id, read(subscriptions, wanted)).await?
    });
    vec![list.tag(ToolTag::Read), read.tag(ToolTag::Read).interruptible()]
}
