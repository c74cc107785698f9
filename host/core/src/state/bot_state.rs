//! All that a bot knows, as plain data. Only its own task changes it.

use std::sync::Arc;

use crate::conversation::cycle::Conversation;
use crate::conversation::job::Job;
use crate::conversation::session::Session;
use crate::inbox::bus::Bus;
use crate::inbox::queued::Queued;
use crate::mounts::mount::Mount;
use crate::mounts::roster::Roster;
use crate::ports::{Model, Models, Timer, Write};
use crate::subsystems::budget::{Bill, Standing};
use crate::subsystems::commons::Commons;
use crate::subsystems::desk::Desk;
use crate::subsystems::forks::Forks;
use crate::subsystems::journal::{Journal, Manner};
use crate::subsystems::last_requests::LastRequests;
use crate::subsystems::model_choice::ModelChoice;
use crate::subsystems::timers::Timers;
use crate::subsystems::watchdog::Watchdog;
use crate::types::{AlarmKind, Millis, Moment, Observation, PERSONA, Receipt, Result, Settings, Speech, WorldChange};

/// What the state needs of the outside. The driver starts each, and its outcome comes back as an input.
pub(crate) enum Effect {
    Commit(Arc<[Write]>),
    Run(Job, tracing::Span),
    Fire(Arc<Mount>, Timer),
    /// Read the ledger's sums, and then call `review_caps` again.
    ReadTotals,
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
    pub conversation: Conversation,
    pub journal: Journal<Self>,
    pub timers: Timers,
    pub desk: Desk,
    pub forks: Forks,
    pub last_requests: LastRequests,
    pub watchdog: Watchdog,
    /// The mount that is being handed a line of the operator, and the dedupe key for the event that it makes of it.
    pub expected_line: Option<(&'static str, String)>,
    /// Delivery and timers have begun.
    pub is_started: bool,
    pub effects: Vec<Effect>,
    /// Watchers are to look again.
    pub has_changed: bool,
}

impl BotState {
    pub fn new(commons: Commons, conversation: Conversation, timers: Timers) -> Self {
        let (desk, forks, last_requests, watchdog, effects) = Default::default();
        Self {
            commons,
            conversation,
            journal: Journal::new(),
            timers,
            desk,
            forks,
            last_requests,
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

    pub fn session(&self) -> &Session {
        &self.conversation.scene().session
    }

    pub fn bus(&self) -> &Bus {
        &self.conversation.scene().bus
    }

    pub fn bus_mut(&mut self) -> &mut Bus {
        self.conversation.bus_mut()
    }

    pub fn start(&mut self) {
        self.is_started = true;
        self.commons.review_price();
        self.watchdog.start(self.commons.now.instant);
        self.conversation.start();
    }

    pub fn begin_closing(&mut self) {
        self.commons.is_closing = true;
        self.journal.stop_insisting();
    }

    /// For when the task ends.
    pub fn drop_waiters(&mut self) {
        self.journal = Journal::new();
        self.conversation.drop_borrowers();
    }

    /// For a panic. The bot goes on taking events.
    pub fn crash(&mut self, why: &str) {
        self.conversation.halt();
        self.has_changed = true;
        let advice = "Events are kept until the host is restarted";
        self.commons.raise(AlarmKind::Crashed, format!("the bot has stopped on a fault in Insula: {why}. {advice}"));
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
    pub fn with_bill<T: 'static>(Plan { mut writes, then }: Plan<T>, bill: Option<Bill>) -> Plan<T> {
        let Some(Bill { row, key, reservation, release }) = bill else { return Plan { writes, then } };
        let (ts, tally) = (row.ts, row.tally());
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
            Speech::of(event, receipt.cursor).into_iter().for_each(|speech| self.conversation.overhear(speech));
        }
    }

    /// Puts an item on its conversation's bus.
    pub fn enqueue(&mut self, item: Queued, gate_text: &str) {
        self.queue_quietly(item, gate_text).into_iter().for_each(|moment| self.roster().tell_persona(moment));
    }

    /// Returns what the Persona is to be told.
    pub fn queue_quietly(&mut self, item: Queued, gate_text: &str) -> Vec<Moment> {
        let now = self.commons.now;
        self.watchdog.note_inflow(&item, &mut self.commons.health, now);
        self.bus_mut().push(Queued { arrived: now.instant, ..item }, gate_text)
    }

    pub fn observe(&self, observation: Observation) {
        self.conversation.scene().observe(&self.commons, observation);
    }

    pub fn announce(&mut self, id: &str, change: WorldChange) {
        self.commons.roster.mark_drifted(id);
        if id != PERSONA && self.conversation.is_running() {
            self.roster().tell_persona(Moment::WorldChanged { id: id.into(), change });
        }
    }

    pub fn set_settings(&mut self, settings: Settings) {
        let now = self.commons.now.instant;
        self.bus_mut().set_batching(settings.batching, now);
        let before = std::mem::replace(&mut self.commons.settings, settings);
        let is_new_zone = before.zone != self.commons.settings.zone;
        if is_new_zone {
            self.commons.roster.mark_drifted(PERSONA);
        }
        if is_new_zone || before.caps != self.commons.settings.caps {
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
        self.conversation.try_again();
    }

    /// How the bot stands under each cap, or none if the ledger's sums have to be read first.
    pub fn standings(&self, now: Millis) -> Option<Vec<Standing>> {
        let Commons { budget, settings, models, .. } = &self.commons;
        budget.standings(settings, models.facts().as_ref(), self.session().size(&self.commons).total, now)
    }

    /// Raises or ends the warning that a cap is near.
    pub fn review_caps(&mut self) {
        let Some(caps) = self.standings(self.commons.now.wall) else { return self.effects.push(Effect::ReadTotals) };
        let warning = caps.iter().find_map(Standing::warning).filter(|_| !self.commons.health.has(AlarmKind::Budget));
        self.commons.set_alarm(AlarmKind::BudgetWarning, warning);
    }
}
