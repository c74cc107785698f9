//! A model that follows a script and keeps every request.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use futures::StreamExt;
use insula_core::*;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::pass;

enum Step {
    Emit(StreamEvent),
    Wait(f64),
    Fail(ModelError),
    Hang,
}

/// One response. Unless a step ends it sooner, it finishes after its last step.
#[derive(Default)]
pub struct Reply(VecDeque<Step>);

pub fn reply() -> Reply {
    Reply::default()
}

pub fn says(text: &str) -> Reply {
    reply().says(text)
}

pub fn calls(name: &str) -> Reply {
    reply().calls(name)
}

pub fn fails(status: u16) -> Reply {
    let failure = match status {
        ModelError::NOT_CONNECTED | 408 | 429 | 500.. => Failure::Transient,
        401 => Failure::Account,
        413 => Failure::Overflow,
        _ => Failure::Refused,
    };
    reply().fails(ModelError { status: Some(status), ..ModelError::new(failure, format!("status {status}")) })
}

/// Meters with no cached input.
pub fn meters(input: u64, output: u64) -> Meters {
    let input = Some(input);
    Meters { input, cached_input: Some(0), uncached_input: input, output: Some(output), ..Meters::default() }
}

impl Reply {
    fn then(mut self, step: Step) -> Self {
        self.0.push_back(step);
        self
    }

    pub fn emits(self, event: StreamEvent) -> Self {
        self.then(Step::Emit(event))
    }

    pub fn says(self, text: &str) -> Self {
        self.emits(StreamEvent::Text(text.into()))
    }

    pub fn thinks(self, text: &str) -> Self {
        self.emits(StreamEvent::Reasoning(text.into()))
    }

    /// Reasoning that is bound to the history before it.
    pub fn thinks_sealed(self, text: &str) -> Self {
        self.thinks(text).emits(StreamEvent::ReasoningSealed("signature".into()))
    }

    pub fn calls(self, name: &str) -> Self {
        self.calls_with(name, "{}")
    }

    pub fn sends(self, chat: &str, text: &str) -> Self {
        self.calls_with("send", &serde_json::json!({ "to": chat, "text": text }).to_string())
    }

    pub fn calls_with(self, name: &str, arguments: &str) -> Self {
        let slot = self.0.len();
        self.begins_call(name, arguments).emits(StreamEvent::CallClosed { slot, opaque: None })
    }

    /// Ids repeat from one response to the next, as they do on some servers.
    pub fn begins_call(self, name: &str, arguments: &str) -> Self {
        let slot = self.0.len();
        self.emits(StreamEvent::CallBegan { slot, id: format!("id{slot}"), name: name.into() })
            .emits(StreamEvent::CallArguments { slot, text: arguments.into() })
    }

    pub fn uses(self, meters: Meters) -> Self {
        self.emits(StreamEvent::Usage(meters))
    }

    pub fn waits(self, seconds: f64) -> Self {
        self.then(Step::Wait(seconds))
    }

    pub fn hangs(self) -> Self {
        self.then(Step::Hang)
    }

    pub fn fails(self, failure: ModelError) -> Self {
        self.then(Step::Fail(failure))
    }

    /// The connection drops in mid-stream.
    pub fn breaks(self) -> Self {
        self.fails(ModelError::new(Failure::Transient, "the connection was reset"))
    }

    pub fn runs_out_of_tokens(self) -> Self {
        self.emits(StreamEvent::Done(Finish { incomplete: true, ..Finish::default() }))
    }

    /// The provider's filter ends the response.
    pub fn declines(self) -> Self {
        self.emits(StreamEvent::Done(Finish { declined: Some("content_filter".into()), ..Finish::default() }))
    }

    fn stream(self) -> ModelStream {
        let steps = self.emits(StreamEvent::Done(Finish::default())).0;
        let stream = futures::stream::unfold(steps, |mut steps: VecDeque<Step>| async move {
            loop {
                match steps.pop_front() {
                    None => return None,
                    Some(Step::Emit(event)) => return Some((Ok(event), steps)),
                    Some(Step::Fail(failure)) => return Some((Err(failure), VecDeque::new())),
                    Some(Step::Wait(seconds)) => pass(seconds).await,
                    Some(Step::Hang) => std::future::pending::<()>().await,
                }
            }
        });
        stream.boxed()
    }
}

/// A request as the model got it.
#[derive(Clone)]
pub struct Asked {
    pub request: Request,
    /// Seconds since the model was made, cut to a tenth.
    pub at: f64,
}

impl Asked {
    /// One line a record. A frame's call and result make one line.
    pub fn story(&self) -> Vec<String> {
        let records = &self.request.records;
        let frames: Vec<&str> =
            records.iter().filter(|r| r.is_frame_call()).filter_map(|r| r.as_call()).map(|c| c.id.as_str()).collect();
        let lines = records.iter().filter(|record| !record.is_frame_call()).map(|record| match &record.item {
            Item::Message { role: Role::System, text } => format!("system: {text}"),
            Item::Message { role: Role::User, text } => format!("user: {text}"),
            Item::Message { role: Role::Assistant, text } => format!("model: {text}"),
            Item::Reasoning { text, .. } => format!("thought: {text}"),
            Item::Call(call) => format!("call: {}", call.name),
            Item::Result { call_id, text, .. } if frames.contains(&call_id.as_str()) => format!("frame: {text}"),
            Item::Result { text, failed: true, .. } => format!("failed: {text}"),
            Item::Result { text, .. } => format!("result: {text}"),
        });
        lines.collect()
    }

    /// The lines of the story that are tools' results.
    pub fn results(&self) -> Vec<String> {
        self.story().into_iter().filter(|line| line.starts_with("result: ") || line.starts_with("failed: ")).collect()
    }

