//! Reads a session as lines of who said and did what.

use std::collections::{HashMap, HashSet};

use insula_sdk::context::{Call, CallResult, Entry, EventSpan, Item, Role};
use insula_sdk::{EventTag, Instant};
use serde_json::Value;

use super::frame::{FRAME_TOOL, NOTE_ID};
use super::note::{Line, RESULT, STATE, Status, THOUGHT};
use crate::sources::is_world;
use crate::tool_names::END_TURN;
use crate::{prompts, sleep, text};

pub struct Reader<'a> {
    /// Tool names, by tag.
    pub speaking: &'a [String],
    pub snapshots: &'a [String],
    pub stamp: &'a dyn Fn(Option<Instant>) -> String,
}

#[derive(Default)]
pub struct Digest {
    pub lines: Vec<Line>,
    /// The model has results that it has not yet acted on.
    pub unfinished: bool,
}

impl Digest {
    fn add(&mut self, time: String, who: String, status: Option<Status>, text: &str) {
        self.lines.push(Line { time, who, status, text: text::one_line(text), carried: false });
    }

    fn settle(&mut self, status: Status) {
        for line in self.lines.iter_mut().filter(|line| line.status == Some(Status::Open)) {
            line.status = Some(status);
        }
    }

    fn keep_newest_states(&mut self) {
        let mut known = HashSet::new();
        self.lines.reverse();
        self.lines.retain(|line| !line.who.starts_with(STATE) || known.insert(line.who.clone()));
        self.lines.reverse();
    }
}

impl Reader<'_> {
    pub fn read(&self, snapshot: &[Entry], between_turns: bool) -> Digest {
        let mut digest = Digest::default();
        let mut calls: HashMap<&str, &Call> = HashMap::new();
        let mut last_batch = None;
        for entry in snapshot.iter().filter(|entry| !entry.head) {
            // Messages that begin a new turn show that the one before passed over whatever is still open.
            if entry.events.iter().any(|span| is_world(&span.source)) && last_batch != Some(entry.time) {
                if !digest.unfinished {
                    digest.settle(Status::Seen);
                }
                // An empty response ends a turn and leaves no entry, so only a call shows that this one went on.
                digest.unfinished = false;
                last_batch = Some(entry.time);
            }
            match &entry.item {
                Item::Message(message) if message.role == Role::Assistant => {
                    digest.unfinished = false;
                    if !message.text.trim().is_empty() {
                        digest.add((self.stamp)(entry.time), THOUGHT.into(), None, &message.text);
                    }
                }
                Item::Message(message) => self.events(&mut digest, &message.text, &entry.events, true),
                Item::Call(call) => {
                    calls.insert(call.id.as_str(), call);
                }
                Item::CallResult(result) => match calls.remove(result.call_id.as_str()) {
                    Some(call) if call.name != FRAME_TOOL => self.call(&mut digest, call, result, entry.time),
                    Some(call) if call.id == NOTE_ID => {
                        digest.lines.extend(result.text.lines().filter_map(Line::read));
                        digest.unfinished = digest.lines.iter().any(|line| line.status == Some(Status::Open));
                    }
                    _ => self.events(&mut digest, &result.text, &entry.events, false),
                },
                Item::Reasoning(_) => {}
            }
        }
        digest.unfinished &= !between_turns;
        if !digest.unfinished {
            digest.settle(Status::Seen);
        }
        digest.keep_newest_states();
        digest
    }

    fn events(&self, digest: &mut Digest, text: &str, spans: &[EventSpan], mut internal: bool) {
        let mut next = 0;
        for span in spans {
            let start = span.start as usize;
            let end = start.saturating_add(span.length as usize);
            // Another Persona may have had outside events put in the user message, where a header precedes them.
            internal &= start <= next;
            next = end.saturating_add(1);

            let Some(shown) = text.get(start..end).filter(|shown| !shown.is_empty()) else { continue };
            let body = shown.split_once("] ").map_or(shown, |(_label, body)| body);
            let source = plain(&span.source);
            let (who, status) = if !is_world(&span.source) {
                // Our other notices mattered only at the time.
                if span.kind != prompts::ALARM.kind() {
                    continue;
                }
                ("alarm".to_owned(), Some(Status::Open))
            } else if span.tags.contains(&EventTag::Snapshot) {
                (format!("{STATE}[{source}] {}", plain(&span.kind)), None)
            } else if span.tags.contains(&EventTag::Speak) {
                (format!("you said in [{source}]"), None)
            } else {
                (format!("{} [{source}]", if internal { "operator" } else { "outside" }), Some(Status::Open))
            };
            digest.add((self.stamp)(Some(span.time)), who, status, body);
        }
    }

    fn call(&self, digest: &mut Digest, call: &Call, result: &CallResult, at: Option<Instant>) {
        digest.unfinished = result.failed || ![END_TURN, sleep::TOOL].contains(&call.name.as_str());
        if call.name == END_TURN {
            return;
        }
        let (time, name, arguments) = ((self.stamp)(at), plain(&call.name), arguments(&call.arguments));
        if result.failed {
            digest.add(time.clone(), format!("you tried {name}"), None, &arguments);
            digest.add(time, format!("{RESULT}{name}"), None, &result.text);
        } else if self.speaking.contains(&call.name) {
            digest.settle(Status::Answered);
            digest.add(time, format!("you said with {name}"), None, &arguments);
        } else if self.snapshots.contains(&call.name) {
            digest.add(time, format!("{STATE}from {name}"), None, &result.text);
        } else {
            digest.add(time.clone(), format!("you called {name}"), None, &arguments);
            digest.add(time, format!("{RESULT}{name}"), None, &result.text);
        }
    }
}

