//! A model that follows its script or the dice, has a real window, and checks every request.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use insula_core::{
    Cursor, Error, FRAME_TOOL, Failure, Finish, Maker, Meters, Model, ModelError, ModelFacts, ModelStream, Models,
    Record, Request, Role, StreamEvent, estimate_text, estimate_tool,
};
use serde_json::json;
use tokio::time::sleep;

use super::scenario::{Provider, Reply};
use super::stage::{PICTURE, Stage};

/// The id of the forks' session, and their whole system text.
pub const ASIDE: &str = "aside";
const MAX_OUTPUT: u64 = 100;
const FAILURES: [Failure; 8] = [
    Failure::Transient,
    Failure::Transient,
    Failure::Transient,
    Failure::Transient,
    Failure::Overflow,
    Failure::StaleReasoning,
    Failure::Refused,
    Failure::Account,
];

#[derive(Clone)]
struct Simulated {
    stage: Arc<Stage>,
    name: &'static str,
    window: u64,
    known: bool,
}

pub fn models(stage: &Arc<Stage>, provider: Provider) -> Models {
    let model = |name: &'static str, window: u64, known: bool| -> Arc<dyn Model> {
        Arc::new(Simulated { stage: stage.clone(), name, window, known })
    };
    let primary = match provider {
        Provider::Missing => Err(Error::not_found("no provider is set up")),
        Provider::Narrow { window, known } => Ok(model("narrow", window, known)),
        Provider::Wide | Provider::WithFallback => Ok(model("wide", 200_000, true)),
    };
    Models { primary, fallback: (provider == Provider::WithFallback).then(|| model("spare", 3000, true)) }
}

fn check_pairing(records: &[Arc<Record>]) -> Result<(), String> {
    let (mut ids, mut open) = (BTreeSet::new(), BTreeSet::new());
    let mut answering = false;
    for record in records {
        if let Some(id) = record.answers() {
            if !open.remove(id) {
                return Err(format!("the result of {id:?} follows no open call"));
            }
            answering = true;
            continue;
        }
        if !open.is_empty() && (answering || record.has_role(Role::User) || record.is_frame_call()) {
            return Err(format!("something else comes before the results of {open:?}"));
        }
        answering = false;
        if let Some(call) = record.as_call() {
            if call.id.is_empty() || !ids.insert(call.id.as_str()) {
                return Err(format!("the call id {:?} is empty or used twice", call.id));
            }
            open.insert(call.id.as_str());
        }
    }
    if open.is_empty() { Ok(()) } else { Err(format!("the calls {open:?} have no results")) }
}

/// A tenth more than Core's estimate, since no tokenizer agrees with that.
fn tokens(request: &Request) -> u64 {
    let records: u64 = request.records.iter().map(|record| 8 + estimate_text(record.text())).sum();
    let tools: u64 = request.tools.iter().map(estimate_tool).sum();
    (estimate_text(&request.system) + records + tools + 100 * request.blobs.len() as u64) * 11 / 10
}

impl Simulated {
    fn choose(&self, request: &Request, main: bool) -> Reply {
        let stage = &self.stage;
        if main && let Some(reply) = stage.books(|books| books.script.pop_front()) {
            return reply;
        }
        if !stage.setup.improvises || stage.books(|books| books.calm) {
            return Reply::Say;
        }
        let name = || match request.tools.get(stage.roll(request.tools.len() as u64 + 1) as usize) {
            Some(tool) => tool.name.clone(),
            None if stage.roll(2) == 0 => FRAME_TOOL.to_owned(),
            None => "absent".to_owned(),
        };
        let names: Vec<String> = (0..=stage.roll(3)).map(|_| name()).collect();
        if stage.mischief(10) {
            let failure = FAILURES[stage.roll(FAILURES.len() as u64) as usize];
            return match stage.roll(10) {
                0 => Reply::Hang,
                1 => Reply::Cut(names),
                2..=4 => Reply::Break(names, failure),
                _ => Reply::Fail(failure),
            };
        }
        match stage.roll(10) {
            0 => Reply::Silent,
            1..=4 => Reply::Say,
            _ => Reply::Call(names),
        }
    }

    fn say(&self) -> Vec<StreamEvent> {
        let mut events = Vec::new();
        if self.stage.roll(4) == 0 {
            events.extend([StreamEvent::Reasoning("hm".into()), StreamEvent::ReasoningSealed(json!("seal"))]);
        }
        events.push(StreamEvent::Text("noted".into()));
        events
    }

