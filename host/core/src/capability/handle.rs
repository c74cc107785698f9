use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use tokio::sync::watch;

use crate::mounts::terms::Terms;
use crate::state::bot_state::BotState;
use crate::state::hub::Hub;
use crate::state::link::Link;
use crate::state::remote::Remote;
use crate::types::{CallHandle, CallId, ConversationId, Error, Grants, ReplyWay, Result, StateChanges};

/// What stands behind a plugin's `Host`.
#[derive(Clone)]
pub(crate) struct MountHandle {
    hub: Weak<Hub>,
    pub terms: Arc<Terms>,
    /// The call that it acts for, and whose conversation it is confined to. That holds after the call has ended, too.
    pub call: Option<CallHandle>,
    /// Those of its requests that are on their way to the bot's task.
    unheard: Arc<[AtomicBool; 4]>,
    /// The last that it has named, for the request that is on its way.
    pub owner_chats: Arc<watch::Sender<Vec<ReplyWay>>>,
}

/// What a plugin can ask for without waiting. Asking twice comes to the same.
#[derive(Clone, Copy)]
pub(super) enum Nudge {
    Describe,
    Handoff,
    Clear,
    OwnerChats,
}

impl MountHandle {
    pub fn new(link: &Link, terms: &Arc<Terms>) -> Self {
        Self {
            hub: Arc::downgrade(&link.hub),
            terms: terms.clone(),
            call: None,
            unheard: Arc::default(),
            owner_chats: Arc::default(),
        }
    }

    pub(super) fn acting_for(&self, call: &CallHandle) -> Self {
        Self { call: Some(call.clone()), ..self.clone() }
    }

    pub(super) fn conversation(&self) -> &ConversationId {
        self.call.as_ref().map_or(&self.terms.conversation, CallHandle::conversation)
    }

    pub(super) fn hub(&self) -> Result<Arc<Hub>> {
        self.hub.upgrade().filter(|_| !self.terms.ended.is_cancelled()).ok_or_else(|| self.terms.has_ended())
    }

    pub(super) fn link(&self) -> Result<Arc<Link>> {
        Link::to(self.hub()?, self.conversation())
    }

    pub(super) fn remote(&self) -> Result<Remote> {
        Ok(self.hub()?.remote.on_behalf_of(&self.terms))
    }

    pub(super) fn read<T>(&self, look: impl FnOnce(&BotState) -> T) -> Result<T> {
        Ok(self.hub()?.read(look))
    }

    /// It is a World's, which asks by itself and for no conversation.
    pub(super) fn is_unbound(&self) -> bool {
        self.call.is_none() && !self.terms.is_persona()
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
        let (hub, unheard) = (self.hub()?, self.unheard.clone());
        let is_new = !unheard[nudge as usize].swap(true, Ordering::SeqCst);
        if is_new {
            hub.remote.tell(move |bot| {
                unheard[nudge as usize].store(false, Ordering::SeqCst);
                command(bot);
            });
        }
        Ok(is_new)
    }

    /// The call that some work is to be part of, and the link to the conversation that the work is for.
    pub(super) fn within(&self, id: Option<CallId>) -> Result<(Arc<Link>, Option<CallHandle>)> {
        let find = |id| self.hub().ok()?.calls.find(self.terms.serial, id).filter(|call| !call.has_ended());
        let ended = || Error::cancelled("the call that this was to be part of has ended");
        let call = id.map(|id| find(id).ok_or_else(ended)).transpose()?;
        let conversation = call.as_ref().map_or(self.conversation(), CallHandle::conversation);
        if self.call.is_some() && conversation != self.conversation() {
            return Err(self.terms.deny("a call cannot act for another conversation's"));
        }
        Ok((Link::to(self.hub()?, conversation)?, call))
    }

    /// Before a change to its state is counted against its allowance.
    pub(super) async fn learn_state_sizes(&self, changes: &StateChanges) -> Result<()> {
        let (link, terms) = (self.hub()?, self.terms.clone());
        if changes.is_empty()
            || link.read(|bot| bot.roster().seat(&terms).map(|seat| seat.consumption.knows_sizes()))?
        {
            return Ok(());
        }
        // Writes that were counted before may still be on their way.
        self.remote()?.write(Vec::new()).await?;
        let sizes = link.ports.store.state_sizes(terms.conversation.clone(), terms.owner.clone()).await?;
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
