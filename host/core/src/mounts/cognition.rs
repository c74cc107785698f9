//! A World's request that the Persona think about something.

use std::sync::atomic::{AtomicU32, Ordering};

use super::Host;
use crate::calls::{CallId, Ending};
use crate::error::{Error, Result};
use crate::event::PERSONA;
use crate::limits;
use crate::plugin::Thought;

struct InFlight<'a>(&'a AtomicU32);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Host {
    pub async fn think(
        &self,
        brief: &str,
        tools: &[String],
        rounds: Option<u32>,
        within: Option<CallId>,
    ) -> Result<String> {
        let core = self.core()?;
        let lease = self.lease.clone();
        if !lease.grants().cognition {
            return Err(lease.deny("asking the Persona to think needs the `cognition` grant"));
        }
        if brief.trim().is_empty() {
            return Err(Error::invalid("the brief is empty"));
        }
        limits::fits("the brief", brief.len(), limits::EVENT_TEXT_BYTES)?;
        let description = lease.description();
        if let Some(foreign) = tools.iter().find(|name| !description.tools.iter().any(|own| own.schema.name == **name))
        {
            return Err(Error::invalid(format!("{foreign:?} is not one of this World's tools")));
        }
        let tools = tools.iter().map(|name| format!("{}{name}", lease.spec.tool_prefix)).collect();
        let within = self.within(within)?;
        let mut chain = within.as_ref().map_or_else(|| vec![lease.id.clone()], |call| call.chain().to_vec());
        chain.push(PERSONA.into());
        let persona = core.mount(PERSONA)?;
        let brief = brief.trim().to_owned();

        // The Persona answers in a task of its own, so that a World that gives up leaves it a signal and time to end.
        let given_up = lease.ended.child_token();
        let _give_up_on_drop = given_up.clone().drop_guard();
        let task = core.clone().spawn(async move {
            let running = lease.thinking.fetch_add(1, Ordering::Relaxed) + 1;
            let _in_flight = InFlight(&lease.thinking);
            let ticket = core.calls.open(persona.lease.serial, chain, None);
            let task =
                Thought { handle: ticket.handle.clone(), world: lease.id.to_string(), brief, tools, rounds, running };
            let signal = async {
                given_up.cancelled().await;
                ticket.handle.end(Ending::Cancelled);
                std::future::pending().await
            };
            let thinker = core.persona();
            let answer = ticket.run(persona.lease.spec.tool_deadline, persona.while_mounted(thinker.think(task)));
            tokio::select! { biased; never = signal => never, answer = answer => answer }
        });
        let answer = async { task.await.unwrap_or_else(|_| Err(Error::failed("the request was dropped"))) };
        match within {
            Some(call) => call.patiently(answer).await,
            None => answer.await,
        }
    }
}
