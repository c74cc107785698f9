//! Words events for the model. An event's text is quoted, so that it cannot pass for another event.

use insula_sdk::text::{shorten, split, stamp};
use insula_sdk::{Event, EventTag, quote};

/// Such as `#12 2026-03-05 08:30 [irc] from "ada"`.
pub fn label(event: &Event) -> String {
    let who = match &event.sender {
        _ if event.operator_line => " from your operator".into(),
        _ if event.tags.contains(&EventTag::Speak) => " said by you".into(),
        Some(sender) => format!(" from {}", quote(&shorten(sender, 200))),
        None => String::new(),
    };
    format!("#{} {} [{}]{who}", event.cursor, stamp(event.time), event.source)
}

/// How many characters come before the keyword, in any letter case.
fn position(text: &str, keyword: &str) -> Option<usize> {
    // One character for one, so that positions hold in the original.
    // A final sigma is the same letter as any other, as it is to the search.
    let fold = |text: &str| text.chars().filter_map(|c| c.to_lowercase().next()).collect::<String>().replace('ς', "σ");
    let text = fold(text);
    text.find(&fold(keyword)).map(|byte| text[..byte].chars().count())
}

/// A long text is cut down to the part around the keyword.
pub fn line(event: &Event, keyword: Option<&str>, chars: usize) -> String {
    let total = event.text.chars().count();
    if total <= chars {
        return format!("{}: {}", label(event), quote(&event.text));
    }
    let found = keyword.and_then(|keyword| position(&event.text, keyword)).unwrap_or(0);
    let start = found.saturating_sub(chars / 3).min(total - chars);
    let excerpt = format!("{}{}", if start > 0 { "…" } else { "" }, shorten(split(&event.text, start).1, chars));
    format!("{}: {} (from character {start} of {total})", label(event), quote(&excerpt))
}

/// As many of the first lines as fit, and at least one.
pub fn fitting(lines: impl Iterator<Item = String>, chars: usize) -> Vec<String> {
    let mut used = 0;
    let fits = |(index, line): &(usize, String)| {
        used += line.chars().count() + 1;
        *index == 0 || used <= chars
    };
    lines.enumerate().take_while(fits).map(|(_, line)| line).collect()
}