    fn calls(&self, names: &[String], close_last: bool) -> Vec<StreamEvent> {
        let stage = &self.stage;
        let mut events = if stage.roll(2) == 0 { self.say() } else { Vec::new() };
        for (slot, name) in names.iter().enumerate() {
            let number = stage.count("calls");
            let id = match stage.roll(6) {
                0 => String::new(),
                1 => "same".to_owned(),
                _ => format!("c{number}"),
            };
            let valid = !stage.mischief(2);
            let text = if valid { json!({"n": number}).to_string() } else { format!("[{number}") };
            let closed = close_last || slot + 1 < names.len();
            if valid && closed {
                stage.books(|books| books.runnable.insert(text.clone()));
            }
            events.push(StreamEvent::CallBegan { slot, id, name: name.clone() });
            events.push(StreamEvent::CallArguments { slot, text });
            if closed {
                events.push(StreamEvent::CallClosed { slot, opaque: None });
            }
        }
        events
    }

    /// The output, and then whether it is incomplete or how it fails.
    fn write(&self, reply: &Reply) -> (Vec<StreamEvent>, Result<bool, Failure>) {
        match reply {
            Reply::Say => (self.say(), Ok(false)),
            Reply::Silent => (Vec::new(), Ok(false)),
            Reply::Call(names) => (self.calls(names, true), Ok(false)),
            Reply::Cut(names) => (self.calls(names, false), Ok(true)),
            Reply::Break(names, failure) => (self.calls(names, self.stage.roll(2) == 0), Err(*failure)),
            Reply::Fail(failure) => (Vec::new(), Err(*failure)),
            Reply::Hang => (Vec::new(), Err(Failure::Transient)),
        }
    }
}

/// Whether Core makes a record of it. It drops calls to the frame's name.
fn is_kept(event: &StreamEvent) -> bool {
    match event {
        StreamEvent::CallBegan { name, .. } => name != FRAME_TOOL,
        other => matches!(other, StreamEvent::Text(_)),
    }
}

impl Model for Simulated {
    fn facts(&self) -> ModelFacts {
        self.stage.count("looks at the model");
        ModelFacts {
            maker: Maker { provider: "simulated".into(), model: self.name.into() },
            accepts: vec![PICTURE.into()],
            window: self.known.then_some(self.window + MAX_OUTPUT),
            max_output: Some(MAX_OUTPUT),
            prices: Vec::new().into(),
            billed: false,
            reports_charge: false,
        }
    }

    fn respond(&self, request: &Request) -> ModelStream {
        let (model, request) = (self.clone(), request.clone());
        futures::stream::once(async move { model.receive(&request) }).flatten().boxed()
    }
}

impl Simulated {
    fn receive(&self, request: &Request) -> ModelStream {
        let stage = self.stage.clone();
        let number = stage.count("requests");
        stage.books(|books| books.life.requests += 1);
        if let Err(why) = check_pairing(&request.records) {
            stage.fail(format!("in request {number}, {why}"));
        }
        let (main, size) = (&*request.system != ASIDE, tokens(request));
        let reply = if size > self.window {
            stage.count("overflows");
            Reply::Fail(Failure::Overflow)
        } else {
            self.choose(request, main)
        };
        let asked: Vec<Cursor> =
            request.records.iter().flat_map(|record| &record.events).map(|span| span.cursor).collect();
        stage.note(|| format!("request {number} to {} (main: {main}, {size} tokens, {asked:?}): {reply:?}", self.name));

        let (events, end) = self.write(&reply);
        if main {
            stage.books(|books| {
                books.needs_operator |= end.is_err_and(|failure| failure != Failure::Transient);
                if matches!(end, Err(Failure::Refused | Failure::StaleReasoning)) {
                    books.dealt_with.extend(&asked);
                }
                books.asked = asked;
            });
        } else {
            stage.count("fork requests");
        }
        let leaves_no_record = !events.iter().any(is_kept);
        let mut items: Vec<Result<StreamEvent, ModelError>> = events.into_iter().map(Ok).collect();
        match end {
            Ok(incomplete) => {
                // The request's number stands in an unused meter, and so finds its way into the ledger.
                let meters =
                    Meters { input: Some(size), output: Some(20), cache_write: Some(number), ..Meters::default() };
                items.push(Ok(StreamEvent::Usage(meters)));
                items.push(Ok(StreamEvent::Done(Finish { incomplete, ..Finish::default() })));
            }
            Err(failure) => {
                stage.count("failed requests");
                let retry_after = stage.mischief(5).then(|| Duration::from_secs(stage.roll(300)));
                items.push(Err(ModelError { retry_after, ..ModelError::new(failure, "a simulated failure") }));
            }
        }
        let gap = Duration::from_millis(if matches!(reply, Reply::Hang) { 60_000 } else { 10 + stage.roll(150) });
        let timed = futures::stream::iter(items).then(move |item| {
            let stage = stage.clone();
            async move {
                sleep(gap).await;
                if main && matches!(item, Ok(StreamEvent::Done(_))) {
                    stage.books(|books| {
                        books.needs_operator = false;
                        if leaves_no_record {
                            books.dealt_with.extend(&books.asked);
                        }
                    });
                }
                item
            }
        });
        timed.boxed()
    }
}
