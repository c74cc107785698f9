//! One plugin that plays the Persona and the Worlds, and whose every export may be slow, fail or never answer.

use std::future::pending;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use insula_core::{
    CallHandle, ConversationId, Cursor, Delivery, Description, DrainFilter, Error, Event, ForkSpec, Grants,
    HandoffRequest, Host, Moment, MountSpec, NewEvent, Notice, Output, OutsideCheck, PERSONA, Persona, Plugin,
    Projection, Prompt, QueuedCandidate, Record, Result, Role, Segment, SessionSpec, Tail, TapMode, Thought, Timer,
    Tool, ToolCall, ToolOutput, WORLD_PROMPT, WakeUp,
};
use serde_json::json;
use tokio::time::sleep;

use super::model::ASIDE;
use super::scenario::{Sort, WORLDS, Who};
use super::stage::Stage;

const MAIN: &str = "main";

pub struct Actor {
    stage: Arc<Stage>,
    who: Who,
    host: OnceLock<Host>,
}

pub fn aside(tools: Option<Vec<String>>) -> ForkSpec {
    let context = vec![Record::message(Role::System, ASIDE), Record::message(Role::User, "consider")];
    ForkSpec { session: ASIDE.into(), context, tools, stop_test: true, nudge: true, ..ForkSpec::default() }
}

fn tools() -> Vec<Tool> {
    let tool = |name: &str| Tool::new(name, "", json!({"type": "object"}));
    vec![
        Tool { interruptible: true, ..tool("look") },
        tool("take"),
        tool("peek"),
        tool("think"),
        Tool { barrier: true, ..tool("send") },
        Tool { ends_turn: true, ..tool("done") },
    ]
}

impl Actor {
    pub fn new(stage: &Arc<Stage>, who: Who) -> Arc<Self> {
        Arc::new(Self { stage: stage.clone(), who, host: OnceLock::new() })
    }

    pub fn spec(&self) -> MountSpec {
        let tool_deadline = Duration::from_secs(20);
        if self.who == PERSONA {
            return MountSpec { tool_deadline, ..MountSpec::persona("actor") };
        }
        let grants =
            Grants { operator: true, history: true, observe: true, prompt: true, cognition: true, keeps_rooms: false };
        MountSpec {
            tool_prefix: format!("{}_", self.who),
            grants,
            tool_deadline,
            ..MountSpec::world(self.who, "actor")
        }
    }

    pub fn host(&self) -> Result<Host> {
        self.host.get().cloned().ok_or_else(|| Error::unavailable("it has not started"))
    }

    async fn misbehave(&self, export: &str) -> Result<()> {
        let stage = &self.stage;
        stage.count("calls into plugins");
        if !stage.mischief(3) {
            return Ok(());
        }
        let roll = stage.roll(8);
        let how = ["hangs", "traps", "fails"].get(roll as usize).copied().unwrap_or("is slow");
        stage.note(|| format!("{} {how} in {export}", self.who));
        match roll {
            0 => pending().await,
            1 => Err(Error::crashed("it trapped")),
            2 => Err(Error::failed("it failed")),
            _ => {
                sleep(Duration::from_millis(stage.roll(2000))).await;
                Ok(())
            }
        }
    }

    fn enter_run(&self, call: &ToolCall) {
        let (stage, arguments) = (&self.stage, &call.arguments);
        stage.count("tool runs");
        stage.note(|| format!("{} runs {} {arguments} in {}", self.who, call.name, call.session));
        if stage.books(|books| books.ran.insert(arguments.clone(), &*call.session == MAIN)).is_some() {
            stage.fail(format!("the call {arguments} ran twice"));
        }
        if !stage.books(|books| books.runnable.contains(arguments)) {
            stage.fail(format!("the call {arguments} ran, though the model never completed it"));
        }
    }
}

#[async_trait]
impl Plugin for Actor {
    async fn start(&self, host: Host) -> Result<()> {
        self.host.get_or_init(|| host);
        self.misbehave("start").await
    }

