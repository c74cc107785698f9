//! Connects the generated exports to the traits.

use std::marker::PhantomData;

use crate::bindings::common::exports::insula::plugin::{
    chat, console, inbound, inbound_socket, lifecycle, notices, observer, panel, plugin, renderer, tap, timer_handler,
};
use crate::bindings::persona::exports::insula::plugin::{fork_hooks, persona, persona_hooks, thinker};
use crate::context::Entry;
use crate::*;

pub struct Exports<P>(PhantomData<P>);

pub const fn manifest_bytes<const LENGTH: usize>(text: &str) -> [u8; LENGTH] {
    let mut bytes = [0; LENGTH];
    bytes.copy_from_slice(text.as_bytes());
    bytes
}

impl<P: Exported> plugin::Guest for Exports<P> {
    async fn describe() -> Result<plugin::Description> {
        let plugin = P::get();
        let variables = plugin.variables().await;
        let tools = plugin.tools().into_iter().map(Tool::declare).collect();
        Ok(plugin::Description { tools, prompts: plugin.prompts(), variables, tap: plugin.tap_mode() })
    }

    async fn call(call: ToolCall) -> Result<ToolResult> {
        crate::plugin::call_tool(P::get(), call).await
    }
}

/// Each export calls the trait method after `=>` with its own arguments.
macro_rules! forward {
    ($($interface:ident for $bound:ident { $($export:ident($($argument:ident: $type:ty),*) -> $answer:ty => $method:ident;)* })*) => {$(
        impl<P: Exported + $bound> $interface::Guest for Exports<P> {$(
            async fn $export($($argument: $type),*) -> Result<$answer> {
                P::get().$method($($argument),*).await
            }
        )*}
    )*};
}

forward! {
    lifecycle for Plugin {
        start() -> () => start;
        run() -> () => run;
        settings_changed() -> () => settings_changed;
        stop() -> Vec<OutsideCheck> => stop;
    }
    timer_handler for Plugin { due(timer: Timer) -> WakeUp => timer_due; }
    renderer for Plugin {
        render(key: String, payload: String) -> Option<NewEvent> => render;
        project(projector: String, candidates: Vec<QueuedCandidate>) -> Vec<Projection> => project;
    }
    notices for Plugin { notify(notice: Notice) -> () => notify; }
    tap for Plugin { receive(steps: Vec<Output>) -> () => tap; }
    observer for Plugin {
        observe(place: Place, observation: Observation) -> () => observe;
        session_started(place: Place, facts: SessionFacts) -> Option<String> => session_started;
        message_added(place: Place, message: context::Message) -> Option<String> => message_added;
    }
    panel for Plugin {
        asset(panel: String, path: String, language: String) -> Blob => panel_asset;
        invoke(panel: String, method: String, arguments: String, language: String) -> Blob => panel_invoke;
        serve(panel: String, socket: websocket::Socket) -> () => panel_stream;
    }
    chat for Plugin { receive(text: String, attachments: Vec<NewAttachment>) -> Cursor => chat; }
    inbound for Plugin { handle(request: Request) -> Response => inbound; }
    inbound_socket for Plugin { serve(request: Request, socket: websocket::Socket) -> () => serve_socket; }
    console for Plugin {
        page(language: String) -> PageContent => page;
        clear(key: String, language: String) -> String => clear;
        act(key: String, arguments: String, language: String) -> String => act;
    }
    persona for Persona {
        sessions() -> Vec<Session> => sessions;
        prefix(worlds: Vec<WorldPrompt>) -> Vec<Segment> => prefix;
    }
    persona_hooks for Persona {
        on_moment(moment: Moment) -> () => on_moment;
        on_delivery(events: Vec<Event>) -> Vec<NewEvent> => on_delivery;
        session_head() -> Vec<Entry> => session_head;
        on_handoff(request: HandoffRequest) -> Option<Tail> => on_handoff;
    }
    fork_hooks for Persona {
        should_stop(key: String) -> bool => should_stop;
        nudge(key: String, last_text: String) -> Option<String> => nudge;
    }
    thinker for Persona { think(task: Task) -> String => think; }
}
