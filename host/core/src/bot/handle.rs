//! The host's handle on a running bot.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use chrono_tz::Tz;
use tokio::sync::{Semaphore, broadcast, oneshot};

use super::opening::Parts;
use super::visit::Visit;
use super::{closing, erasing, mounting, opening, operator, sleeping};
use crate::capability::supervision::copy_state;
use crate::inbox::queued::Queued;
use crate::ports::{History, Model, Models, Persona, Plugin, Write, load_in};
use crate::state::bot_state::{BotState, Plan};
use crate::state::link::Link;
use crate::state::questions;
use crate::subsystems::budget::Standing;
use crate::subsystems::health::Health;
use crate::subsystems::journal::Manner;
use crate::types::usage::CapStatus;
use crate::types::{
    Activity, Alarm, AlarmKind, Answer, Approval, Blob, ConversationId, Cursor, Maker, Millis, MountSpec, Question,
    Record, Request, Result, Settings, Slumber, StopReport, ToolPolicy, Update, WorldStatus, keys, limits,
};
use crate::work::attachments::any_attachment;
use crate::work::probe::{Probe, probe_model};
use crate::work::{ledger, pictures};

/// A method that is not `async` needs nothing of the bot's task, and goes by the state as it stands. The others return
/// once the task has done them. It has the methods of a visit to `main`, too.
pub struct Core {
    link: Arc<Link>,
    main: Visit,
    last_of_earlier_runs: Cursor,
    one_line_at_a_time: Arc<Semaphore>,
}

impl Deref for Core {
    type Target = Visit;

    fn deref(&self) -> &Visit {
        &self.main
    }
}

impl Core {
    /// Recovers what the last run left and starts the Persona. Nothing is delivered until `start`.
    pub async fn open(parts: Parts) -> Result<Arc<Self>> {
        let (link, last_of_earlier_runs) = opening::open(parts).await?;
        let main = Visit::new(link.visit(&ConversationId::MAIN).await?);
        Ok(Arc::new(Self { link, main, last_of_earlier_runs, one_line_at_a_time: Arc::new(Semaphore::new(1)) }))
    }

    /// Begins delivery and timers. Worlds mounted before this are not announced to the Persona.
    pub async fn start(&self) {
        self.command(BotState::start).await;
    }

    /// Ends the conversations, closes their open calls, and stops every plugin. Reports those that have something to say.
    pub async fn shutdown(&self) -> Vec<StopReport> {
        closing::shut_down(&self.link, false).await
    }

    /// For a command that means nothing to a bot that has shut down.
    async fn command(&self, command: impl FnOnce(&mut BotState) + Send + Sync + 'static) {
        let _has_shut_down = self.link.remote.ask(command).await;
    }

    async fn store(&self, write: Write, then: impl FnOnce(&mut BotState) + Send + Sync + 'static) -> Result<()> {
        self.link.remote.store(Manner::Once, |_| Ok(Plan::new(vec![write], |bot, _| then(bot)))).await
    }

    // Settings and models

    pub async fn set_settings(&self, settings: Settings) {
        self.command(|bot| bot.set_settings(settings)).await;
    }

    /// A turn that the old models left unanswered is taken up at once.
    pub async fn set_models(&self, models: Models) {
        self.command(|bot| bot.set_models(models)).await;
    }

    /// For a model that has passed a test. If it is this bot's, whatever made its calls fail is over.
    pub async fn note_working(&self, model: &Arc<dyn Model>) {
        let model = model.clone();
        self.command(move |bot| bot.note_working(&model)).await;
    }

    /// Makes one call to a model, on this bot's ledger and under its caps. No tool is run.
    pub async fn probe(&self, model: Arc<dyn Model>) -> Result<Probe> {
        probe_model(&self.link, model).await
    }

    /// For conditions that are watched outside Core. With no message, the alarm is over.
    pub async fn set_alarm(&self, kind: AlarmKind, message: Option<String>) {
        let _has_shut_down = self.link.remote.ask_quietly(move |bot| bot.commons.set_alarm(kind, message)).await;
    }

    // Mounts

    pub async fn mount_world(&self, plugin: Arc<dyn Plugin>, spec: MountSpec) -> Result<()> {
        mounting::mount_world(&self.link, plugin, spec).await
    }

    /// Stops the World under this id, if there is one, and starts another that inherits its timers.
    pub async fn remount_world(&self, plugin: Arc<dyn Plugin>, spec: MountSpec) -> Result<()> {
        mounting::remount_world(&self.link, plugin, spec).await
    }

    /// Its timers, questions and hidden flag wait for its next start. Gives nothing if it was not running.
    pub async fn stop_world(&self, id: &str) -> Option<StopReport> {
        mounting::stop_world(&self.link, id).await
    }

    /// A World that is not running, as after a failed start, loses its timers, questions and hidden flag too.
    pub async fn unmount_world(&self, id: &str) -> Result<StopReport> {
        mounting::unmount_world(&self.link, id).await
    }

