use std::sync::Arc;

use async_trait::async_trait;

use super::handle::{MountHandle, Nudge, patiently};
use crate::ports::{HostMind, Memory, Write};
use crate::state::bot_state::{BotState, Plan};
use crate::state::link::Link;
use crate::subsystems::journal::Manner;
use crate::types::{
    CallHandle, CallId, Error, ForkSpec, Gate, Record, Result, SessionInfo, ToolTag, Update, keys, limits,
};
use crate::work::fork::run_fork;

/// The link, if the mount is the Persona.
fn mind(handle: &MountHandle) -> Result<Arc<Link>> {
    if !handle.terms.is_persona() {
        handle.link().iter().for_each(|link| link.publish(Update::Changed));
        return Err(handle.terms.deny("only the Persona may do that"));
    }
    handle.link()
}

#[async_trait]
impl HostMind for MountHandle {
    fn memory(&self) -> Result<Arc<dyn Memory>> {
        Ok(mind(self)?.stay.memory.clone())
    }

    fn request_handoff(&self) -> Result<bool> {
        let is_on_its_way = mind(self)?.read_own(|own, _| own.conversation.scene().orders.handoff)?;
        let id = self.conversation().clone();
        let request = move |bot: &mut BotState| bot.in_conversation(&id, |own, _| _ = own.request_handoff());
        Ok(!is_on_its_way && self.nudge(Nudge::Handoff, request)?)
    }

    fn request_clear(&self) -> Result<()> {
        let id = mind(self)?.id().clone();
        self.nudge(Nudge::Clear, move |bot| bot.in_conversation(&id, |own, _| own.request_clear())).map(drop)
    }

    fn session(&self, id: &str) -> Result<SessionInfo> {
        mind(self)?.read_own(|own, bot| {
            let declared = own.session().context.sessions.iter().find(|session| session.id == id);
            let is_main = declared.ok_or_else(|| Error::not_found(format!("no session is declared as {id:?}")))?.main;
            let size = is_main.then(|| own.session().size(&bot.commons));
            Ok(SessionInfo {
                running: bot.forks.of(&own.stay.id).filter(|fork| fork.session == id).count(),
                estimated_tokens: size.map(|size| size.total),
                fixed_tokens: size.map(|size| size.fixed),
                hard_tokens: bot.commons.hard_tokens().filter(|_| is_main),
            })
        })?
    }

    fn snapshot(&self) -> Result<Vec<Arc<Record>>> {
        mind(self)?.read_own(|own, _| own.session().context.snapshot(own.session().context.records()))
    }

    fn tools_tagged(&self, tag: ToolTag) -> Result<Vec<String>> {
        let prefix = mind(self)?.read_own(|own, _| own.session().context.prefix.clone())?;
        let tagged = prefix.table.iter().filter(|offered| offered.tool.tags.contains(&tag));
        Ok(tagged.map(|offered| offered.schema.name.clone()).collect())
    }

    async fn fork(&self, spec: ForkSpec, within: Option<CallId>) -> Result<String> {
        let (link, call) = mind(self).and_then(|_| self.within(within))?;
        let chain = call.iter().flat_map(CallHandle::chain).cloned().collect();
        patiently(call, run_fork(&link, spec, chain)).await
    }

    async fn complete(&self, session: String, context: Vec<Record>, within: Option<CallId>) -> Result<String> {
        let spec = ForkSpec { session, context, tools: Some(Vec::new()), single_call: true, ..ForkSpec::default() };
        self.fork(spec, within).await
    }

    fn cancel_fork(&self, key: &str) -> Result<bool> {
        Ok(mind(self)?
            .read(|bot| bot.forks.cancel(|fork| fork.key == key && fork.conversation == *self.conversation())))
    }

    async fn set_gate(&self, gate: Gate) -> Result<()> {
        let id = mind(self)?.id().clone();
        limits::fits("a gate's id", gate.id.len(), limits::NAME_BYTES)?;
        limits::fits("a gate's keyword", gate.keyword.as_ref().map_or(0, String::len), limits::NAME_BYTES)?;
        let plan = Plan::new(vec![Write::save_in(&id, keys::GATE, &gate)], move |bot, _| {
            bot.in_conversation(&id, |own, _| own.bus_mut().set_gate(gate));
        });
        self.remote()?.store(Manner::InTurn, |_| Ok(plan)).await
    }

    async fn clear_gate(&self, id: &str, deliver: bool) -> Result<bool> {
        let (id, conversation) = (id.to_owned(), self.conversation().clone());
        let plan = move |bot: &mut BotState| {
            if bot.resident(&conversation)?.bus().gate().is_none_or(|gate| gate.id != id) {
                return Ok(Plan::done(false));
            }
            Ok(Plan::new(vec![Write::forget_in(&conversation, keys::GATE)], move |bot, _| {
                bot.in_conversation(&conversation, |own, commons| {
                    own.bus_mut().clear_gate(deliver, commons.now.instant)
                });
                true
            }))
        };
        mind(self)?.remote.on_behalf_of(&self.terms).store(Manner::InTurn, plan).await
    }

    fn gate(&self) -> Result<Option<Gate>> {
        mind(self)?.read_own(|own, _| own.bus().gate().cloned())
    }
}
