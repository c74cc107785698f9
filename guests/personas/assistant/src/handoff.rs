//! Has a fork summarise the session, and starts the next one from that summary.

use insula_sdk::context::{Entry, Item, Role};
use insula_sdk::{HandoffRequest, Result, Tail, mind, model};

use crate::prompts;

pub const SESSION: &str = "summary";
/// The synthetic call whose result is the summary. As a result, outside text in it stays information.
const SUMMARY_CALL: &str = "session_summary";
const LONGEST_RESULT_CHARS: usize = 2000;
const SHORTEST_ENTRY_CHARS: usize = 100;

pub fn request_if_full(budget: u64) -> Result<()> {
    let session = mind::session("main")?;
    let (total, fixed) = (session.estimated_tokens.unwrap_or(0), session.fixed_tokens.unwrap_or(0));
    // A budget that the prefix alone fills would otherwise bring a handoff after every turn.
    let room = budget.saturating_sub(fixed).max(1000);
    let room = session.hard_tokens.map_or(room, |hard| room.min(hard.saturating_sub(fixed) / 5 * 4));
    if total.saturating_sub(fixed) > room {
        mind::request_handoff();
    }
    Ok(())
}

fn shortened(text: &str, chars: usize) -> String {
    let (length, half) = (text.chars().count(), chars / 2);
    if length <= chars {
        return text.into();
    }
    let (start, end): (String, String) =
        (text.chars().take(half).collect(), text.chars().skip(length - half).collect());
    format!("{start} […] {end}")
}

/// An earlier summary stays whole, and messages are cut last.
fn line(entry: &Entry, chars: usize) -> Option<String> {
    let (label, text, chars) = match &entry.item {
        Item::Message(message) if message.role == Role::User => ("Input", message.text.clone(), chars * 8),
        Item::Message(message) if message.role == Role::Assistant => ("Assistant", message.text.clone(), chars * 2),
        Item::Call(call) if call.id != SUMMARY_CALL => ("Call", format!("{} {}", call.name, call.arguments), chars),
        Item::CallResult(result) if result.call_id == SUMMARY_CALL => {
            ("Earlier summary", result.text.clone(), usize::MAX)
        }
        Item::CallResult(result) => (if result.failed { "Failed" } else { "Result" }, result.text.clone(), chars),
        _ => return None,
    };
    Some(format!("{label}: {}", shortened(&text, chars).replace('\n', "\n  ")))
}

/// Entries are cut shorter until the whole fits. If that is not enough, the middle goes.
fn record(history: &[&Entry], tokens: u64) -> String {
    let mut chars = LONGEST_RESULT_CHARS;
    loop {
        let text = history.iter().filter_map(|entry| line(entry, chars)).collect::<Vec<_>>().join("\n");
        match model::estimate_tokens(&text) {
            size if size <= tokens => return text,
            size if chars <= SHORTEST_ENTRY_CHARS => {
                return shortened(&text, (text.chars().count() as u64 * tokens / size) as usize);
            }
            _ => chars /= 2,
        }
    }
}

pub async fn summarise(request: HandoffRequest, budget: u64) -> Result<Option<Tail>> {
    let is_history =
        |entry: &&Entry| !entry.head && !matches!(&entry.item, Item::Message(said) if said.role == Role::System);
    let history: Vec<&Entry> = request.snapshot.iter().filter(is_history).collect();
    if history.is_empty() {
        return Ok(None);
    }
    let window = request.hard_tokens.unwrap_or(budget);
    let words = (window.min(budget) / 16).clamp(50, 1500).to_string();
    let mut instructions = prompts::render(prompts::SUMMARY, &[("words", &words)]).await?;
    instructions.extend(prompts::for_guest(prompts::GUEST_SUMMARY).await?.map(|more| format!("\n\n{more}")));
    let mut context =
        vec![Entry::message(Role::System, instructions), Entry::message(Role::User, "Summarise the session.")];
    context.extend(Entry::framed("session_record", record(&history, window / 2)));
    let summary = mind::complete(SESSION.into(), context, Some(request.id)).await?;
    if summary.trim().is_empty() {
        return Ok(None);
    }
    // In mid-task the operator's last words matter more than any summary of them.
    let is_operators = |entry: &&&Entry| entry.events.iter().any(|span| span.kind == "terminal.line");
    let answered =
        matches!(history.last().map(|entry| &entry.item), Some(Item::Message(said)) if said.role == Role::Assistant);
    let task = history.iter().rev().find(is_operators).filter(|_| !answered).map(|entry| (*entry).clone());
    let opening = Entry::message(Role::User, prompts::render(prompts::RESUME, &[]).await?);
    let entries = task.into_iter().chain([opening]).chain(Entry::framed(SUMMARY_CALL, summary)).collect();
    Ok(Some(Tail { entries, trim: true }))
}
