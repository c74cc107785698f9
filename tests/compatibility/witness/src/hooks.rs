//! The optional exports of a World.

use crate::bindings::exports::insula::plugin::{
    chat, console, inbound, inbound_socket, lifecycle, notices, observer, panel, renderer, tap, timer_handler,
};
use crate::bindings::insula::plugin::context::{Message, Role};
use crate::bindings::insula::plugin::types::*;
use crate::bindings::insula::plugin::{events, log, mount, websocket};
use crate::bindings::{Result, Witness};
use crate::home;
use crate::records::{event, pair, text};
use crate::seen::saw;

impl lifecycle::Guest for Witness {
    async fn start() -> Result {
        Ok(saw("lifecycle.start", ()))
    }

    async fn run() -> Result {
        Ok(saw("lifecycle.run", ()))
    }

    async fn settings_changed() -> Result {
        Ok(saw("lifecycle.settings-changed", ()))
    }

    /// Nobody can ask for a report after this, so its line is the check's label.
    async fn stop() -> Result<Vec<lifecycle::OutsideCheck>> {
        log::write(log::Level::Info, "The witness stops.");
        Ok(vec![lifecycle::OutsideCheck {
            label: "lifecycle.stop: ()".into(),
            status: lifecycle::OutsideStatus::Ended,
            detail: "It looked.".into(),
            manual_action: "Nothing.".into(),
        }])
    }
}

impl timer_handler::Guest for Witness {
    async fn due(timer: Timer) -> Result<timer_handler::WakeUp> {
        home::hold_reminder().await;
        saw("timer-handler.due", (&timer.id, &timer.payload));
        Ok(timer_handler::WakeUp { events: vec![event("witness.timer", &timer.payload)], again: None })
    }
}

impl renderer::Guest for Witness {
    async fn render(key: String, payload: String) -> Result<Option<NewEvent>> {
        saw("renderer.render", (key, payload));
        Ok(Some(event("witness.rendered", "Rendered late.")))
    }

    async fn project(projector: String, queued: Vec<renderer::QueuedCandidate>) -> Result<Vec<renderer::Projection>> {
        saw("renderer.project", (projector, &queued[0].value, &queued[0].sources[0].text));
        Ok(vec![renderer::Projection { candidates: vec![0], event: event("witness.projected", "Projected.") }])
    }
}

impl notices::Guest for Witness {
    async fn notify(notice: notices::Notice) -> Result {
        Ok(match notice {
            notices::Notice::TurnEnded(turn) => saw("notices.notify", turn.outcome),
            notices::Notice::Delivered(cursors) => saw("notices.notify", !cursors.is_empty()),
            other => saw("notices.notify", other),
        })
    }
}

impl tap::Guest for Witness {
    async fn receive(steps: Vec<tap::Output>) -> Result {
        Ok(steps.into_iter().for_each(|step| match step {
            tap::Output::CallBegan(call) | tap::Output::CallClosed(call) => {
                saw("tap.receive", (call.name, call.arguments))
            }
            tap::Output::CallArguments(piece) => saw("tap.receive", piece.text),
            other => saw("tap.receive", other),
        }))
    }
}

impl observer::Guest for Witness {
    async fn observe(_: observer::Place, observation: observer::Observation) -> Result {
        use observer::Observation::*;
        Ok(match observation {
            BeforeTurn(input) => saw("observer.observe", ("before-turn", !input.is_empty())),
            AfterTurn(turn) => saw("observer.observe", turn.outcome),
            ToolCall(call) => saw("observer.observe", ("tool-call", call.name)),
            Ask(asked) => saw("observer.observe", asked.question.text),
            Answer(answered) => saw("observer.observe", answered.answer),
            other => saw("observer.observe", other),
        })
    }

    async fn session_started(place: observer::Place, facts: observer::SessionFacts) -> Result<Option<String>> {
        saw("observer.session-started", (place.session, facts.model));
        Ok(Some("Added at the start.".into()))
    }

    async fn message_added(_: observer::Place, message: Message) -> Result<Option<String>> {
        saw("observer.message-added", message.role);
        Ok((message.role == Role::User).then(|| "Added to a message.".into()))
    }
}

impl chat::Guest for Witness {
    async fn receive(line: String, attachments: Vec<NewAttachment>) -> Result<Cursor> {
        saw("chat.receive", (&line, attachments.len(), mount::tool_prefix()));
        let event = NewEvent { attachments, trigger: Some(Trigger::Flush), ..event("witness.chat", &line) };
        Ok(events::push(vec![event], Vec::new()).await?[0].cursor)
    }
}

impl inbound::Guest for Witness {
    async fn handle(request: inbound::Request) -> Result<inbound::Response> {
        saw("inbound.handle", (request.method, request.path, request.query, text(&request.body)));
        Ok(inbound::Response { status: 201, headers: vec![pair("content-type", "text/x-witness")], body: request.body })
    }
}

async fn echo_once(socket: websocket::Socket) -> Result {
    match socket.receive().await? {
        websocket::Incoming::Frame(frame) => socket.send(frame, Vec::new()).await,
        websocket::Incoming::Closed(_) => Ok(()),
    }
}

impl inbound_socket::Guest for Witness {
    async fn serve(request: inbound::Request, socket: websocket::Socket) -> Result {
        saw("inbound-socket.serve", request.path);
        echo_once(socket).await
    }
}

impl console::Guest for Witness {
    async fn page(language: String) -> Result<console::PageContent> {
        saw("console.page", language);
        let [label, key, note] = ["Label", "key", "A note."].map(|text| move || String::from(text));
        let schema = Some(String::from(r#"{"type":"object"}"#));
        Ok(console::PageContent {
            label: Some("Witness".into()),
            lamps: vec![console::Lamp { label: label(), state: console::LampState::Online, hint: Some(note()) }],
            badges: vec![console::Badge { label: label(), value: "7".into(), tone: console::Tone::On }],
            links: vec![console::Link { label: label(), url: "https://example.com/".into() }],
            storage: vec![console::Storage {
                key: key(),
                label: label(),
                size: "1 B".into(),
                note: note(),
                dangerous: true,
            }],
            actions: vec![console::Action {
                key: key(),
                label: label(),
                description: note(),
                parameters: schema.clone(),
                dangerous: false,
            }],
            panels: vec![console::PanelInfo { id: key(), title: label(), description: note() }],
            settings_schema: schema,
        })
    }

    async fn clear(key: String, language: String) -> Result<String> {
        saw("console.clear", (key, language));
        Ok("Cleared.".into())
    }

    async fn act(key: String, arguments: String, language: String) -> Result<String> {
        saw("console.act", (key, arguments, language));
        Ok("Acted.".into())
    }
}

impl panel::Guest for Witness {
    async fn asset(panel: String, path: String, language: String) -> Result<Blob> {
        saw("panel.asset", (panel, path, language));
        Ok(Blob { mime: "text/html".into(), bytes: "<p>A panel.</p>".into() })
    }

    async fn invoke(panel: String, method: String, arguments: String, language: String) -> Result<Blob> {
        saw("panel.invoke", (panel, method, &arguments, language));
        Ok(Blob { mime: "application/json".into(), bytes: arguments.into() })
    }

    async fn serve(panel: String, socket: websocket::Socket) -> Result {
        saw("panel.serve", panel);
        echo_once(socket).await
    }
}