    async fn describe(&self) -> Result<Description> {
        self.misbehave("describe").await?;
        if self.who == PERSONA {
            return Ok(Description::default());
        }
        let acting = self.who == WORLDS[0] && self.stage.setup.acting_tap;
        let tap = if acting { TapMode::Acting { text: true, refusal: true, calls: false } } else { TapMode::Watching };
        let prompt =
            Prompt { key: WORLD_PROMPT.into(), template: format!("This is {}.", self.who), ..Prompt::default() };
        Ok(Description { tools: tools(), prompts: vec![prompt], variables: Some(Vec::new()), tap })
    }

    async fn call(&self, call: ToolCall) -> Result<ToolOutput> {
        self.enter_run(&call);
        let (stage, host, within) = (&self.stage, self.host()?, Some(call.handle.id()));
        let mut output = ToolOutput::text("ok");
        let mut drained: Vec<Cursor> = Vec::new();
        match call.name.as_str() {
            "take" | "peek" => {
                let events = host.drain(DrainFilter::default(), within).await?;
                drained.extend(events.iter().map(|event| event.cursor));
                stage.note(|| format!("{} leases {drained:?}", self.who));
            }
            "think" => {
                let own = ["look".to_owned(), "take".to_owned(), "peek".to_owned()];
                output.text = host.think("consider", &own, None, within).await?;
            }
            "send" if stage.mischief(15) => stage.push(self.who, &host, &[Sort::Plain], None, false).await,
            "look" if stage.mischief(20) => output.text = "a long result ".repeat(200),
            _ => {}
        }
        sleep(Duration::from_millis(if stage.mischief(10) { 3000 } else { 50 })).await;
        if stage.mischief(2) {
            call.handle.ended().await;
        }
        self.misbehave("a tool").await?;
        if call.name == "peek" && !drained.is_empty() {
            stage.count("handed back");
            output.hand_back = drained;
        } else {
            stage.books(|books| books.consumed.extend(drained));
        }
        Ok(output)
    }

    async fn stop(&self) -> Result<Vec<OutsideCheck>> {
        self.misbehave("stop").await.map(|()| Vec::new())
    }

    async fn timer_due(&self, timer: Timer, _call: CallHandle) -> Result<WakeUp> {
        let number: usize = timer.id.parse().expect("a timer's id is its number");
        self.stage.books(|books| books.timers[number].called = true);
        self.stage.note(|| format!("{} hears timer {number}", self.who));
        self.misbehave("a timer").await?;
        Ok(WakeUp { events: vec![self.stage.event(self.who, Sort::Wake(number), None)], again: None })
    }

    async fn render(&self, _key: String, _payload: String, _call: CallHandle) -> Result<Option<NewEvent>> {
        self.misbehave("render").await?;
        Ok((!self.stage.mischief(10)).then(|| self.stage.event(self.who, Sort::Plain, None)))
    }

    async fn project(
        &self,
        _projector: String,
        candidates: Vec<QueuedCandidate>,
        _call: CallHandle,
    ) -> Result<Vec<Projection>> {
        self.misbehave("project").await?;
        let stage = &self.stage;
        let projection =
            |candidates: Vec<usize>| Projection { candidates, event: stage.event(self.who, Sort::Plain, None) };
        if stage.mischief(5) {
            let sources = candidates.iter().flat_map(|candidate| &candidate.sources).map(|event| event.cursor);
            stage.books(|books| books.declined.extend(sources));
            return Ok(vec![projection(vec![candidates.len()])]);
        }
        // The second claims a candidate that the first already has.
        Ok(vec![projection((0..candidates.len()).collect()), projection(vec![0])])
    }

