//! Keeps what stands before the history current: the sessions' declarations, the prefix, the tools and the head.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::Instant;

use super::{MainLoop, Shape};
use crate::alarms::AlarmKind;
use crate::bot::Halted;
use crate::context::{Prefix, fingerprint, repair_pairing};
use crate::error::{Error, Result};
use crate::event::PERSONA;
use crate::model::Model;
use crate::mounts::{Mount, ToolTable};
use crate::plugin::{SessionSpec, WORLD_PROMPT};
use crate::record::{Maker, Record, Role};
use crate::store::Cause;
use crate::tool::ToolSchema;

const RETRY: Duration = Duration::from_secs(10);

impl MainLoop {
    /// Rebuilds the prefix if anything that it is made from has changed, and says whether it did.
    /// After a failure the old prefix stays.
    pub(super) async fn refresh_prefix(&mut self) -> bool {
        let core = self.core.clone();

        let Some(changes) = core.mounts.lock().unapplied() else { return false };
        if self.prefix_retry.is_some_and(|(at, tried)| tried == changes && Instant::now() < at) {
            return false;
        }
        let built = self.build_prefix().await;
        if built.is_ok() {
            core.mounts.lock().mark_applied(changes);
        }
        match &built {
            Ok(()) => core.clear_alarm(AlarmKind::Persona),
            Err(why) => core.raise(AlarmKind::Persona, format!("the Persona gave no prefix: {why}")),
        }
        self.prefix_retry = built.is_err().then(|| (Instant::now() + RETRY, changes));
        core.publish(crate::status::Update::Changed);
        built.is_ok()
    }

    async fn build_prefix(&mut self) -> Result<()> {
        let core = self.core.clone();
        let persona = core.mount(PERSONA)?;
        let mut mounts = core.mounts.lock().visible();
        let prompts = join_all(mounts.iter().map(|mount| self.describe(mount))).await;
        let (sessions, main) = self.read_sessions().await?;
        mounts.retain(|mount| !(main.text_is_reply && mount.lease.spec.is_chat));
        let prompts =
            prompts.into_iter().flatten().filter(|(id, _)| mounts.iter().any(|mount| *mount.lease.id == **id));
        let segments = persona.hook(core.persona().prefix(prompts.collect())).await?;

        let (table, clashes) = ToolTable::of(&mounts);
        match clashes.is_empty() {
            true => core.clear_alarm(AlarmKind::ToolClash),
            false => core.raise(AlarmKind::ToolClash, clashes.join("; ")),
        }
        let prefix = Arc::new(Prefix::new(segments, &table, &main));
        let mut context = core.context.lock();
        let is_as_counted = |shape: &Shape| shape.system == prefix.system_hash && shape.tools == prefix.tools_hash;
        self.progress.count = self.progress.count.filter(|_| self.progress.shape.as_ref().is_some_and(is_as_counted));
        context.count = self.progress.count;
        (context.prefix, context.sessions, self.main) = (prefix, sessions, Some(main));
        drop(context);
        self.review_tools();
        Ok(())
    }

    pub(super) fn review_tools(&self) {
        match self.core.model() {
            Ok(model) => drop(self.tools_to_send(&*model)),
            Err(_) => self.core.clear_alarm(AlarmKind::ToolsLeftOut),
        }
    }

    /// The prefix's tools that the model takes, and their fingerprint. An alarm names the others.
    pub(super) fn tools_to_send(&self, model: &dyn Model) -> (Arc<[ToolSchema]>, String) {
        let prefix = self.core.context.lock().prefix.clone();
        let (kept, left_out) = self.core.choose_tools(model, &prefix.table, 0);
        self.core.set_alarm(AlarmKind::ToolsLeftOut, (!left_out.is_empty()).then(|| left_out.join("; ")));
        if left_out.is_empty() {
            return (prefix.tools.clone(), prefix.tools_hash.clone());
        }
        let tools: Arc<[ToolSchema]> = kept.into_iter().map(|offered| offered.schema.clone()).collect();
        (tools.clone(), fingerprint(&tools))
    }

    /// Asks a mount what it offers now, and returns its prompt if it is a World that has one.
    async fn describe(&self, mount: &Mount) -> Option<(String, String)> {
        mount.shrug("describing itself", mount.describe().await);
        let variables = mount.lease.description().variables.clone().filter(|_| !mount.lease.is_persona())?;
        let text = self.core.render_prompt(&mount.lease, WORLD_PROMPT, &variables).await.ok()?;
        Some((mount.lease.id.to_string(), text))
    }

    async fn read_sessions(&self) -> Result<(Vec<SessionSpec>, SessionSpec)> {
        let sessions = self.core.mount(PERSONA)?.hook(self.core.persona().sessions()).await?;
        match sessions.iter().filter(|session| session.main).collect::<Vec<_>>()[..] {
            [main] => Ok((sessions.clone(), main.clone())),
            ref mains => Err(Error::invalid(format!("it must declare exactly one main session, not {}", mains.len()))),
        }
    }

    /// Caps and hints apply from this turn on. A change of tools goes through the prefix.
    pub(super) async fn refresh_sessions(&mut self) {
        let Some(known) = &self.main else { return };
        match self.read_sessions().await {
            Ok((_, main)) if main.tools != known.tools || main.text_is_reply != known.text_is_reply => {
                self.core.reload_prefix()
            }
            Ok((sessions, main)) => (self.core.context.lock().sessions, self.main) = (sessions, Some(main)),
            Err(why) => tracing::warn!("the Persona's sessions stay as they were: {why}"),
        }
    }

    pub(super) async fn refresh_head(&mut self) {
        let Some(mut head) = self.core.ask_persona("the session head", self.core.persona().session_head()).await else {
            return;
        };
        head.retain(|record| !record.has_role(Role::System));
        let head: Vec<_> =
            repair_pairing(head).into_iter().map(|record| Arc::new(Record { head: true, ..record })).collect();
        let mut context = self.core.context.lock();
        if self.progress.shape.as_ref().is_some_and(|shape| shape.head != fingerprint(&head)) {
            (self.progress.count, context.count) = (None, None);
        }
        context.head = head;
    }

    /// Records it if the next request does not begin as the last one did.
    pub(super) async fn note_shape(&mut self, maker: Maker, tools: String) -> Result<(), Halted> {
        let keep_thinking = self.core.settings.lock().keep_past_thinking;
        let shape = {
            let context = self.core.context.lock();
            let system = context.prefix.system_hash.clone();
            Shape { system, tools, head: fingerprint(&context.head), maker, keep_thinking }
        };
        let cause = match self.progress.shape.replace(shape.clone()) {
            Some(last) if last.maker != shape.maker => Cause::Provider,
            Some(last) if last.tools != shape.tools => Cause::Tools,
            Some(last) if last.system != shape.system => Cause::Prefix,
            Some(last) if last.head != shape.head => Cause::Head,
            Some(last) if last != shape => Cause::Reasoning,
            _ => return Ok(()),
        };
        if cause == Cause::Provider {
            self.core.clear_alarm(AlarmKind::Truncation);
        }
        self.commit(self.rewrite(cause, |_| false)).await.map(drop)
    }
}
