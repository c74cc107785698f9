//! A stand-in for a model, so that the whole path can be tried with no key. It keeps no state: the ids of its own
//! calls in history say which of the operator's lines it has dealt with.

use insula_core::{EventSpan, FRAME_TOOL, Finish, Item, Meters, Record, Request, Role, StreamEvent};
use serde_json::json;

use crate::limits;

pub const MODEL: &str = "offline (not a language model)";
const OPERATOR_LINE: &str = "terminal.line";
const SEND_TOOL: &str = "terminal_send";
/// Each is followed by the cursor of the line that the call is for.
const RUN_ID: &str = "offline_run_";
const SAY_ID: &str = "offline_say_";

/// An operator's line that has no answer yet.
struct Task<'a> {
    cursor: u64,
    stage: Stage<'a>,
}

enum Stage<'a> {
    Heard(String),
    Called { tool: &'a str },
    Returned { tool: &'a str, text: &'a str, failed: bool },
}

pub fn respond(request: &Request) -> Vec<StreamEvent> {
    let tasks = open_tasks(request);
    // Tools run in a round of their own, so that the answers can follow in the order of the lines.
    let mut calls: Vec<_> = tasks.iter().filter_map(tool_call).collect();
    let mut events = Vec::new();
    if calls.is_empty() {
        let answers = tasks.iter().filter_map(|task| Some((task.cursor, answer(task, request)?)));
        if request.tools.iter().any(|tool| tool.name == SEND_TOOL) {
            for (cursor, text) in answers {
                calls.push((format!("{SAY_ID}{cursor}"), SEND_TOOL.to_owned(), json!({"text": text}).to_string()));
            }
        } else {
            let texts: Vec<String> = answers.map(|(_, text)| text).collect();
            if !texts.is_empty() {
                events.push(StreamEvent::Text(texts.join("\n\n")));
            }
        }
    }
    for (slot, (id, name, text)) in calls.into_iter().take(limits::CALLS).enumerate() {
        events.push(StreamEvent::CallBegan { slot, id, name });
        events.push(StreamEvent::CallArguments { slot, text });
        events.push(StreamEvent::CallClosed { slot, opaque: None });
    }
    let zero = Some(0);
    events.push(StreamEvent::Usage(Meters {
        input: zero,
        cached_input: zero,
        uncached_input: zero,
        cache_write: zero,
        output: zero,
        reasoning: zero,
    }));
    events.push(StreamEvent::Done(Finish::default()));
    events
}

fn open_tasks(request: &Request) -> Vec<Task<'_>> {
    let mut tasks = Vec::new();
    for record in &request.records {
        advance(&mut tasks, record);
        for span in record.events.iter().filter(|span| span.kind == OPERATOR_LINE) {
            if let Some(line) = read_line(record, span) {
                set_stage(&mut tasks, span.cursor, Stage::Heard(line));
            }
        }
    }
    tasks
}

/// Anything else that an assistant said or did settles the lines before it. So a real model's conversation is not
/// answered again after a switch, and nothing that goes wrong with an id can cause a loop.
fn advance<'a>(tasks: &mut Vec<Task<'a>>, record: &'a Record) {
    match &record.item {
        Item::Call(call) if call.name != FRAME_TOOL => {
            if let Some(cursor) = cursor_in(&call.id, SAY_ID) {
                tasks.retain(|task| task.cursor != cursor);
            } else if let Some(cursor) = cursor_in(&call.id, RUN_ID) {
                set_stage(tasks, cursor, Stage::Called { tool: &call.name });
            } else {
                tasks.clear();
            }
        }
        Item::Result { call_id, text, failed } => {
            let cursor = cursor_in(call_id, RUN_ID);
            if let Some(task) = tasks.iter_mut().find(|task| Some(task.cursor) == cursor)
                && let Stage::Called { tool } = task.stage
            {
                task.stage = Stage::Returned { tool, text, failed: *failed };
            }
        }
        Item::Message { role: Role::Assistant, .. } => tasks.clear(),
        _ => {}
    }
}

fn set_stage<'a>(tasks: &mut Vec<Task<'a>>, cursor: u64, stage: Stage<'a>) {
    match tasks.iter_mut().find(|task| task.cursor == cursor) {
        Some(task) => task.stage = stage,
        None => tasks.push(Task { cursor, stage }),
    }
}

fn cursor_in(id: &str, prefix: &str) -> Option<u64> {
    id.strip_prefix(prefix)?.parse().ok()
}

/// Undoes the label and the indentation that Core gives an event.
fn read_line(record: &Record, span: &EventSpan) -> Option<String> {
    let shown = record.text().get(span.start..span.start.checked_add(span.len)?)?;
    let label = format!("[{}]", span.source);
    Some(shown.strip_prefix(label.as_str()).unwrap_or(shown).replace("\n  ", "\n").trim().to_owned())
}

/// The id, the tool and the arguments for a line `/tool NAME {json}`.
fn tool_call(task: &Task<'_>) -> Option<(String, String, String)> {
    let Stage::Heard(line) = &task.stage else { return None };
    let rest = line.strip_prefix("/tool")?.strip_prefix(char::is_whitespace)?.trim_start();
    let (name, arguments) = rest.split_at(rest.find(|c: char| c.is_whitespace() || c == '{').unwrap_or(rest.len()));
    if name.is_empty() || name == FRAME_TOOL {
        return None;
    }
    let arguments = if arguments.is_empty() { "{}" } else { arguments.trim_start() };
    Some((format!("{RUN_ID}{}", task.cursor), name.to_owned(), arguments.to_owned()))
}

fn answer(task: &Task<'_>, request: &Request) -> Option<String> {
    match &task.stage {
        Stage::Heard(_) => Some(help(request)),
        Stage::Called { .. } => None,
        Stage::Returned { tool, text, failed } => {
            let outcome = if *failed { "failed" } else { "returned" };
            Some(format!("[offline, not a language model] `{tool}` {outcome}:\n{text}"))
        }
    }
}

fn help(request: &Request) -> String {
    let names: Vec<&str> = request.tools.iter().map(|tool| tool.name.as_str()).collect();
    let tools = if names.is_empty() { "none yet".to_owned() } else { names.join(", ") };
    format!(
        "This is the offline provider: a few fixed rules, not a language model. \
         Type `/tool NAME {{json}}` to call a tool and see its result. Tools: {tools}. \
         To connect a real model, choose Connect a model in the console, or run `insula provider add`."
    )
}
