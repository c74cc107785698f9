//! The operator's handle on one conversation.

use std::sync::Arc;

use super::operator;
use super::status::{Status, status_of};
use crate::conversation::cycle::Conversation;
use crate::mounts::terms::Terms;
use crate::ports::{History, Timer, Write};
use crate::state::bot_state::{BotState, Plan};
use crate::state::link::Link;
use crate::state::resident::Resident;
use crate::state::timers;
use crate::subsystems::commons::Commons;
use crate::subsystems::journal::Manner;
use crate::types::{
    Activity, Blob, ConversationId, Cursor, EndedTurn, Error, Millis, PERSONA, Request, Result, Segment, Undo, keys,
};
use crate::work::attachments::any_attachment;
use crate::work::pictures;

/// A guest does not sleep for idleness while this lasts. Methods that are not `async` go by the state as it stands.
pub struct Visit {
    link: Arc<Link>,
    _awake: Undo,
}

impl Visit {
    pub(super) fn new((link, awake): (Arc<Link>, Undo)) -> Self {
        Self { link, _awake: awake }
    }

    /// A guest is out of memory for a moment when their Persona is replaced.
    fn read<T: Default>(&self, look: impl FnOnce(&Resident, &BotState) -> T) -> T {
        self.link.read_own(look).unwrap_or_default()
    }

    async fn store(
        &self,
        write: Write,
        then: impl FnOnce(&mut Conversation, &mut Commons) + Send + Sync + 'static,
    ) -> Result<()> {
        let (id, (_, _awake)) = (self.id().clone(), self.link.visit(self.id()).await?);
        let plan = Plan::new(vec![write], move |bot, _| bot.in_conversation(&id, then));
        self.link.remote.store(Manner::Once, |_| Ok(plan)).await
    }

    pub fn id(&self) -> &ConversationId {
        self.link.id()
    }

    /// Pausing `main` pauses the whole bot.
    pub async fn set_paused(&self, paused: bool) -> Result<()> {
        let write = Write::save_in(self.id(), keys::PAUSED, &paused);
        self.store(write, move |own, commons| own.bus_mut().set_paused(paused, commons.now.instant)).await
    }

    /// Ends the turn under way, or the one that waits to be taken up again. Once this returns, no crash revives it.
    pub async fn stop(&self) -> Result<()> {
        let id = self.id().clone();
        let plan = move |bot: &mut BotState| Ok(Plan::new(vec![bot.resident_mut(&id)?.conversation.stop()], |_, _| ()));
        self.link.remote.store(Manner::Once, plan).await
    }

    /// False if a handoff is already on its way.
    pub async fn request_handoff(&self) -> bool {
        let id = self.id().clone();
        let request =
            move |bot: &mut BotState| bot.resident_mut(&id).is_ok_and(|own| own.conversation.request_handoff());
        self.link.remote.ask(request).await.unwrap_or(false)
    }

    /// Empties the session at the next boundary. Once this returns, no crash brings the session back.
    pub async fn clear(&self) -> Result<()> {
        self.store(Write::save_in(self.id(), keys::CLEAR, &true), |own, _| own.request_clear()).await
    }

    /// Returns how many events were discarded. For `main`, those of every conversation go.
    pub async fn discard_pending(&self) -> Result<usize> {
        operator::discard_pending(&self.link).await
    }

    /// A line from the operator, which only the model reads.
    pub async fn write_line(&self, text: String) -> Result<Cursor> {
        operator::write_line(&self.link, text).await
    }

    /// For `main`, every guest's too, since they have parts of its Memory and all its prompts.
    pub async fn reload_prefix(&self) {
        let id = self.id().clone();
        let renew = move |bot: &mut BotState| match id.is_main() {
            true => bot.commons.roster.mark_drifted(PERSONA),
            false => bot.in_conversation(&id, |own, _| own.renew_prefix()),
        };
        let _has_shut_down = self.link.remote.ask(renew).await;
    }

    pub async fn cancel_timer(&self, mount: &str, id: &str) -> Result<()> {
        let (conversation, own, meant) =
            (self.id().clone(), self.link.mount(mount)?.terms.owner.clone(), id.to_owned());
        let plan = move |bot: &mut BotState| timers::remove(bot, conversation, |owner, id| owner == own && id == meant);
        match self.link.remote.store(Manner::InTurn, plan).await? {
            0 => Err(Error::not_found(format!("`{mount}` has no timer {id:?}"))),
            _ => Ok(()),
        }
    }

    pub async fn status(&self) -> Result<Status> {
        let backlog = self.link.ports.store.backlog().await?;
        self.link.read_own(|own, bot| status_of(bot, &own.conversation, backlog, self.link.now()))
    }

    pub fn history(&self) -> History {
        History::of(self.link.ports.store.clone()).within(Some(self.id().clone()))
    }

    /// Resolves any handle of this conversation. Whether the asker may is the caller's business.
    pub async fn attachment(&self, handle: &str) -> Result<Blob> {
        any_attachment(&self.link, handle).await
    }

    /// Gives a request from the log the pictures that were sent with it, as far as they are still stored.
    pub async fn restore_pictures(&self, request: &mut Request, handles: &[String]) {
        pictures::restore_pictures(&self.link, request, handles).await;
    }

    pub fn activity(&self) -> Activity {
        self.read(|own, _| own.conversation.scene().shown.activity)
    }

    pub fn is_paused(&self) -> bool {
        self.read(|own, _| own.bus().is_paused())
    }

    pub fn retry_at(&self) -> Option<Millis> {
        self.read(|own, _| own.conversation.retry_at()).map(|at| self.link.now().wall_at(at))
    }

    /// The last 100 since it woke, oldest first.
    pub fn ended_turns(&self) -> Vec<EndedTurn> {
        self.read(|own, _| own.conversation.scene().shown.ended_turns.iter().cloned().collect())
    }

    /// Every mount's timers, with the mount's id.
    pub fn all_timers(&self) -> Vec<(String, Timer)> {
        let shared: Vec<_> = self.read(|own, bot| {
            let of = |terms: &Terms| std::iter::repeat(terms.id.clone()).zip(own.timers.of(&terms.owner));
            bot.roster().ready().flat_map(|seat| of(seat.terms())).collect()
        });
        shared.into_iter().map(|(mount, timer)| (mount.to_string(), Arc::unwrap_or_clone(timer))).collect()
    }

    pub fn prefix(&self) -> Vec<Segment> {
        self.read(|own, _| own.session().context.prefix.segments.clone())
    }
}