    pub async fn set_visible(&self, id: &str, visible: bool) -> Result<()> {
        mounting::set_visible(&self.link, id, visible).await
    }

    /// By a tool's own name, or `*` for the rest. It applies to the next call.
    pub async fn set_tool_policies(&self, id: &str, policies: &BTreeMap<String, ToolPolicy>) -> Result<()> {
        let (id, policies) = (id.to_owned(), policies.clone());
        self.link.remote.ask(move |bot| bot.commons.roster.set_policies(&id, policies)).await?
    }

    /// Whether all guests are offered its tools, or none. Without a word, those that it keeps to their rooms are.
    pub async fn set_guests(&self, id: &str, guests: Option<bool>) -> Result<()> {
        let id = id.to_owned();
        self.link.remote.ask(move |bot| bot.commons.roster.set_guests(&id, guests)).await?
    }

    /// Resolves between `main`'s batches, and keeps the next one from starting until the guard is dropped.
    pub async fn between_batches(&self) -> impl Send + use<> {
        let (remote, (lend, lent)) = (self.link.remote.clone(), oneshot::channel());
        let borrower = move || drop(lend.send(remote.on_drop(|bot| bot.main.conversation.give_back())));
        self.link.remote.tell_quietly(|bot| bot.main.conversation.lend(Box::new(borrower)));
        lent.await.ok()
    }

    /// For a caller that holds `between_batches`. Memory and the sessions stay. If the new Persona does not start, the
    /// old one is started again. Each guest gets the new one at their next rest.
    pub async fn replace_persona(&self, new: Arc<dyn Persona>, spec: MountSpec) -> Result<()> {
        mounting::replace_persona(&self.link, new, spec).await
    }

    /// Reopens a mount's last upgrade, so that the earlier version gets its own state whenever it starts.
    pub async fn begin_rollback(&self, id: &str, plugin: &str, to_version: &str) -> Result<()> {
        self.write(copy_state(&format!("{id}/{plugin}"), Some("previous"), Some("attempt"), Some(to_version))).await
    }

    /// For a change to the store that means nothing to the bot's state, such as emptying that of a mount which has
    /// gone.
    pub async fn write(&self, writes: Vec<Write>) -> Result<()> {
        self.link.remote.write(writes).await
    }

    // Conversations

    /// Wakes it if need be.
    pub async fn visit(&self, id: &ConversationId) -> Result<Visit> {
        self.link.visit(id).await.map(Visit::new)
    }

    /// None while it is asleep.
    pub fn presence(&self, id: &ConversationId) -> Option<Activity> {
        self.link.read(|bot| bot.resident(id).ok().map(|own| own.conversation.scene().shown.activity))
    }

    pub fn awake_guests(&self) -> Vec<ConversationId> {
        self.link.read(|bot| bot.guests.present.keys().cloned().collect())
    }

    /// By itself, whatever the bot is. Wakes nobody.
    pub async fn is_guest_paused(&self, id: &ConversationId) -> Result<bool> {
        load_in(&*self.link.ports.store, id, keys::PAUSED).await
    }

    /// Each conversation whose events go to another, with that other.
    pub fn links(&self) -> BTreeMap<ConversationId, ConversationId> {
        self.link.read(|bot| bot.roster().links.clone())
    }

    /// From now on, the events that are routed to `from` go to `into`. With none, they go to `from` again.
    pub async fn link(&self, from: ConversationId, into: Option<ConversationId>) -> Result<()> {
        erasing::link(&self.link, from, into).await
    }

    /// Ends a guest's conversation and deletes all that the store holds of it. It cannot begin anew until the result is
    /// dropped.
    pub async fn forget(&self, id: &ConversationId) -> Result<impl Send + Sync + use<>> {
        erasing::forget(&self.link, id).await
    }

    /// Of every conversation.
    pub fn all_history(&self) -> History {
        History::of(self.link.ports.store.clone())
    }

    /// As a visit's `attachment`, but it wakes nobody.
    pub async fn attachment_in(&self, id: &ConversationId, handle: &str) -> Result<Blob> {
        any_attachment(&self.only_to_read(id), handle).await
    }

    pub async fn restore_pictures_in(&self, id: &ConversationId, request: &mut Request, handles: &[String]) {
        pictures::restore_pictures(&self.only_to_read(id), request, handles).await;
    }

    fn only_to_read(&self, id: &ConversationId) -> Arc<Link> {
        Link::to(self.link.hub.clone(), id).unwrap_or_else(|_| self.link.with(self.link.stay.of_guest(id.clone())))
    }

    // Sleep

    /// None if the bot has something to do.
    pub fn idle_since(&self) -> Option<Millis> {
        sleeping::idle_since(&self.link)
    }

    /// Resolves once it has had nothing to do for as long as its settings say.
    pub async fn until_idle(&self) {
        sleeping::until_idle(&self.link).await;
    }

    /// Shuts the bot down if it has nothing to do. It is then to be opened with `is_waking`.
    pub async fn fall_asleep(&self) -> Option<Slumber> {
        sleeping::fall_asleep(&self.link).await
    }

