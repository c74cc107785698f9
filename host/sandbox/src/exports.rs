//! Core's `Plugin` and `Persona`, as calls to a component's exports.

use std::sync::Arc;

use async_trait::async_trait;
use insula_core::*;
use secrecy::ExposeSecret;
use tracing::Span;
use wasmtime::component::{ComponentNamedList, Lift, Lower, TypedFunc};

use crate::bindings::guest::{persona, persona_hooks, renderer, thinker};
use crate::bindings::wit;
use crate::code::Exports;
use crate::convert::{all, entries, records, try_all};
use crate::imports::Served;
use crate::instance::{call, required};
use crate::mount::Mount;
use crate::observer::hand_over;
use crate::plugin::WasmPlugin;
use crate::terms::Terms;

type Export<Arguments, T> = TypedFunc<Arguments, (Result<T, wit::Error>,)>;

/// Makes a call that belongs to a conversation, and notes which of the instance's tasks serves it. That task's imports
/// are then the conversation's, and cancelling the call can fail them alone. Gives none if there is no such export.
async fn call_within<Arguments, T>(
    mount: &Mount,
    handle: CallHandle,
    export: fn(&Exports) -> Option<Export<Arguments, T>>,
    arguments: Arguments,
) -> Result<Option<T>>
where
    Arguments: ComponentNamedList + Lower + Send + Sync + 'static,
    T: Lift + Send + Sync + 'static,
{
    let own = mount.supervisor()?.host.clone();
    let (id, host) = (handle.id(), own.within_call(&handle));
    let is_shared_with_a_guest = own.is_main() && !host.is_main();
    let served = Served { handle, host, span: Span::current() };
    let answered = mount.call(move |store, exports| {
        Box::pin(async move {
            let Some(function) = export(exports) else { return Ok(None) };
            let started = store.with(|access| function.start_call_concurrent(access, arguments))?;
            let task = started.task();
            store.with(|mut access| access.data_mut().served.begin(task, served));
            let (answer,) = function.finish_call_concurrent(store, started).await?;
            store.with(|mut access| access.data_mut().served.end(task, id));
            Ok(Some(Ok(answer)))
        })
    });
    match answered.await {
        Ok(answer) => Ok(answer.transpose()?),
        // The cause of a crash can quote what the instance was doing for somebody else.
        Err(why) if is_shared_with_a_guest => Err(Error { message: "the plugin has failed".into(), ..why }),
        Err(why) => Err(why),
    }
}

/// A server or a program can hand back the key that the host gave it, which the model is not to learn.
fn without_own_secrets(text: String, terms: &Terms) -> String {
    // A shorter value would be found in ordinary words.
    const SHORTEST_BYTES: usize = 8;
    let unreadable = terms.manifest.secrets.iter().filter(|(_, spec)| !spec.readable && !spec.place.is_empty());
    let values = unreadable.filter_map(|(name, _)| terms.secret(name));
    let values = values.filter(|value| value.expose_secret().len() >= SHORTEST_BYTES);
    values.fold(text, |text, value| text.replace(value.expose_secret(), insula_masking::MASK))
}

#[async_trait]
impl Plugin for WasmPlugin {
    async fn start(&self, host: Host) -> Result<()> {
        self.mount.launch(host).await
    }

    async fn stop(&self) -> Result<Vec<OutsideCheck>> {
        self.mount.ask_to_stop().await
    }

    async fn describe(&self) -> Result<Description> {
        required(call!(self.mount, plugin.call_describe()).await?, "plugin")?.try_into()
    }

    async fn call(&self, tool_call: ToolCall) -> Result<ToolOutput> {
        self.mount.refuse_cycle(tool_call.handle.chain())?;
        let _long = self.mount.traffic.long_call();
        let (handle, arguments) = (tool_call.handle.clone(), (wit::ToolCall::from(tool_call),));
        let answer = call_within(&self.mount, handle, |all| Some(all.plugin.as_ref()?.func_call()), arguments).await?;
        let output: ToolOutput = required(answer, "plugin")?.into();
        Ok(ToolOutput { text: without_own_secrets(output.text, &self.mount.supervisor()?.terms), ..output })
    }

    async fn timer_due(&self, timer: Timer, call: CallHandle) -> Result<WakeUp> {
        let due = call_within(&self.mount, call, |all| Some(all.timer_handler.as_ref()?.func_due()), (timer.into(),));
        let Some(wake_up) = due.await? else { return Ok(WakeUp::default()) };
        Ok(WakeUp { events: try_all(wake_up.events)?, again: wake_up.again })
    }