    pub fn last_line(&self) -> String {
        self.story().pop().unwrap()
    }

    /// How often the records hold the text.
    pub fn mentions(&self, text: &str) -> usize {
        self.request.records.iter().map(|record| record.text().matches(text).count()).sum()
    }

    pub fn tools(&self) -> Vec<String> {
        self.request.tools.iter().map(|tool| tool.name.clone()).collect()
    }

    pub fn tokens(&self) -> u64 {
        let records: u64 = self.request.records.iter().map(|record| 8 + estimate_text(record.text())).sum();
        8 + estimate_text(&self.request.system) + records + self.request.tools.iter().map(estimate_tool).sum::<u64>()
    }

    /// Whether a provider's cache of the earlier request would serve for all of it.
    pub fn continues(&self, earlier: &Asked) -> bool {
        let items = |asked: &Asked| asked.request.records.iter().map(|r| r.item.clone()).collect::<Vec<Item>>();
        self.request.system == earlier.request.system
            && self.request.tools == earlier.request.tools
            && items(self).starts_with(&items(earlier))
    }

    /// Fails as a provider would on a call without its result, a result without its call, or a repeated id.
    fn check_pairing(&self) {
        let mut ids = HashSet::new();
        let mut open: Vec<&str> = Vec::new();
        let mut answering = false;
        for record in &self.request.records {
            if let Some(id) = record.answers() {
                assert!(open.contains(&id), "a result has no call: {:#?}", self.story());
                open.retain(|other| *other != id);
                answering = !open.is_empty();
                continue;
            }
            let too_soon = answering || (record.has_role(Role::User) && !open.is_empty());
            assert!(!too_soon, "a call is parted from its result: {:#?}", self.story());
            if let Some(call) = record.as_call() {
                assert!(ids.insert(call.id.as_str()), "the call id {} repeats", call.id);
                open.push(call.id.as_str());
            }
        }
        assert!(open.is_empty(), "a call has no result: {:#?}", self.story());
    }
}

type Policy = Arc<dyn Fn(&Asked) -> Reply + Send + Sync>;

pub struct ScriptedModel {
    pub facts: Mutex<ModelFacts>,
    script: Arc<Mutex<VecDeque<Reply>>>,
    policy: Arc<Mutex<Option<Policy>>>,
    asked: Arc<Mutex<Vec<Asked>>>,
    made: Instant,
}

impl ScriptedModel {
    pub fn named(name: &str) -> Arc<Self> {
        let facts = ModelFacts {
            maker: Maker { provider: format!("{name}-provider"), model: name.into() },
            accepts: Vec::new(),
            window: None,
            max_output: Some(100),
            prices: Vec::<Price>::new().into(),
            billed: false,
            reports_charge: false,
        };
        Arc::new(Self {
            facts: Mutex::new(facts),
            script: Arc::default(),
            policy: Arc::default(),
            asked: Arc::default(),
            made: Instant::now(),
        })
    }

    /// The next responses, in order.
    pub fn will(&self, replies: impl IntoIterator<Item = Reply>) {
        self.script.lock().extend(replies);
    }

    /// How to respond once the script has run out. Without this the model says "ok".
    pub fn otherwise(&self, policy: impl Fn(&Asked) -> Reply + Send + Sync + 'static) {
        let policy: Policy = Arc::new(policy);
        *self.policy.lock() = Some(policy);
    }

    /// Sets the window so that a request may hold this many tokens.
    pub fn holds(&self, tokens: u64) {
        let mut facts = self.facts.lock();
        let output = facts.max_output.unwrap_or(0);
        facts.window = Some(tokens + output);
    }

    /// Every request so far, each checked for its pairing.
    pub fn requests(&self) -> Vec<Asked> {
        let asked = self.asked.lock().clone();
        asked.iter().for_each(Asked::check_pairing);
        asked
    }

    pub fn request(&self, index: usize) -> Asked {
        self.requests().remove(index)
    }

    pub fn last(&self) -> Asked {
        self.requests().pop().expect("the model was never asked")
    }

    pub fn count(&self) -> usize {
        self.asked.lock().len()
    }

    pub fn times(&self) -> Vec<f64> {
        self.requests().iter().map(|asked| asked.at).collect()
    }

    /// For each request that brought new events, their texts without labels, joined by commas.
    pub fn batches(&self) -> Vec<String> {
        let mut known = HashSet::new();
        let mut batches = Vec::new();
        for asked in self.requests() {
            let mut texts = Vec::new();
            for record in &asked.request.records {
                for span in record.events.iter().filter(|span| known.insert(span.cursor)) {
                    let line = &record.text()[span.start..span.start + span.len];
                    texts.push(line.split_once("] ").map_or(line, |(_, text)| text).to_owned());
                }
            }
            if !texts.is_empty() {
                batches.push(texts.join(", "));
            }
        }
        batches
    }
}

impl Model for ScriptedModel {
    fn facts(&self) -> ModelFacts {
        self.facts.lock().clone()
    }

    fn respond(&self, request: &Request) -> ModelStream {
        let (request, made) = (request.clone(), self.made);
        let (script, policy, all_asked) = (self.script.clone(), self.policy.clone(), self.asked.clone());
        let sent = async move {
            let asked = Asked { request, at: (made.elapsed().as_millis() / 100) as f64 / 10.0 };
            all_asked.lock().push(asked.clone());
            let scripted = script.lock().pop_front();
            let policy = policy.lock().clone();
            scripted.or_else(|| policy.map(|policy| policy(&asked))).unwrap_or_else(|| says("ok")).stream()
        };
        futures::stream::once(sent).flatten().boxed()
    }
}