    // What the operator can do

    /// Deletes this run's events, those that wait included. Their cursors are not used again.
    pub async fn clear_run(&self) -> Result<()> {
        let earlier = self.last_of_earlier_runs;
        let is_cleared = move |item: &Queued| item.cursors().iter().any(|cursor| *cursor > earlier);
        let clear = move |bot: &mut BotState| {
            bot.main.bus_mut().remove(is_cleared);
            bot.guests.drop_items(is_cleared);
        };
        self.store(Write::ClearRun(self.link.run.clone()), clear).await
    }

    /// Has the next requests stored whole, because those that they would build on are gone.
    pub async fn forget_last_requests(&self) {
        self.command(|bot| bot.residents_mut().for_each(|own| own.last_requests.forget_all())).await;
    }

    pub fn cancel_fork(&self, id: u64) -> bool {
        self.link.read(|bot| bot.forks.cancel(|fork| fork.id == id))
    }

    pub async fn decide(&self, id: &str, allow: bool) -> Result<()> {
        let id = id.to_owned();
        self.link.remote.ask(move |bot| bot.desk.decide(&id, allow)).await?
    }

    /// No text, or a blank one, skips the question.
    pub async fn answer(&self, id: &str, text: Option<&str>) -> Result<()> {
        let text = text.map(str::trim).filter(|text| !text.is_empty());
        limits::chars_fit("the answer", text.unwrap_or_default(), limits::ANSWER_CHARS)?;
        let (id, answer) = (id.to_owned(), text.map_or(Answer::Skipped, |text| Answer::Answered(text.into())));
        self.link.remote.store(Manner::InTurn, |bot| questions::close(bot, id, answer)).await
    }

    /// Runs a mount's tool outside any session, and returns exactly what the model would get: text, and failure.
    pub async fn call_tool(&self, mount: &str, name: &str, arguments: String) -> Result<(String, bool)> {
        operator::call_tool(&self.link, mount, name, arguments).await
    }

    /// Runs `handing`, which has the mount push the operator's line. With an `id` that was used before, that stores
    /// nothing.
    pub async fn hand_line(
        &self,
        mount: &'static str,
        id: Option<String>,
        handing: impl Future<Output = Result<Cursor>> + Send + 'static,
    ) -> Result<Cursor> {
        limits::fits("a line's id", id.as_ref().map_or(0, String::len), limits::NAME_BYTES)?;
        let expected = id.map(|id| (mount, format!("line/{id}")));
        operator::hand_line(&self.link, self.one_line_at_a_time.clone(), expected, handing).await
    }

    // What the operator can see

    /// A watcher that falls behind loses updates; it never slows the bot.
    pub fn subscribe(&self) -> broadcast::Receiver<Update> {
        self.link.subscribe()
    }

    /// Those in force for the bot's present model.
    pub async fn caps(&self) -> Result<Vec<CapStatus>> {
        Ok(ledger::standings(&self.link).await?.into_iter().map(Standing::status).collect())
    }

    /// A plugin's instance keeps the span that it was started in, and its log lines get their bot from that.
    pub fn span(&self) -> tracing::Span {
        self.link.stay.span.clone()
    }

    pub fn now(&self) -> Millis {
        self.link.now().wall
    }

    pub fn zone(&self) -> Tz {
        self.link.read(|bot| bot.commons.settings.zone)
    }

    pub fn alarms(&self) -> Vec<Alarm> {
        self.link.read(|bot| bot.commons.alarms())
    }

    /// Unless it was a guest's call, which the status tells of with their conversation.
    pub fn last_error(&self) -> Option<String> {
        let is_mains = |health: &&Health| health.last_error_about().is_main();
        self.link.read(|bot| Some(&bot.commons.health).filter(is_mains)?.last_error().map(String::from))
    }

    pub fn stand_in(&self) -> Option<Maker> {
        self.link.read(|bot| bot.commons.models.stand_in().map(|model| model.facts().maker))
    }

    pub fn approvals(&self) -> Vec<Approval> {
        self.link.read(|bot| bot.desk.approvals())
    }

    /// Oldest first.
    pub fn questions(&self) -> Vec<Question> {
        self.link.read(|bot| bot.desk.questions())
    }

    /// A running fork's context, with what the model is writing now at its end.
    pub fn fork_records(&self, id: u64) -> Option<Vec<Arc<Record>>> {
        self.link.read(|bot| bot.forks.records(id))
    }

    pub fn mount_status(&self, id: &str) -> Option<WorldStatus> {
        self.link.read(|bot| bot.roster().status_of(id))
    }

    /// A mount's prompt as it was last filled in: the variables, and the result. Both are empty if it never was.
    pub fn last_render(&self, mount: &str, key: &str) -> Result<(Vec<(String, String)>, String)> {
        self.link.read(|bot| Ok(bot.roster().get(mount)?.renders.get(key).cloned().unwrap_or_default()))
    }
}
