//! Tells the plugins that have the `observe` grant what the bot does, step by step.

use std::sync::Arc;

use futures::future::join_all;

use crate::bot::Core;
use crate::event::Event;
use crate::limits;
use crate::mounts::Mount;
use crate::plugin::TurnReport;
use crate::questions::{Answer, Question};
use crate::record::{Call, Role};

/// Where in the bot's work something happened. A fork's turn and step are 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Step {
    pub session: String,
    pub turn: u64,
    /// From 1, or 0 outside any round.
    pub step: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Observation {
    SessionStarted { model: String, tools: Vec<String>, input: String },
    Message(Role, String),
    BeforeTurn(String),
    AfterTurn(TurnReport),
    BeforeStep,
    AfterStep(String),
    ToolCall(Call),
    Ask(Question),
    Answer { id: String, answer: Answer },
    Submit(String),
}

impl Core {
    fn observers(&self) -> Vec<Arc<Mount>> {
        let mut mounts = self.mounts.lock().visible();
        mounts.retain(|mount| mount.lease.grants().observe);
        mounts
    }

    /// Never waits for an observer.
    pub(crate) fn observe_at(&self, step: Step, observation: Observation) {
        let seen = Arc::new((step, observation));
        self.observers().iter().for_each(|mount| mount.send_observation(seen.clone()));
    }

    pub(crate) fn observe(&self, observation: Observation) {
        let step = self.activity.lock().step.clone();
        self.observe_at(step, observation);
    }

    /// Waits for the observers that have the `prompt` grant, and makes an internal event of each one's text.
    pub(crate) async fn observe_for_text(&self, observation: Observation) -> Vec<Event> {
        let seen = Arc::new((self.activity.lock().step.clone(), observation));
        let text_of = async |mount: Arc<Mount>| {
            if !mount.lease.grants().prompt {
                mount.send_observation(seen.clone());
                return None;
            }
            let text = mount.ask_observer(seen.clone()).await.filter(|text| !text.trim().is_empty())?;
            mount.shrug("a hook's text", limits::fits("it", text.len(), limits::HOOK_TEXT_BYTES))?;
            Some(self.own_event(&mount.lease.id, "hook.prompt", text))
        };
        join_all(self.observers().into_iter().map(text_of)).await.into_iter().flatten().collect()
    }
}
