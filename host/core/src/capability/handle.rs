use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use crate::mounts::terms::Terms;
use crate::ports::{Capabilities, Host};
use crate::state::bot_state::BotState;
use crate::state::link::Link;
use crate::state::remote::Remote;
use crate::types::{CallHandle, CallId, Error, Grants, Result, StateChanges};

/// What stands behind a plugin's [`Host`].
pub(crate) struct MountHandle {
    link: Weak<Link>,
    pub terms: Arc<Terms>,
    /// Those of its requests that are on their way to the bot's task.
    unheard: Arc<[AtomicBool; 3]>,
}

/// What a plugin can ask for without waiting. Asking twice comes to the same.
#[derive(Clone, Copy)]
pub(super) enum Nudge {
    Describe,
    Handoff,
    Clear,
}

impl Capabilities for MountHandle {}

impl MountHandle {
    pub fn host(link: &Arc<Link>, terms: &Arc<Terms>) -> Host {
        Arc::new(Self { link: Arc::downgrade(link), terms: terms.clone(), unheard: Arc::default() })
    }

    pub(super) fn link(&self) -> Result<Arc<Link>> {
        self.link.upgrade().filter(|_| !self.terms.ended.is_cancelled()).ok_or_else(|| self.terms.has_ended())
    }

    pub(super) fn remote(&self) -> Result<Remote> {
        Ok(self.link()?.remote.on_behalf_of(&self.terms))
    }

    pub(super) fn read<T>(&self, look: impl FnOnce(&BotState) -> T) -> Result<T> {
        Ok(self.link()?.read(look))
    }

    pub(super) fn grants(&self) -> Result<Grants> {
        self.read(|bot| bot.roster().seat(&self.terms).map(|seat| seat.grants))?
    }

    /// Sends the command unless the same is still on its way, so that no loop can fill the queue. Says whether it did.
    pub(super) fn nudge(
        &self,
        nudge: Nudge,
        command: impl FnOnce(&mut BotState) + Send + Sync + 'static,
    ) -> Result<bool> {
        let (link, unheard) = (self.link()?, self.unheard.clone());
        let is_new = !unheard[nudge as usize].swap(true, Ordering::SeqCst);
        if is_new {
            link.remote.tell(move |bot| {
                unheard[nudge as usize].store(false, Ordering::SeqCst);
                command(bot);
            });
        }
        Ok(is_new)
    }

    /// The call that some work is to be part of.
    pub(super) fn within(&self, id: Option<CallId>) -> Result<Option<CallHandle>> {
        let find = |id| self.link().ok()?.calls.find(self.terms.serial, id).filter(|call| !call.has_ended());
        let ended = || Error::cancelled("the call that this was to be part of has ended");
        id.map(|id| find(id).ok_or_else(ended)).transpose()
    }

    /// Before a change to its state is counted against its allowance.
    pub(super) async fn learn_state_sizes(&self, changes: &StateChanges) -> Result<()> {
        let (link, terms) = (self.link()?, self.terms.clone());
        if changes.is_empty()
            || link.read(|bot| bot.roster().seat(&terms).map(|seat| seat.consumption.knows_sizes()))?
        {
            return Ok(());
        }
        // Writes that were counted before may still be on their way.
        self.remote()?.write(Vec::new()).await?;
        let sizes = link.ports.store.state_sizes(terms.owner.clone()).await?;
        link.remote
            .ask_quietly(move |bot| bot.commons.roster.seat_mut(&terms).map(|seat| seat.consumption.learn_sizes(sizes)))
            .await?
    }
}

/// Runs work with the clock of the call, if there is one, stopped.
pub(super) async fn patiently<T>(call: Option<CallHandle>, work: impl Future<Output = Result<T>>) -> Result<T> {
    match call {
        Some(call) => call.patiently(work).await,
        None => work.await,
    }
}
