//! Core's observations, as calls to the `observer` export.

use insula_core::{Answer, Observation, Question, Result, Step};

use crate::bindings::guest::observer;
use crate::bindings::host::{ask, context};
use crate::instance::call;
use crate::mount::Mount;

impl From<Answer> for ask::Answer {
    fn from(answer: Answer) -> Self {
        match answer {
            Answer::Answered(text) => Self::Answered(text),
            Answer::Skipped => Self::Skipped,
            Answer::Unanswered => Self::Unanswered,
        }
    }
}

/// Returns the text that the plugin would add to the prompt.
pub(crate) async fn hand_over(mount: &Mount, step: Step, observation: Observation) -> Result<Option<String>> {
    let place = observer::Place { session: step.session, turn: step.turn, step: step.step };
    let observation = match observation {
        Observation::SessionStarted { model, tools, input } => {
            let facts = observer::SessionFacts { model, tools, input };
            return Ok(call!(mount, observer.call_session_started(place, facts)).await?.flatten());
        }
        Observation::Message(role, text) => {
            let message = context::Message { role: role.into(), text };
            return Ok(call!(mount, observer.call_message_added(place, message)).await?.flatten());
        }
        Observation::BeforeTurn(input) => observer::Observation::BeforeTurn(input),
        Observation::AfterTurn(turn) => observer::Observation::AfterTurn(turn.into()),
        Observation::BeforeStep => observer::Observation::BeforeStep,
        Observation::AfterStep(text) => observer::Observation::AfterStep(text),
        Observation::ToolCall(call) => observer::Observation::ToolCall(call.into()),
        Observation::Ask(Question { id, text, options, asked, expires, .. }) => {
            let question = ask::Question { text, options, timeout_ms: Some(expires.abs_diff(asked)) };
            observer::Observation::Ask(observer::Asked { id, question })
        }
        Observation::Answer { id, answer } => {
            observer::Observation::Answer(observer::Answered { id, answer: answer.into() })
        }
        Observation::Submit(text) => observer::Observation::Submit(text),
    };
    call!(mount, observer.call_observe(place, observation)).await.map(|_| None)
}
