//! What the operator can do to a running bot.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::time::Instant;

use crate::bot::{Core, Halted, keys};
use crate::bus::Queued;
use crate::error::{Error, Result};
use crate::event::{Cursor, Delivery, PERSONA};
use crate::history::History;
use crate::intake::Taken;
use crate::mounts::Offered;
use crate::plugin::{Notice, Segment};
use crate::record::Call;
use crate::round::{Place, check_arguments};
use crate::store::{Store, Timer, Write};
use crate::template::fill;

pub(crate) const OPERATOR: &str = "operator";
const LOG_WITHIN: std::time::Duration = std::time::Duration::from_millis(500);

impl Core {
    pub fn history(&self) -> History {
        History::of(self.store.clone())
    }

    pub fn store(&self) -> &dyn Store {
        &*self.store
    }

    pub async fn set_paused(&self, paused: bool) -> Result<()> {
        let write = Write::save(keys::PAUSED, &paused);
        self.submit(vec![write], move |core, _| core.bus.lock().set_paused(paused, Instant::now())).await
    }

    /// Ends the turn under way, or the one that waits to be taken up again. Once this returns, no crash revives it.
    pub async fn stop(&self) -> Result<()> {
        let turn = self.requests.lock().stop();
        self.submit(vec![Write::save(keys::STOPPED_TURN, &turn)], |_, _| ()).await
    }

    /// False if a handoff is already on its way.
    pub fn request_handoff(&self) -> bool {
        let accepted = !std::mem::replace(&mut self.requests.lock().handoff, true);
        self.poke();
        accepted
    }

    /// Empties the session at the next boundary. Once this returns, no crash brings the session back.
    pub async fn clear(&self) -> Result<()> {
        self.submit(vec![Write::save(keys::CLEAR, &true)], |core, _| core.request_clear()).await
    }

    pub fn request_clear(&self) {
        self.requests.lock().clear = true;
        self.poke();
    }

    pub fn reload_prefix(&self) {
        self.mark_drifted(PERSONA);
    }

    /// Returns how many events were discarded.
    pub async fn discard_pending(self: &Arc<Self>) -> Result<usize> {
        let discarded = Taken::from_bus(self, |_| true).settle(Delivery::Discarded).await?;

        let mut by_source: BTreeMap<&str, Vec<Cursor>> = BTreeMap::new();
        for item in discarded.iter().filter(|item| !item.cursors().is_empty()) {
            by_source.entry(&item.source).or_default().extend(item.cursors());
        }
        let count = by_source.values().map(Vec::len).sum();
        by_source.into_iter().for_each(|(source, cursors)| self.tell(source, Notice::Discarded(cursors)));
        *self.inflow.lock() = Default::default();
        self.review_floods();
        Ok(count)
    }

    /// Deletes this run's events, those that wait included. Their cursors are not used again.
    pub async fn clear_run(&self) -> Result<()> {
        let is_cleared = |item: &Queued, before| item.cursors().iter().any(|cursor| *cursor > before);
        let unqueue = move |core: &Arc<Self>, _: &[_]| {
            drop(core.bus.lock().remove(|item| is_cleared(item, core.last_of_earlier_runs)))
        };
        self.submit(vec![Write::ClearRun(self.run.clone())], unqueue).await
    }

    pub fn prefix(&self) -> Vec<Segment> {
        self.context.lock().prefix.segments.clone()
    }

    /// The prefix as it would be with this text for a prompt, the text filled in, and whether the prefix holds it.
    pub fn preview_prompt(&self, mount: &str, key: &str, template: &str) -> Result<(Vec<Segment>, String, bool)> {
        let (variables, now) = self.mount(mount)?.lease.renders.lock().get(key).cloned().unwrap_or_default();
        let (mut segments, new) = (self.prefix(), fill(template.trim_end(), &variables));
        let made_from_it = |segment: &Segment| mount == PERSONA && segment.prompt.as_deref() == Some(key);
        let holds_it = |segment: &Segment| !now.trim().is_empty() && segment.text.contains(now.trim());
        let place = segments.iter().position(made_from_it).or_else(|| segments.iter().position(holds_it));
        if let Some(segment) = place.map(|place| &mut segments[place]) {
            segment.text =
                if holds_it(segment) { segment.text.replacen(now.trim(), new.trim(), 1) } else { new.clone() };
        }
        Ok((segments, new, place.is_some()))
    }

    /// Has the next requests stored whole, because those that they would build on are gone.
    pub fn forget_last_requests(&self) {
        self.last_requests.forget_all();
    }

    pub async fn cancel_timer(&self, mount: &str, id: &str) -> Result<()> {
        let lease = self.mount(mount)?.lease.clone();
        match self.remove_timers(|owner, own| owner == lease.owner && own == id).await? {
            0 => Err(Error::not_found(format!("`{mount}` has no timer {id:?}"))),
            _ => Ok(()),
        }
    }

    /// Every mount's timers, with the mount's id.
    pub fn all_timers(&self) -> Vec<(String, Timer)> {
        let mounts = self.mounts.lock().ready();
        let of =
            |id: &str, owner: &str| self.timers.of(owner).into_iter().map(|t| (id.to_owned(), t)).collect::<Vec<_>>();
        mounts.iter().flat_map(|mount| of(&mount.lease.id, &mount.lease.owner)).collect()
    }

    /// Runs a mount's tool outside any session, and returns exactly what the model would get: text, and failure.
    pub async fn call_tool(self: &Arc<Self>, mount: &str, name: &str, arguments: String) -> Result<(String, bool)> {
        let offered: Vec<Offered> = self.mount(mount)?.offered();
        let tool = offered.iter().find(|tool| tool.schema.name == name);
        let tool = tool.or_else(|| offered.iter().find(|tool| tool.tool.schema.name == name)).cloned();
        let tool = tool.ok_or_else(|| {
            let names: Vec<_> = offered.iter().map(|tool| tool.schema.name.as_str()).collect();
            let has = if names.is_empty() { "it has none".into() } else { format!("it has {}", names.join(", ")) };
            Error::not_found(format!("`{mount}` has no tool {name:?}; {has}"))
        })?;
        check_arguments(&arguments)
            .map_err(|why| Error::invalid(format!("the arguments are not a JSON object: {why}")))?;
        // The log finds a call's lines by its id.
        let id = format!("{OPERATOR}-{}", self.short_id(self.next_serial()));
        let call = Call { id, name: tool.schema.name.clone(), arguments, opaque: None };
        let core = self.clone();
        // In a task of its own, so that a client that hangs up does not abandon the plugin in mid-call.
        let task = self.spawn(async move {
            let place =
                Place { session: OPERATOR.into(), turn: None, round: None, chain: Vec::new(), by_operator: true };
            let ran = core.run_tool(&tool, &call, &place, core.closing.cancelled()).await;
            let result = ran.result.clone();
            // The answer does not wait for a disk that is full.
            let logged = core.clone().spawn(async move { ran.store_now(&core).await });
            let _logged_later = tokio::time::timeout(LOG_WITHIN, logged).await;
            let failed = matches!(result.item, crate::record::Item::Result { failed: true, .. });
            if failed {
                // The tool log has the rest, which can be a program's whole output.
                let why = result.text().lines().next().unwrap_or_default();
                tracing::warn!(mount = &*tool.owner, call = call.id, "your call of `{}` failed: {why}", call.name);
            }
            Ok((result.text().to_owned(), failed))
        });
        task.await.map_err(|_| Halted)?
    }
}
