//! All that a bot knows, as plain data. Only its own task changes it.

use std::sync::Arc;

use tokio::time::Instant;

use super::guests::{Guests, Stage};
use super::resident::Resident;
use crate::conversation::cycle::Conversation;
use crate::conversation::job::Job;
use crate::inbox::queued::Queued;
use crate::mounts::mount::Mount;
use crate::mounts::roster::Roster;
use crate::mounts::stay::Stay;
use crate::ports::{Model, Models, Timer, Write};
use crate::subsystems::budget::{Bill, Standing};
use crate::subsystems::commons::Commons;
use crate::subsystems::desk::Desk;
use crate::subsystems::forks::Forks;
use crate::subsystems::herald::Herald;
use crate::subsystems::journal::{Journal, Manner};
use crate::subsystems::model_choice::ModelChoice;
use crate::subsystems::watchdog::Watchdog;
use crate::types::{
    AlarmKind, ConversationId, Cursor, Error, Millis, Moment, Observation, PERSONA, Receipt, Result, Settings, Speech,
    WorldChange, keys,
};

/// What the state needs of the outside. The driver starts each, and its outcome comes back as an input.
pub(crate) enum Effect {
    Commit(Arc<[Write]>),
    Run(Arc<Stay>, Job, tracing::Span),
    Fire(Arc<Stay>, Arc<Mount>, Timer),
    /// Read the ledger's sums, and then call `review_caps` again.
    ReadTotals,
    /// Ask the store which guests have something to do.
    ReadDue,
    /// Bring a guest into memory, with those of its waiting events that are no later than the cursor.
    Wake {
        stay: Arc<Stay>,
        through: Cursor,
    },
    /// End all that a guest has running. It is in order if it was at rest, and is not being erased in mid-turn.
    Sleep {
        stay: Arc<Stay>,
        is_in_order: bool,
    },
    TellOwners(String),
}

type Consequence<T> = Box<dyn FnOnce(&mut BotState, &[Receipt]) -> T + Send + Sync>;

/// Writes, and what follows in memory once they are stored.
pub(crate) struct Plan<T> {
    pub writes: Vec<Write>,
    then: Consequence<T>,
}

impl<T> Plan<T> {
    pub fn new(writes: Vec<Write>, then: impl FnOnce(&mut BotState, &[Receipt]) -> T + Send + Sync + 'static) -> Self {
        Self { writes, then: Box::new(then) }
    }

    /// For when there turns out to be nothing to store.
    pub fn done(value: T) -> Self
    where
        T: Send + Sync + 'static,
    {
        Self::new(Vec::new(), |_, _| value)
    }
}

pub(crate) struct BotState {
    pub commons: Commons,
    pub main: Resident,
    pub guests: Guests,
    pub journal: Journal<Self>,
    pub desk: Desk,
    pub forks: Forks,
    pub herald: Herald,
    pub watchdog: Watchdog,
    /// The mount that is being handed a line of the operator, and the dedupe key for the event that it makes of it.
    pub expected_line: Option<(&'static str, String)>,
    /// Delivery and timers have begun.
    pub is_started: bool,
    /// When any conversation was last in a turn, or else when the bot was opened.
    pub last_active: Instant,
    pub effects: Vec<Effect>,
    /// Watchers are to look again.
    pub has_changed: bool,
}

fn asleep() -> Error {
    Error::unavailable("that conversation has gone to sleep")
}

impl BotState {
    pub fn new(commons: Commons, main: Resident, herald: Herald) -> Self {
        let (guests, desk, forks, watchdog, effects) = Default::default();
        Self {
            last_active: commons.now.instant,
            commons,
            main,
            guests,
            journal: Journal::new(),
            desk,
            forks,
            herald,
            watchdog,
            expected_line: None,
            is_started: false,
            effects,
            has_changed: false,
        }
    }

    pub fn roster(&self) -> &Roster {
        &self.commons.roster
    }

    pub fn resident(&self, id: &ConversationId) -> Result<&Resident> {
        if id.is_main() { Ok(&self.main) } else { Ok(&self.guests.present.get(id).ok_or_else(asleep)?.resident) }
    }

    pub fn resident_mut(&mut self, id: &ConversationId) -> Result<&mut Resident> {
        Ok(self.resident_and_commons(id)?.0)
    }

    pub fn resident_and_commons(&mut self, id: &ConversationId) -> Result<(&mut Resident, &mut Commons)> {
        let resident = match id.is_main() {
            true => &mut self.main,
            false => &mut self.guests.present.get_mut(id).ok_or_else(asleep)?.resident,
        };
        Ok((resident, &mut self.commons))
    }

    /// `main` first.
    pub fn residents(&self) -> impl Iterator<Item = &Resident> {
        [&self.main].into_iter().chain(self.guests.present.values().map(|guest| &guest.resident))
    }

