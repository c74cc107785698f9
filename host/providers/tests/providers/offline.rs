use insula_core::{EventSpan, FRAME_TOOL, Record, Role};
use insula_providers::{Provider, ProviderConfig};
use serde_json::Value;

use crate::support::{Outcome, ask, request};

/// Plays Core's part: frames lines, runs calls and keeps the history.
struct Session {
    records: Vec<Record>,
    tools: &'static [&'static str],
    cursor: u64,
}

impl Session {
    fn new() -> Self {
        Self { records: Vec::new(), tools: &["roll", "terminal_send"], cursor: 0 }
    }

    fn hear(&mut self, kind: &str, lines: &[&str]) {
        let (mut text, mut events) = (String::new(), Vec::new());
        for line in lines {
            self.cursor += 1;
            let shown = format!("[terminal] {}", line.replace('\n', "\n  "));
            events.push(EventSpan {
                cursor: self.cursor,
                ts: 0,
                kind: kind.into(),
                source: "terminal".into(),
                tags: Vec::new(),
                start: text.len(),
                len: shown.len(),
            });
            text.push_str(&shown);
            text.push('\n');
        }
        let id = format!("evf_{}", self.cursor);
        self.records.push(Record::call(id.as_str(), FRAME_TOOL, "{}"));
        self.records.push(Record { events, ..Record::result(id, text, false) });
    }

    async fn round(&mut self) -> Outcome {
        let provider = Provider::new("offline", ProviderConfig::default(), None);
        let outcome = ask(&provider, request(&self.records, self.tools)).await;
        assert_eq!(outcome.meters.total(), Some(0));
        if !outcome.text.is_empty() {
            self.records.push(Record::message(Role::Assistant, outcome.text.as_str()));
        }
        for call in &outcome.calls {
            self.records.push(Record::call(call.id.as_str(), call.name.as_str(), call.arguments.as_str()));
        }
        for call in &outcome.calls {
            self.records.push(Record::result(call.id.as_str(), "four", call.name == "missing"));
        }
        outcome
    }

    /// What the operator is told from now until the rules fall silent.
    async fn answers(&mut self) -> Vec<String> {
        let mut answers = Vec::new();
        for _ in 0..4 {
            let outcome = self.round().await;
            if outcome.calls.is_empty() && outcome.text.is_empty() {
                return answers;
            }
            for call in outcome.calls.iter().filter(|call| call.name == "terminal_send") {
                let arguments: Value = serde_json::from_str(&call.arguments).unwrap();
                answers.push(arguments["text"].as_str().unwrap().to_owned());
            }
            if !outcome.text.is_empty() {
                answers.push(outcome.text);
            }
        }
        panic!("it loops: {answers:?}");
    }
}

#[tokio::test]
async fn an_ordinary_line_gets_help() {
    for line in ["hello", "/tool", "/toolbox", "/tool external_event_frame"] {
        let mut session = Session::new();
        session.hear("terminal.line", &[line]);
        let answers = session.answers().await;
        assert_eq!(answers.len(), 1, "{line}");
        for expected in ["not a language model", "/tool NAME {json}", "roll, terminal_send", "insula provider add"] {
            assert!(answers[0].contains(expected), "{answers:?}");
        }
    }
}

#[tokio::test]
async fn a_tool_line_becomes_that_call_and_its_result_is_reported() {
    for (line, arguments) in
        [("/tool roll", "{}"), ("/tool roll {\n \"n\": 2}", "{\n \"n\": 2}"), ("/tool roll{x", "{x")]
    {
        let mut session = Session::new();
        session.hear("terminal.line", &[line]);
        assert_eq!(session.round().await.runs(), [("roll", arguments)]);
        assert_eq!(session.answers().await, ["[offline, not a language model] `roll` returned:\nfour"]);
    }
}

#[tokio::test]
async fn lines_in_a_batch_or_between_rounds_are_each_answered_once_in_order() {
    let mut session = Session::new();
    session.hear("terminal.line", &["hello", "/tool roll"]);
    session.round().await;
    session.hear("terminal.line", &["/tool missing"]);
    let answers = session.answers().await;
    assert_eq!(answers.len(), 3);
    assert!(answers[1].contains("`roll` returned") && answers[2].contains("`missing` failed"), "{answers:?}");
}

#[tokio::test]
async fn other_events_and_lines_that_a_model_answered_get_nothing() {
    let mut session = Session::new();
    session.hear("terminal.line", &["/tool roll"]);
    session.records.extend([Record::call("call_1", "terminal_send", "{}"), Record::result("call_1", "sent", false)]);
    session.hear("webhook.post", &["/tool roll"]);
    assert!(session.round().await.calls.is_empty());
}

#[tokio::test]
async fn without_a_terminal_it_answers_in_plain_text() {
    let mut session = Session { tools: &["roll"], ..Session::new() };
    session.hear("terminal.line", &["hello", "/tool roll"]);
    let answers = session.answers().await;
    assert_eq!(answers.len(), 1);
    assert!(answers[0].contains("insula provider add") && answers[0].ends_with("four"));
}
