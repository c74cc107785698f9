//! A bot's output and changes as they happen.

use std::convert::Infallible;

use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{self, KeepAlive, Sse};
use futures::{StreamExt, stream};
use insula_core::{ConversationId, Output, Update};
use serde::Serialize;
use tokio::sync::broadcast::error::RecvError;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::scope::{MainByDefault, Scope};
use crate::app::{App, Routes};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(follow_bot))
}

#[derive(PartialEq, Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "kebab-case")]
enum StreamMessage {
    /// Something is different: ask again for what you show.
    Changed,
    Text {
        text: String,
    },
    Reasoning {
        text: String,
    },
    /// The model begins a call.
    Call {
        id: String,
        name: String,
    },
    /// More of a call's arguments.
    Arguments {
        id: String,
        text: String,
    },
    RoundEnded,
    /// More of a fork's text.
    ForkText {
        fork: u64,
        text: String,
    },
    /// A fork's response is over.
    ForkRoundEnded {
        fork: u64,
    },
    /// Pieces were lost, so the response under way has a gap.
    Lagged,
}

impl StreamMessage {
    fn of_output(output: Output) -> Option<Self> {
        Some(match output {
            Output::Text(text) | Output::Refusal(text) => Self::Text { text },
            Output::Reasoning(text) => Self::Reasoning { text },
            Output::RoundEnded | Output::Aborted(_) => Self::RoundEnded,
            Output::CallBegan(call) => Self::Call { id: call.id, name: call.name },
            Output::CallArguments { id, text } => Self::Arguments { id, text },
            _ => return None,
        })
    }

    /// None for the output of any other conversation than `followed`.
    fn of(update: Update, followed: &ConversationId) -> Option<Self> {
        match update {
            Update::Changed => Some(Self::Changed),
            Update::Output(output) if followed.is_main() => Self::of_output(output),
            Update::GuestOutput(id, output) if id == *followed => Self::of_output(output),
            Update::ForkOutput(id, fork, output) if id == *followed => match output {
                Output::Text(text) => Some(Self::ForkText { fork, text }),
                Output::RoundEnded => Some(Self::ForkRoundEnded { fork }),
                _ => None,
            },
            Update::Output(_) | Update::GuestOutput(..) | Update::ForkOutput(..) => None,
        }
    }
}

/// Server-sent events, starting with `changed`. A client that falls behind loses pieces, and gets `lagged` and `changed`.
///
/// The output is that of one conversation and its forks, and `changed` is about the whole bot. While it is followed,
/// the bot stays awake, but no guest's conversation does.
#[utoipa::path(get, path = "/bots/{bot}/stream", params(MainByDefault), responses((status = 200, body = StreamMessage, content_type = "text/event-stream")))]
async fn follow_bot(State(app): State<App>, scope: Scope) -> Answer<impl IntoResponse> {
    let sources = (scope.bot.core().subscribe(), app.runtime.changes(), scope.id(), scope.bot.into_hold());
    let messages = stream::unfold(sources, async |(mut updates, mut host, followed, awake)| {
        loop {
            let update =
                tokio::select! { update = updates.recv() => update, Ok(()) = host.changed() => Ok(Update::Changed) };
            let message = match update {
                Ok(update) => StreamMessage::of(update, &followed),
                Err(RecvError::Lagged(_)) => Some(StreamMessage::Lagged),
                Err(RecvError::Closed) => return None,
            };
            if let Some(message) = message {
                return Some((message, (updates, host, followed, awake)));
            }
        }
    });
    let messages = stream::iter([StreamMessage::Changed]).chain(messages).ready_chunks(256).flat_map(|mut ready| {
        if ready.contains(&StreamMessage::Lagged) {
            ready.push(StreamMessage::Changed);
        }
        ready.dedup_by(|next, last| *next == StreamMessage::Changed && next == last);
        stream::iter(ready)
    });
    let events =
        messages.map(|message| Ok::<_, Infallible>(sse::Event::default().json_data(message).unwrap_or_default()));
    let events = Sse::new(events.take_until(app.closing.cancelled_owned())).keep_alive(KeepAlive::default());
    // nginx would otherwise hold events back until its buffer is full.
    Ok(([("x-accel-buffering", "no")], events))
}