    async fn render(&self, key: String, payload: String, call: CallHandle) -> Result<Option<NewEvent>> {
        let event = call_within(&self.mount, call, |all| Some(all.renderer.as_ref()?.func_render()), (key, payload));
        required(event.await?, "renderer")?.map(NewEvent::try_from).transpose()
    }

    async fn project(
        &self,
        projector: String,
        candidates: Vec<QueuedCandidate>,
        call: CallHandle,
    ) -> Result<Vec<Projection>> {
        let queued = |QueuedCandidate { sources, value }| renderer::QueuedCandidate { sources: all(sources), value };
        let arguments = (projector, candidates.into_iter().map(queued).collect::<Vec<_>>());
        let chosen = call_within(&self.mount, call, |all| Some(all.renderer.as_ref()?.func_project()), arguments);
        let projections = required(chosen.await?, "renderer")?;
        let read = |renderer::Projection { candidates, event }| {
            Ok(Projection {
                candidates: candidates.into_iter().map(|index| index as usize).collect(),
                event: event.try_into()?,
            })
        };
        projections.into_iter().map(read).collect()
    }

    async fn notify(&self, notice: Notice) -> Result<()> {
        call!(self.mount, notices.call_notify(notice.into())).await.map(drop)
    }

    async fn tap(&self, steps: Vec<Output>) -> Result<()> {
        call!(self.mount, tap.call_receive(all(steps))).await.map(drop)
    }

    async fn observe(&self, step: Step, observation: Observation) -> Result<Option<String>> {
        hand_over(&self.mount, step, observation).await
    }

    async fn settled(&self) {
        self.mount.traffic.released().await;
    }
}

#[async_trait]
impl Persona for WasmPlugin {
    async fn for_guest(&self, conversation: &ConversationId) -> Result<Arc<dyn Persona>> {
        Ok(Arc::new(self.serving(conversation).await))
    }

    async fn sessions(&self) -> Result<Vec<SessionSpec>> {
        self.mount.refuse_while_blocked()?;
        Ok(all(required(call!(self.mount, persona.call_sessions()).await?, "persona")?))
    }

    async fn prefix(&self, worlds: Vec<(String, String)>) -> Result<Vec<Segment>> {
        let worlds = worlds.into_iter().map(|(id, text)| persona::WorldPrompt { id, text }).collect();
        let segments = required(call!(self.mount, persona.call_prefix(worlds)).await?, "persona")?;
        Ok(segments
            .into_iter()
            .map(|persona::Segment { title, text, prompt }| Segment { title, text, prompt })
            .collect())
    }

    async fn on_moment(&self, moment: Moment) -> Result<()> {
        call!(self.mount, persona_hooks.call_on_moment(moment.into())).await.map(drop)
    }

    async fn on_delivery(&self, events: &[Event]) -> Result<Vec<NewEvent>> {
        let events = all(events.to_vec());
        try_all(call!(self.mount, persona_hooks.call_on_delivery(events)).await?.unwrap_or_default())
    }

    async fn session_head(&self) -> Result<Vec<Record>> {
        Ok(records(call!(self.mount, persona_hooks.call_session_head()).await?.unwrap_or_default()))
    }

    async fn on_handoff(&self, request: HandoffRequest) -> Result<Option<Tail>> {
        let HandoffRequest { handle, snapshot, hard_tokens } = request;
        let request = persona_hooks::HandoffRequest { id: handle.id(), snapshot: entries(&snapshot), hard_tokens };
        let tail = call!(self.mount, persona_hooks.call_on_handoff(request)).await?.flatten();
        Ok(tail.map(|tail| Tail { records: records(tail.entries), trim: tail.trim }))
    }

    async fn should_stop(&self, fork: String) -> Result<bool> {
        self.mount.refuse_while_blocked()?;
        Ok(call!(self.mount, fork_hooks.call_should_stop(fork)).await?.unwrap_or(false))
    }

    async fn nudge(&self, fork: String, last_text: String) -> Result<Option<String>> {
        self.mount.refuse_while_blocked()?;
        Ok(call!(self.mount, fork_hooks.call_nudge(fork, last_text)).await?.flatten())
    }

    async fn think(&self, thought: Thought) -> Result<String> {
        let Thought { handle, world, brief, tools, rounds, running } = thought;
        self.mount.refuse_cycle(handle.chain())?;
        let _long = self.mount.traffic.long_call();
        let task = thinker::Task { id: handle.id(), world_id: world, brief, tools, rounds, running };
        call!(self.mount, thinker.call_think(task))
            .await?
            .ok_or_else(|| Error::denied("the Persona does not think for Worlds"))
    }
}
