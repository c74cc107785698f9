//! Commands to a bot's task, which carries them out in order.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

use super::bot_state::{BotState, Plan};
use super::guests::Hold;
use crate::inbox::queued::Queued;
use crate::inbox::taken::{PutBack, Taken};
use crate::mounts::ration::Ration;
use crate::mounts::terms::Terms;
use crate::ports::Write;
use crate::subsystems::budget::Bill;
use crate::subsystems::journal::Manner;
use crate::types::{ConversationId, Delivery, Halted, Receipt, Result, Undo};

pub(crate) type Command = Box<dyn FnOnce(&mut BotState) + Send + Sync>;

/// It keeps nothing of the bot alive. The queue has no bound, so what a plugin asks goes through `on_behalf_of`.
#[derive(Clone)]
pub(crate) struct Remote {
    commands: mpsc::UnboundedSender<Command>,
    ration: Option<Arc<Ration>>,
}

impl Remote {
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Command>) {
        let (sender, commands) = mpsc::unbounded_channel();
        (Self { commands: sender, ration: None }, commands)
    }

    /// One whose questions and plans first wait for a place in the mount's ration.
    pub fn on_behalf_of(&self, mount: &Terms) -> Self {
        Self { commands: self.commands.clone(), ration: Some(mount.ration.clone()) }
    }

    async fn place(&self, among: fn(&Ration) -> &Arc<Semaphore>) -> Option<OwnedSemaphorePermit> {
        among(self.ration.as_ref()?).clone().acquire_owned().await.ok()
    }

    /// For what no watcher needs to look again for.
    pub fn tell_quietly(&self, command: impl FnOnce(&mut BotState) + Send + Sync + 'static) {
        // Its log lines say which round or call they belong to.
        let span = tracing::Span::current();
        let _has_ended = self.commands.send(Box::new(move |bot| span.in_scope(|| command(bot))));
    }

    pub fn tell(&self, command: impl FnOnce(&mut BotState) + Send + Sync + 'static) {
        self.tell_quietly(|bot| {
            bot.has_changed = true;
            command(bot);
        });
    }

    /// Sends the command when the result is dropped.
    pub fn on_drop(&self, command: impl FnOnce(&mut BotState) + Send + Sync + 'static) -> Undo {
        let remote = self.clone();
        Undo::new(move || remote.tell(command))
    }

    pub async fn ask_quietly<T: Send + 'static>(
        &self,
        command: impl FnOnce(&mut BotState) -> T + Send + Sync + 'static,
    ) -> Result<T, Halted> {
        let (reply, answer) = oneshot::channel();
        let place = self.place(|ration| &ration.commands).await;
        self.tell_quietly(|bot| drop((reply.send(command(bot)), place)));
        answer.await.map_err(|_| Halted)
    }

    pub async fn ask<T: Send + 'static>(
        &self,
        command: impl FnOnce(&mut BotState) -> T + Send + Sync + 'static,
    ) -> Result<T, Halted> {
        self.ask_quietly(|bot| {
            bot.has_changed = true;
            command(bot)
        })
        .await
    }

    /// Has a plan made and stored. Its consequence follows whether or not the caller still waits.
    pub async fn store<T: Send + 'static>(
        &self,
        manner: Manner,
        make: impl FnOnce(&mut BotState) -> Result<Plan<T>> + Send + Sync + 'static,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        let place =
            self.place(if manner == Manner::InTurn { |ration| &ration.turns } else { |ration| &ration.plans }).await;
        let reply = |_: &mut BotState, outcome| drop((reply.send(outcome), place));
        self.tell_quietly(move |bot| match manner {
            Manner::InTurn => bot.store_in_turn(make, reply),
            _ => {
                let plan = make(bot);
                bot.store(manner, plan, reply);
            }
        });
        answer.await.map_err(|_| Halted)?
    }

    /// With no writes, this waits for all that went to the journal before.
    pub async fn write(&self, writes: Vec<Write>) -> Result<()> {
        self.store(Manner::Once, |_| Ok(Plan::new(writes, |_, _| ()))).await
    }

    /// For work that cannot be refused: tries until the store has room again, or the bot shuts down.
    pub async fn insist<T: Send + 'static>(&self, plan: Plan<T>) -> Result<T, Halted> {
        self.insist_with_bill(plan, None).await
    }

    pub async fn commit(&self, writes: Vec<Write>, bill: Option<Bill>) -> Result<Vec<Receipt>, Halted> {
        self.insist_with_bill(Plan::new(writes, |_, receipts| receipts.to_vec()), bill).await
    }

    pub async fn insist_with_bill<T: Send + 'static>(&self, plan: Plan<T>, bill: Option<Bill>) -> Result<T, Halted> {
        self.store(Manner::Insist, |bot| Ok(bot.with_bill(plan, bill))).await.map_err(|_| Halted)
    }

    /// Takes items off a conversation's bus.
    pub async fn take(
        &self,
        conversation: &ConversationId,
        wanted: impl Fn(&Queued) -> bool + Send + Sync + 'static,
    ) -> Result<Taken> {
        let (remote, from, back_to) = (self.clone(), conversation.clone(), conversation.clone());
        let put_back: PutBack = Arc::new(move |items| {
            let id = back_to.clone();
            remote.tell(move |bot| match bot.resident_mut(&id) {
                Ok(resident) => resident.bus_mut().put_back(items),
                Err(_) => bot.guests.call_up(id),
            });
        });
        self.ask_quietly(move |bot| Ok(Taken::new(bot.resident_mut(&from)?.bus_mut().remove(wanted), put_back))).await?
    }

    /// Keeps a guest in memory, or out of it, until the result is dropped.
    pub fn hold(&self, hold: Hold, guest: &ConversationId) -> Undo {
        let (held, released) = (guest.clone(), guest.clone());
        self.tell_quietly(move |bot| bot.guests.hold(hold, held));
        let remote = self.clone();
        Undo::new(move || remote.tell_quietly(move |bot| bot.guests.release(hold, released)))
    }

    /// Settles items for good, or returns them to the bus if that cannot be stored.
    pub async fn settle(&self, taken: Taken, to: Delivery) -> Result<Vec<Queued>> {
        if taken.is_empty() {
            return Ok(Vec::new());
        }
        let writes = vec![Write::Settle { cursors: taken.cursors(), to }];
        self.store(Manner::Once, |_| Ok(Plan::new(writes, |_, _| taken.keep()))).await
    }
}
