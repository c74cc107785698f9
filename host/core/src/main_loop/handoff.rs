//! Replaces a session that has grown too large with a shorter one.

use std::collections::HashSet;
use std::sync::Arc;

use super::MainLoop;
use crate::bot::Halted;
use crate::context::{estimate_record, estimate_whole, fit_all, fit_tail, repair_pairing};
use crate::event::{Cursor, PERSONA};
use crate::plugin::{HandoffRequest, Notice, Tail};
use crate::record::{Record, Role};
use crate::status::Phase;
use crate::store::Cause;

/// With less than this beside the prefix, no conversation is possible.
pub(super) const LEAST_ROOM: u64 = 256;

/// The provider refused a request as too long. Whatever its window is said to be, the next must be shorter.
#[derive(Clone, Copy)]
pub(super) struct Overflow;

impl MainLoop {
    /// What the window has beside the prefix, unless it is unknown or the prefix alone is too large for it.
    fn history_room(&self) -> Option<u64> {
        let room = self.core.hard_tokens()?.saturating_sub(self.core.context_size().fixed);
        (room >= LEAST_ROOM).then_some(room)
    }

    pub(super) fn is_over_capacity(&self) -> bool {
        self.history_room().is_some() && self.core.hard_tokens() < Some(self.core.context_size().total)
    }

    pub(super) async fn requested_handoff(&mut self) -> Result<(), Halted> {
        if self.core.requests.lock().handoff {
            self.handoff(None).await?;
        }
        Ok(())
    }

    pub(super) async fn handoff(&mut self, overflow: Option<Overflow>) -> Result<(), Halted> {
        let core = self.core.clone();
        core.requests.lock().handoff = true;
        core.set_phase(Phase::Handoff);
        let before = core.context_size();
        let (answered, unseen) = self.split_history();
        let offered = self.ask_for_tail(&answered).await;
        if core.closing.is_cancelled() {
            return Err(Halted);
        }
        core.reload_prefix();
        self.refresh_prefix().await;
        self.refresh_head().await;

        // Budgets are in estimated tokens. Where the provider counted more than was estimated, they shrink to match.
        let estimated = before.fixed + before.history;
        let scaled = |room: u64| {
            (u128::from(room) * u128::from(estimated) / u128::from(before.total.max(estimated).max(1))) as u64
        };
        let fixed = core.context_size().fixed;
        let window_room = self.history_room().map(|room| scaled(room + fixed).saturating_sub(fixed).max(LEAST_ROOM));
        let room = window_room.into_iter().chain(overflow.map(|_| before.history * 2 / 3)).min();
        let owned = |records: Vec<Arc<Record>>| records.into_iter().map(Arc::unwrap_or_clone).collect::<Vec<_>>();
        let unseen_room = room.map_or(u64::MAX, |room| room * 3 / 4);
        let (unseen, set_aside) = self.fit_unseen(owned(unseen), unseen_room).await?;
        let beside_unseen = |budget: u64| budget.saturating_sub(unseen.iter().map(estimate_record).sum());
        let tail = match offered {
            None => fit_tail(owned(answered), beside_unseen(room.unwrap_or(before.history) / 2)),
            Some(Tail { mut records, trim }) => {
                records.retain(|record| !record.head && !record.has_role(Role::System));
                let taken: HashSet<&str> = unseen.iter().filter_map(Record::answers).collect();
                records.retain(|record| record.as_call().is_none_or(|call| !taken.contains(call.id.as_str())));
                let records = repair_pairing(records);
                let budget = room.map_or(u64::MAX, |room| beside_unseen(room * 3 / 4));
                if !trim && records.iter().map(estimate_record).sum::<u64>() > budget {
                    tracing::warn!("the Persona's tail is cut to the {budget} tokens that there is room for");
                }
                fit_tail(records, budget)
            }
        };

        let mut change = self.replace(Cause::Handoff, tail.into_iter().map(Arc::new));
        unseen.into_iter().for_each(|record| change.carry(Arc::new(record)));
        change.progress.last_handoff = Some(core.now());
        if !set_aside.is_empty() {
            change.progress.waiting.set_aside(&set_aside);
            change.progress.set_aside.splice(..0, set_aside);
            change.progress.set_aside_room = unseen_room;
        }
        self.commit(change).await?;
        core.activity.lock().last_handoff = self.progress.last_handoff;
        core.requests.lock().handoff = false;
        tracing::info!("handed off: from {} tokens to {}", before.total, core.context_size().total);
        self.notify_all(|_| Notice::HandoffEnded).await;
        Ok(())
    }

    /// Keeps the oldest events whole, and returns the cursors of those that have to wait for a later request.
    async fn fit_unseen(&self, records: Vec<Record>, room: u64) -> Result<(Vec<Record>, Vec<Cursor>), Halted> {
        let cursors: Vec<Cursor> = records.iter().flat_map(|record| &record.events).map(|span| span.cursor).collect();
        if cursors.len() < 2 || records.iter().map(estimate_whole).sum::<u64>() <= room {
            return Ok((fit_all(records, room), Vec::new()));
        }
        let (fitting, later) = self.read_fitting(&cursors, room).await?;
        Ok((fit_all(self.records_of(&fitting), room), later))
    }

    /// The history, less the deliveries that the model has not answered, and those deliveries.
    fn split_history(&self) -> (Vec<Arc<Record>>, Vec<Arc<Record>>) {
        let context = self.core.context.lock();
        let (mut answered, mut unseen) = (Vec::new(), Vec::new());
        for entry in &context.entries {
            let list =
                if entry.record.is_delivery() && entry.id > self.progress.seen { &mut unseen } else { &mut answered };
            list.push(entry.record.clone());
        }
        (answered, unseen)
    }

    async fn ask_for_tail(&self, history: &[Arc<Record>]) -> Option<Tail> {
        let core = &self.core;
        let persona = core.mount(PERSONA).ok()?;
        let ticket = core.calls.open(persona.lease.serial, vec![persona.lease.id.clone()], None);
        let snapshot = core.context.lock().snapshot(history.iter().cloned());
        let request = HandoffRequest { handle: ticket.handle.clone(), snapshot, hard_tokens: core.hard_tokens() };
        let hooks = core.persona();
        let call = ticket.run(persona.lease.spec.tool_deadline, persona.while_mounted(hooks.on_handoff(request)));
        persona.shrug("on-handoff", call.await).flatten()
    }
}