    pub fn residents_mut(&mut self) -> impl Iterator<Item = &mut Resident> {
        [&mut self.main].into_iter().chain(self.guests.present.values_mut().map(|guest| &mut guest.resident))
    }

    /// Does nothing if the conversation is asleep.
    pub fn in_conversation(&mut self, id: &ConversationId, change: impl FnOnce(&mut Conversation, &mut Commons)) {
        if let Ok((resident, commons)) = self.resident_and_commons(id) {
            resident.decide(commons, change);
        }
    }

    pub fn start(&mut self) {
        self.is_started = true;
        self.commons.review_price();
        self.watchdog.start(self.commons.now.instant);
        self.main.conversation.start();
        let awake = self.guests.present.values_mut().filter(|guest| guest.stage == Stage::Awake);
        awake.for_each(|guest| guest.resident.conversation.start());
        self.guests.expect_at(Some(0));
    }

    pub fn begin_closing(&mut self) {
        self.commons.is_closing = true;
        self.journal.stop_insisting();
    }

    /// For when the task ends.
    pub fn drop_waiters(&mut self) {
        self.journal = Journal::new();
        self.main.conversation.drop_borrowers();
    }

    /// For a panic. The bot goes on taking events, and a guest is tried again after a sleep.
    pub fn crash(&mut self, id: &ConversationId, why: &str) {
        self.has_changed = true;
        let message = match id.is_main() {
            true => {
                format!("the bot has stopped on a fault in Insula: {why}. Events are kept until the host is restarted")
            }
            false => format!("the conversation {id} has stopped on a fault in Insula: {why}. It is tried again later"),
        };
        self.in_conversation(id, |conversation, commons| {
            conversation.halt();
            commons.raise(AlarmKind::Crashed, message);
        });
    }

    /// Hands a plan to the journal. `reply` gets what the plan gives, or why it failed.
    pub fn store<T: 'static>(
        &mut self,
        manner: Manner,
        plan: Result<Plan<T>>,
        reply: impl FnOnce(&mut Self, Result<T>) + Send + Sync + 'static,
    ) {
        match plan {
            // Its turn has come, so there is nothing to wait for.
            Ok(Plan { writes, then }) if writes.is_empty() && manner == Manner::InTurn => {
                let outcome = then(self, &[]);
                reply(self, Ok(outcome));
            }
            Ok(Plan { writes, then }) => {
                let settle = move |bot: &mut Self, stored: Result<&[Receipt]>| {
                    let outcome = stored.map(|receipts| then(bot, receipts));
                    reply(bot, outcome);
                };
                self.journal.push(writes, manner, Box::new(settle));
            }
            Err(why) => reply(self, Err(why)),
        }
    }

