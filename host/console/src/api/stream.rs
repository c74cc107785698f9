//! A bot's output and changes as they happen.

use std::convert::Infallible;

use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{self, KeepAlive, Sse};
use futures::{StreamExt, stream};
use insula_core::{Output, Update};
use serde::Serialize;
use tokio::sync::broadcast::error::RecvError;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::app::{App, Routes};
use crate::extract::Path;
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

/// Server-sent events, starting with `changed`. A client that falls behind loses pieces, and gets `lagged` and `changed`.
#[utoipa::path(get, path = "/bots/{bot}/stream", responses((status = 200, body = StreamMessage, content_type = "text/event-stream")))]
async fn follow_bot(State(app): State<App>, Path(bot): Path<String>) -> Answer<impl IntoResponse> {
    let sources = (app.runtime.bot(&bot)?.core().subscribe(), app.runtime.changes());
    let messages = stream::unfold(sources, async |(mut updates, mut host)| {
        loop {
            let update =
                tokio::select! { update = updates.recv() => update, Ok(()) = host.changed() => Ok(Update::Changed) };
            let message = match update {
                Ok(Update::Changed) => StreamMessage::Changed,
                Err(RecvError::Lagged(_)) => StreamMessage::Lagged,
                Ok(Update::Output(Output::Text(text) | Output::Refusal(text))) => StreamMessage::Text { text },
                Ok(Update::Output(Output::Reasoning(text))) => StreamMessage::Reasoning { text },
                Ok(Update::Output(Output::RoundEnded | Output::Aborted(_))) => StreamMessage::RoundEnded,
                Ok(Update::Output(Output::CallBegan(call))) => StreamMessage::Call { id: call.id, name: call.name },
                Ok(Update::Output(Output::CallArguments { id, text })) => StreamMessage::Arguments { id, text },
                Ok(Update::ForkOutput(fork, Output::Text(text))) => StreamMessage::ForkText { fork, text },
                Ok(Update::ForkOutput(fork, Output::RoundEnded)) => StreamMessage::ForkRoundEnded { fork },
                Ok(Update::Output(_) | Update::ForkOutput(..)) => continue,
                Err(RecvError::Closed) => return None,
            };
            return Some((message, (updates, host)));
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