    async fn notify(&self, notice: Notice) -> Result<()> {
        let (cursors, state) = match notice {
            Notice::Delivered(cursors) => (cursors, Delivery::Delivered),
            Notice::Discarded(cursors) => (cursors, Delivery::Discarded),
            Notice::TurnEnded(_) | Notice::HandoffEnded => return self.misbehave("notify").await,
        };
        self.stage.books(|books| books.promised.extend(cursors.into_iter().map(|cursor| (cursor, state))));
        self.misbehave("notify").await
    }

    async fn tap(&self, steps: Vec<Output>) -> Result<()> {
        if steps.contains(&Output::RoundEnded) { self.misbehave("its tap").await } else { Ok(()) }
    }
}

#[async_trait]
impl Persona for Actor {
    async fn for_guest(&self, _conversation: &ConversationId) -> Result<Arc<dyn Persona>> {
        unreachable!("nothing here routes to a guest")
    }

    async fn sessions(&self) -> Result<Vec<SessionSpec>> {
        self.misbehave("sessions").await?;
        let setup = &self.stage.setup;
        let main = SessionSpec {
            id: MAIN.into(),
            main: true,
            hard_rounds: setup.hard_rounds,
            hint: Some("wrap up".into()),
            user_delivery: setup.user_delivery,
            text_is_reply: setup.text_is_reply,
            ..SessionSpec::default()
        };
        Ok(vec![main, SessionSpec { id: ASIDE.into(), hard_rounds: Some(2), ..SessionSpec::default() }])
    }

    async fn prefix(&self, worlds: Vec<(String, String)>) -> Result<Vec<Segment>> {
        self.misbehave("prefix").await?;
        Ok(worlds.into_iter().map(|(title, text)| Segment { title, text, prompt: None }).collect())
    }

    async fn on_moment(&self, moment: Moment) -> Result<()> {
        self.misbehave("a moment").await?;
        let host = self.host()?;
        match moment {
            Moment::GateKeyword(id) => host.clear_gate(&id, true).await.map(drop),
            Moment::BatchEnded if self.stage.mischief(3) => host.request_handoff().map(drop),
            _ => Ok(()),
        }
    }

    async fn on_delivery(&self, _events: &[Event]) -> Result<Vec<NewEvent>> {
        self.misbehave("on-delivery").await?;
        Ok(match self.stage.roll(8) {
            0 => vec![self.stage.event(PERSONA, Sort::Fleeting, None)],
            1 => vec![self.stage.event(PERSONA, Sort::Ephemeral, None)],
            _ => Vec::new(),
        })
    }

    async fn session_head(&self) -> Result<Vec<Record>> {
        self.misbehave("the session head").await?;
        Ok(if self.stage.mischief(2) { vec![Record::call("head", "recall", "{}")] } else { Vec::new() })
    }

    /// Its tail begins anywhere, also between a call and its result.
    async fn on_handoff(&self, request: HandoffRequest) -> Result<Option<Tail>> {
        self.misbehave("on-handoff").await?;
        if !self.stage.setup.own_tail {
            return Ok(None);
        }
        let host = self.host()?;
        let summary = host.complete(ASIDE.into(), aside(None).context, Some(request.handle.id())).await?;
        let skipped = self.stage.roll(request.snapshot.len() as u64 + 1) as usize;
        let mut records = vec![Record::message(Role::User, summary)];
        records.extend(request.snapshot.into_iter().skip(skipped).map(Arc::unwrap_or_clone));
        Ok(Some(Tail { records, trim: self.stage.roll(2) == 0 }))
    }

    async fn should_stop(&self, _fork: String) -> Result<bool> {
        self.misbehave("a stop test").await?;
        Ok(self.stage.mischief(10))
    }

    async fn nudge(&self, _fork: String, _last_text: String) -> Result<Option<String>> {
        self.misbehave("a nudge").await?;
        Ok(self.stage.mischief(10).then(|| "go on".to_owned()))
    }

    async fn think(&self, task: Thought) -> Result<String> {
        self.misbehave("think").await?;
        let (host, within) = (self.host()?, Some(task.handle.id()));
        host.fork(aside(Some(task.tools.clone())), within).await
    }
}