    /// The plan is made only when all that were made this way before it have been stored or have failed.
    pub fn store_in_turn<T: 'static>(
        &mut self,
        make: impl FnOnce(&mut Self) -> Result<Plan<T>> + Send + Sync + 'static,
        reply: impl FnOnce(&mut Self, Result<T>) + Send + Sync + 'static,
    ) {
        self.journal.wait_for_turn(Box::new(|bot| {
            let plan = make(bot);
            bot.store(Manner::InTurn, plan, reply);
        }));
    }

    /// Adds an attempt's row to a plan, which spares that a sync of its own.
    pub fn with_bill<T: 'static>(&mut self, Plan { mut writes, then }: Plan<T>, bill: Option<Bill>) -> Plan<T> {
        let Some(Bill { row, key, reservation, release }) = bill else { return Plan { writes, then } };
        let (ts, tally, today) = (row.ts, row.tally(), self.commons.today());
        if !row.conversation.is_main() {
            self.commons.budget.guests.add(today, &row.counted);
            writes.push(Write::save(keys::GUESTS_OUTLAY, &self.commons.budget.guests));
            if let Ok(guest) = self.resident_mut(&row.conversation) {
                let outlay = guest.conversation.outlay_mut();
                outlay.add(today, &row.counted);
                writes.push(Write::save_in(&row.conversation, keys::OUTLAY, outlay));
            }
        }
        writes.extend([Write::Usage(row.into()), Write::forget(&key)]);
        Plan::new(writes, move |bot, receipts| {
            release.dismiss();
            bot.commons.budget.settle(reservation, ts, &tally);
            let value = then(bot, receipts);
            bot.review_caps();
            value
        })
    }

    /// The store's answer to `Effect::Commit`.
    pub fn committed(&mut self, answer: Result<Vec<Receipt>>) {
        let writes = self.journal.finish(&answer, self.commons.now.instant);
        self.commons.set_alarm(AlarmKind::Store, answer.as_ref().err().map(|why| why.message.clone()));
        self.has_changed = true;
        let Ok(receipts) = answer else { return self.commons.roster.doubt_state_sizes() };
        let appended = writes.iter().filter_map(|write| match write {
            Write::Append { event, .. } => Some(event),
            _ => None,
        });
        for (event, receipt) in appended.zip(receipts).filter(|(_, receipt)| !receipt.duplicate) {
            self.commons.latest = self.commons.latest.max(receipt.cursor);
            if let Some(speech) = Speech::of(event, receipt.cursor) {
                self.in_conversation(&event.conversation, |conversation, _| conversation.overhear(speech));
            }
        }
    }

    /// Puts an item on a conversation's bus, or keeps it until that is awake.
    pub fn enqueue(&mut self, id: &ConversationId, item: Queued, gate_text: &str) {
        let item = Queued { arrived: self.commons.now.instant, ..item };
        if !id.is_main() && self.guests.present.get(id).is_none_or(|guest| guest.stage != Stage::Awake) {
            return self.guests.keep_for(id, (item, gate_text.into()));
        }
        let moments = self.queue_quietly(id, item, gate_text);
        moments.into_iter().for_each(|moment| self.commons.company(id).tell_persona(moment));
    }

    /// Returns what the Persona is to be told. A guest's flood raises no alarm, since their share bounds its cost.
    pub fn queue_quietly(&mut self, id: &ConversationId, item: Queued, gate_text: &str) -> Vec<Moment> {
        if id.is_main() {
            self.watchdog.note_inflow(&item, &mut self.commons.health, self.commons.now);
        }
        self.resident_mut(id).map(|resident| resident.bus_mut().push(item, gate_text)).unwrap_or_default()
    }

    pub fn observe(&self, id: &ConversationId, observation: Observation) {
        if let Ok(resident) = self.resident(id) {
            resident.conversation.scene().observe(&self.commons, observation);
        }
    }

    /// Guests are told nothing of the owner's Worlds.
    pub fn announce(&mut self, id: &str, change: WorldChange) {
        self.commons.roster.mark_drifted(id);
        if id == PERSONA {
            self.guests.ask_all_to_leave();
        } else if self.main.conversation.is_running() {
            let moment = Moment::WorldChanged { id: id.into(), change };
            self.commons.company(&ConversationId::MAIN).tell_persona(moment);
        }
    }

    /// When the owner is next to be told of trouble, if there is a chat to do that in.
    pub fn next_tiding(&self) -> Option<Millis> {
        let has_a_chat = self.roster().ready().any(|seat| !seat.owner_chats.is_empty());
        (has_a_chat && self.is_started && !self.commons.is_closing)
            .then(|| self.herald.next_at(&self.commons.health))?
    }

    pub fn set_settings(&mut self, settings: Settings) {
        let now = self.commons.now.instant;
        self.residents_mut().for_each(|resident| resident.bus_mut().set_batching(settings.batching, now));
        let before = std::mem::replace(&mut self.commons.settings, settings);
        let is_new_zone = before.zone != self.commons.settings.zone;
        if is_new_zone {
            self.commons.roster.mark_drifted(PERSONA);
        }
        if is_new_zone || before.caps != self.commons.settings.caps || before.guests != self.commons.settings.guests {
            self.try_again();
        }
    }

    /// A turn that the old models left unanswered is taken up at once.
    pub fn set_models(&mut self, models: Models) {
        self.commons.models = ModelChoice::new(models);
        self.commons.health.clear(AlarmKind::Truncation);
        self.start_afresh();
    }

    /// For a model that has passed a test. If it is this bot's, whatever made its calls fail is over.
    pub fn note_working(&mut self, model: &Arc<dyn Model>) {
        let Commons { models, health, .. } = &self.commons;
        if models.is_primary(model)
            && (health.last_error().is_some() || models.is_on_fallback() || health.has(AlarmKind::Prefix))
        {
            self.start_afresh();
        }
    }

    /// Drops what was said of earlier calls. The next one tells whether it still holds.
    fn start_afresh(&mut self) {
        self.commons.models.return_to_primary();
        self.commons.health.clear(AlarmKind::Provider);
        self.commons.health.forget_errors();
        self.try_again();
    }

    fn try_again(&mut self) {
        self.commons.review_price();
        self.review_caps();
        self.residents_mut().for_each(|resident| resident.conversation.try_again());
    }

    /// How the bot stands under each cap, or none if the ledger's sums have to be read first.
    pub fn standings(&self, now: Millis) -> Option<Vec<Standing>> {
        let Commons { budget, settings, models, .. } = &self.commons;
        budget.standings(settings, models.facts().as_ref(), self.main.session().size(&self.commons).total, now)
    }

    /// Raises or ends the warning that a cap is near.
    pub fn review_caps(&mut self) {
        let Some(caps) = self.standings(self.commons.now.wall) else { return self.effects.push(Effect::ReadTotals) };
        let warning = caps.iter().find_map(Standing::warning).filter(|_| !self.commons.health.has(AlarmKind::Budget));
        self.commons.set_alarm(AlarmKind::BudgetWarning, warning);
    }
}