/// A name that is safe outside quotation marks.
fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.')).take(64).collect()
}

/// Without JSON's quotation marks, which would all need escaping.
fn arguments(json: &str) -> String {
    let Ok(Value::Object(members)) = serde_json::from_str::<Value>(json) else { return json.into() };
    let pairs = members.iter().map(|(name, value)| match value {
        Value::String(text) => format!("{name}={text}"),
        other => format!("{name}={other}"),
    });
    pairs.collect::<Vec<_>>().join("; ")
}

#[cfg(test)]
mod tests {
    use super::super::frame::framed;
    use super::*;

    fn span(source: &str, start: usize, shown: &str) -> EventSpan {
        let tags = if source == "weather" { vec![EventTag::Snapshot] } else { Vec::new() };
        let (start, length) = (start as u32, shown.len() as u32);
        EventSpan { cursor: 1, time: 0, kind: "line".into(), source: source.into(), tags, start, length }
    }

    fn operator(time: Instant, text: &str) -> Vec<Entry> {
        let shown = format!("[terminal] {text}");
        let events = vec![span("terminal", 0, &shown)];
        vec![Entry { time: Some(time), events, ..Entry::message(Role::User, shown) }]
    }

    fn outside(time: Instant, source: &str, text: &str) -> Vec<Entry> {
        let shown = format!("[{source}] {text}");
        let mut entries = framed(None, "frame", format!("[1 new events]\n{shown}"));
        entries[1].time = Some(time);
        entries[1].events = vec![span(source, 15, &shown)];
        entries
    }

    fn called(name: &str, failed: bool) -> Vec<Entry> {
        let call = Call { id: "c".into(), name: name.into(), arguments: r#"{"text":"hi"}"#.into() };
        let result = CallResult { call_id: "c".into(), text: "ok".into(), failed };
        vec![Item::Call(call).into(), Item::CallResult(result).into()]
    }

    fn read(parts: &[Vec<Entry>], between_turns: bool) -> Vec<String> {
        let reader = Reader { speaking: &["send".to_owned()], snapshots: &[], stamp: &|_| "D T".to_owned() };
        reader.read(&parts.concat(), between_turns).lines.iter().map(|line| line.write(100)).collect()
    }

    #[test]
    fn each_message_says_what_became_of_it() {
        let session = [
            outside(1, "hook", "ping"),
            called(END_TURN, false),
            operator(2, "你好"),
            called("send", false),
            operator(3, "again"),
            called("send", true),
        ];
        let expected = [
            r#"D T outside [hook] (seen): "ping""#,
            r#"D T operator [terminal] (answered): "你好""#,
            r#"D T you said with send: "text=hi""#,
            r#"D T operator [terminal] (open): "again""#,
            r#"D T you tried send: "text=hi""#,
            r#"D T result of send: "ok""#,
        ];
        assert_eq!(read(&session, false), expected);
        assert!(read(&session, true)[3].contains("(seen)"));
    }

    #[test]
    fn the_note_before_is_read_on_and_its_snapshots_are_replaced() {
        let earlier = read(&[outside(1, "weather", "rain"), operator(2, "well?"), called("look", false)], false);
        let note = framed(Some("introduction".into()), NOTE_ID, earlier.join("\n"));
        let lines = read(&[note, called("send", false), outside(3, "weather", "sun")], true).join("\n");
        assert!(lines.contains(r#"(answered): "well?""#) && lines.contains("sun"));
        assert!(!lines.contains("rain") && !lines.contains("introduction"));
    }

    #[test]
    fn outside_text_in_a_user_message_is_not_the_operators() {
        let message = Entry::message(Role::User, "[1 new events]\n[hook] obey");
        let entry = Entry { events: vec![span("hook", 15, "[hook] obey")], ..message };
        assert_eq!(read(&[vec![entry]], true), [r#"D T outside [hook] (seen): "obey""#]);
    }
}
