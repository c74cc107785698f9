//! A bot that runs, as the API and the commands use it. No read waits for a turn or for a change of its mounts.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use insula_core::usage::UsageRow;
use insula_core::{
    CORE, ConversationId, Core, Cursor, Error, Event, LoggedRequest, Millis, NewAttachment, PERSONA, Page, Request,
    Result, Slumber, StopReport, ToolPolicy,
};
use insula_sandbox::{PluginFile, WasmPlugin};
use insula_store::{BotStore, DataKind, DataSize, UsageAggregate, UsageQuery};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::conversations::Conversations;
use super::erasing::Erasing;
use super::memory_editor::MemoryEditor;
use super::opening::{self, Parts};
use super::retention::Eraser;
use super::stores::Stores;
use crate::defaults::TERMINAL;
use crate::files;
use crate::in_force::{Overrides, ProviderInUse, SettingsInForce};
use crate::memory::FileMemory;
use crate::mount::sleep::{self, Held};
use crate::mount::{
    self, Change, Command, Done, Kept, MountError, MountRequest, Mounts, PromptView, Queue, Rollback, WorldState,
    WorldView, follow, view, worker,
};
use crate::settings::{BotSettings, Preferences, Retention};
use crate::shared::{Mode, Shared};

/// What a change of mounts that is under way is given before Core shuts down, and again after that to undo itself.
const LAST_CHANGE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub(super) enum Beginning<'a> {
    Start,
    /// With the mounts that ran other code than their files hold.
    Waking(&'a [Held]),
}

/// A caller must await each command to its end, as the API does even when its client has gone. Dropping one does not
/// withdraw a change of mounts, and may leave another change saved but not in force.
pub struct Bot {
    shared: Arc<Shared>,
    core: Arc<Core>,
    stores: Stores,
    erasing: Arc<Erasing>,
    settings: Arc<SettingsInForce>,
    prompts: Arc<Overrides>,
    mounts: Arc<Mounts>,
    queue: Queue,
    /// When each of the files of Memory that the Persona protects was last seen to change.
    protected_changed: Mutex<Vec<Option<SystemTime>>>,
}

/// For its supervisor and the host.
impl Bot {
    pub(super) async fn start(
        shared: Arc<Shared>,
        name: &str,
        settings: BotSettings,
        beginning: Beginning<'_>,
    ) -> Result<Arc<Self>> {
        let is_waking = matches!(beginning, Beginning::Waking(_));
        let Parts { core, store, memories, settings, prompts, mounts } =
            opening::open(&shared, name, settings, is_waking).await?;
        let protected_changed = Mutex::new(protected_changed(&mounts, memories.main()));
        let stores = Stores { bot: name.into(), shared: shared.clone(), core: core.clone(), store, memories };
        let erasing = Arc::new(Erasing::of(stores.clone()));
        // Before any guest wakes, so that one who has come back finds none of their old files.
        erasing.finish().await.unwrap_or_else(|why| tracing::error!("{why}"));
        if shared.mode == Mode::Serve {
            if let Beginning::Waking(held) = beginning {
                sleep::resume(&mounts, held).await;
            } else {
                let between_batches = core.between_batches().await;
                follow::persona(&mounts, true).await;
                drop(between_batches);
                let _none_was_running = follow::worlds(&mounts).await;
            }
            core.start().await;
        }
        let queue = worker::spawn(mounts.clone());
        Ok(Arc::new(Self { shared, core, stores, erasing, settings, prompts, mounts, queue, protected_changed }))
    }

    pub(super) fn mounts(&self) -> &Arc<Mounts> {
        &self.mounts
    }

    pub(super) fn settings(&self) -> &SettingsInForce {
        &self.settings
    }

    pub(super) fn has_all_mounts(&self) -> bool {
        self.mounts.map_slots(|_, slot| slot.mounted.is_ok()).into_iter().all(|is_mounted| is_mounted)
    }

    /// Whether no change of its mounts is under way, and they would all start again with the code that they run.
    pub(super) async fn would_wake_as_it_is(&self) -> bool {
        let mounts = self.mounts.clone();
        self.queue.ask(Command::IsIdle).await == Some(true)
            && files::blocking(move || Ok(sleep::would_resume(&mounts))).await == Ok(true)
    }

    /// None if it has something to do, and then it goes on as before.
    pub(super) async fn fall_asleep(&self) -> Option<Slumber> {
        let slumber = self.core.fall_asleep().await?;
        self.queue.close();
        self.queue.until_ended().await;
        self.stores.store.close().await.unwrap_or_else(|why| tracing::warn!("closing its database: {why}"));
        Some(slumber)
    }

    /// Once it is listed: the providers may have changed while it was not, and its problems can now be shown.
    pub(super) async fn catch_up(&self) {
        self.choose_models().await;
        self.settings.note_unfit_waits();
        let prompts = self.mounts.reload_prompts().await;
        self.shared.note_of(self.name(), "", prompts);
    }

    /// Applies all of the catalog that it can, and notes what it could not. Another Persona is left waiting.
    /// It waits for the compiler and for its Worlds to start, unless the bot is about to stop.
    pub(super) async fn reload(&self) {
        let retention = self.settings.get().retention;
        let read = self.settings.reload().await;
        self.follow_protected_files().await;
        self.follow_retention(&retention).await;
        let prompts = self.mounts.reload_prompts().await;
        let refused =
            if self.shared.mode == Mode::Serve { self.queue.unless_closed(self.follow_mounts()).await } else { None };
        let refused = refused.unwrap_or(Ok(()));
        if !self.shared.closing.is_cancelled() {
            self.shared.note_of(self.name(), "", read.and(refused).and(prompts));
        }
    }

    async fn follow_mounts(&self) -> Result<()> {
        self.ask(Command::FollowPersona).await?;
        // Not in the queue, so that the API can revoke a grant meanwhile. The next edit by hand has to wait.
        for file in mount::uncompiled(&self.shared, &self.settings.get()) {
            let _told_when_it_is_mounted = self.shared.unless_closing(file.compile()).await?;
        }
        self.ask(Command::FollowWorlds).await
    }

    /// `done` goes when the Persona that was left waiting has taken over, or has to wait for long.
    pub(super) fn swap_waiting_persona(&self, done: Done) {
        if self.mounts.waiting_persona().is_some() {
            self.queue.send(Command::SwapPersona(done));
        }
    }

    /// No further change of its mounts is begun, and no reload waits for one.
    pub(super) fn prepare_to_stop(&self) {
        self.queue.close();
    }

    /// A change of mounts may outlast this. If the host ends before it does, the next start undoes it.
    pub(super) async fn shutdown(&self) -> Vec<StopReport> {
        self.queue.close();
        let _or_it_fails_with_core = timeout(LAST_CHANGE, self.queue.until_ended()).await;
        let mut reports = self.core.shutdown().await;
        let _or_it_is_left_behind = timeout(LAST_CHANGE, self.queue.until_ended()).await;
        // The hourly pass may have been broken off while it forgot guests.
        self.erasing.finish().await.unwrap_or_else(|why| tracing::error!("{why}"));
        let failure = self.stores.store.close().await.err();
        reports.extend(failure.map(|why| StopReport {
            id: CORE.into(),
            failure: Some(why.message),
            checks: Vec::new(),
        }));
        reports
    }

    /// For a bot that goes while the host stays: after this, no change of mounts writes its files or its secrets.
    pub(super) async fn shutdown_in_full(&self) {
        self.shutdown().await;
        self.queue.until_ended().await;
    }

    pub(crate) async fn choose_models(&self) {
        self.settings.choose_models().await;
    }

    /// The Persona puts these files of Memory into the prefix, so an edit by hand renews that.
    pub(crate) async fn follow_protected_files(&self) {
        let (mounts, memory) = (self.mounts.clone(), self.stores.memories.main().clone());
        let Ok(changed) = files::blocking(move || Ok(protected_changed(&mounts, &memory))).await else { return };
        let before = std::mem::replace(&mut *self.protected_changed.lock(), changed.clone());
        if before != changed {
            self.core.reload_prefix().await;
        }
    }

    async fn follow_retention(&self, before: &Retention) {
        if self.settings.get().retention != *before && self.shared.mode == Mode::Serve {
            self.apply_retention().await;
        }
    }

    pub(crate) async fn apply_retention(&self) {
        self.eraser().apply(self.settings.get().retention).await;
    }

    /// Whether its settings name this plugin, or the file of this name.
    pub(crate) fn wants_plugin(&self, plugin: &str, file: &str) -> bool {
        let personas =
            self.settings.mount(PERSONA).into_iter().chain(self.mounts.slot(PERSONA).map(|slot| slot.settings));
        let mut mounts = self.settings.worlds().into_iter().chain(personas.map(|mount| (PERSONA.to_owned(), mount)));
        mounts.any(|(id, mount)| mount.plugin_of(&id) == plugin || mount.file.as_deref() == Some(file))
    }

    /// The ids under which it is to run this file.
    pub(crate) fn mounts_of(&self, file: &PluginFile) -> Vec<String> {
        let mut wanted = self.settings.worlds();
        wanted.extend(self.mounts.slot(PERSONA).map(|slot| (PERSONA.to_owned(), slot.settings)));
        wanted.retain(|id, mount| match &mount.file {
            Some(name) => !file.bundled && *name == file.name,
            None => file.id() == Some(mount.plugin_of(id)),
        });
        wanted.into_keys().collect()
    }

    /// The ids that run what this file held at another time, each with that version.
    pub(crate) fn other_versions_of(&self, file: &PluginFile) -> Vec<(String, String)> {
        let versions = self.mounts.map_slots(|id, slot| {
            let running = slot.mounted.as_ref().ok().filter(|running| !running.file.bundled && !file.bundled)?;
            let is_other = running.file.name == file.name && running.file.digest != file.digest;
            is_other.then(|| (id.to_owned(), running.plugin.manifest().version.clone()))
        });
        versions.into_iter().flatten().collect()
    }

    pub(crate) fn uses_provider(&self, name: &str) -> bool {
        let used = self.provider();
        used.name == name || used.fallback.as_deref() == Some(name)
    }

    async fn ask<T, E: From<Error>>(
        &self,
        command: impl FnOnce(oneshot::Sender<Result<T, E>>) -> Command,
    ) -> Result<T, E> {
        self.queue.ask(command).await.unwrap_or_else(|| Err(self.shared.unanswered(self.name()).into()))
    }

    async fn change(&self, id: &str, change: Change) -> Result<()> {
        self.ask(|reply| Command::Change(id.into(), change, reply)).await
    }

    fn store(&self) -> &Arc<dyn BotStore> {
        &self.stores.store
    }

    fn eraser(&self) -> Eraser<'_> {
        Eraser { stores: &self.stores, guests: &self.erasing }
    }
}

fn protected_changed(mounts: &Mounts, memory: &FileMemory) -> Vec<Option<SystemTime>> {
    mounts.running(PERSONA).map(|(_, persona)| memory.changed(&persona.plugin.manifest().protected)).unwrap_or_default()
}

/// Its session and its settings.
impl Bot {
    pub fn name(&self) -> &str {
        &self.stores.bot
    }

    /// Core's own handle, for the session: its status, its output, and steering it.
    pub fn core(&self) -> &Arc<Core> {
        &self.core
    }

    /// Hands a line from the operator to the World mounted as `terminal`. One whose `id` is known is not handed twice.
    pub async fn chat(&self, id: Option<String>, text: String, attachments: Vec<NewAttachment>) -> Result<Cursor> {
        let mounts = self.mounts.clone();
        let handing = async move {
            let (_, terminal) =
                mounts.running(TERMINAL).map_err(|why| why.context("chat needs the World `terminal`"))?;
            terminal.plugin.chat(text, attachments).await
        };
        self.core.hand_line(TERMINAL, id, handing).await
    }

    pub fn provider(&self) -> ProviderInUse {
        self.settings.provider()
    }

    /// Sets the bot's provider, or its fallback. Only the fallback can be none.
    pub async fn use_provider(&self, provider: Option<&str>, as_fallback: bool) -> Result<()> {
        self.settings.save_provider(provider, as_fallback).await
    }

    pub fn preferences(&self) -> Preferences {
        Preferences::of(self.settings.get())
    }

    /// Writes only the keys that `change` changes.
    pub async fn change_preferences(
        &self,
        revision: Option<&str>,
        change: impl FnOnce(&mut Preferences) -> Result<()>,
    ) -> Result<()> {
        let retention = self.settings.get().retention;
        self.settings.save_preferences(revision, change).await?;
        self.follow_retention(&retention).await;
        Ok(())
    }

    pub async fn prompts(&self) -> Vec<PromptView> {
        view::prompts(&self.mounts).await.into_iter().map(|(_, view)| view).collect()
    }

    /// With no text, the plugin's own applies again.
    pub async fn override_prompt(
        &self,
        mount: &str,
        key: &str,
        text: Option<&str>,
        revision: Option<&str>,
    ) -> Result<()> {
        let found = view::prompts(&self.mounts)
            .await
            .into_iter()
            .find(|(_, view)| view.mount == mount && view.prompt.key == key);
        let (folder, _) = found.ok_or_else(|| Error::not_found(format!("{mount:?} has no prompt {key:?}")))?;
        // An edit by hand that has not been reported yet counts too.
        let _reported_by_the_next_reload = self.mounts.reload_prompts().await;
        if self.prompts.set(&folder, key, text, revision)? {
            self.core.reload_prefix().await;
        }
        Ok(())
    }
}

/// Its mounts. Where it makes sense, `persona` can stand for a World's id. Changes are made in the order of asking.
impl Bot {
    pub fn worlds(&self) -> Vec<WorldView> {
        view::worlds(&self.mounts)
    }

    pub fn world(&self, id: &str) -> Result<WorldView> {
        view::world(&self.mounts, id)
    }

    /// By id, the Persona included. Much cheaper than their views.
    pub fn mount_states(&self) -> Vec<(String, WorldState)> {
        view::states(&self.mounts)
    }

    /// The id of the plugin that is the Persona.
    pub fn persona(&self) -> String {
        self.mounts.slot(PERSONA).map(|slot| slot.settings.plugin_of(PERSONA).to_owned()).unwrap_or_default()
    }

    pub fn plugin(&self, id: &str) -> Result<Arc<WasmPlugin>> {
        self.mounts.running(id).map(|(_, running)| running.plugin)
    }

    /// Where the host listens for hooks alone, if it does.
    pub fn hooks_address(&self) -> Option<SocketAddr> {
        self.shared.listeners.get(1).copied()
    }

    /// Mounts a World, changes or upgrades a mount, or swaps the Persona. If that fails, nothing is saved.
    pub async fn mount(&self, id: &str, request: MountRequest) -> Result<(), MountError> {
        self.ask(|reply| Command::Mount(id.into(), Box::new(request), reply)).await
    }

    /// Its settings, approval, policies, secrets, timers and questions go. Its events and all that is `kept` stay.
    pub async fn unmount(&self, id: &str) -> Result<StopReport> {
        self.ask(|reply| Command::Unmount(id.into(), reply)).await
    }

    /// Starts it again, and gives a newer file that failed another try.
    pub async fn restart_world(&self, id: &str) -> Result<()> {
        self.change(id, Change::Restart).await
    }

    /// What a rollback would change. Blocks.
    pub fn rollback_of(&self, id: &str) -> Result<Rollback> {
        mount::preview_rollback(&self.mounts, id)
    }

    pub async fn roll_back(&self, id: &str) -> Result<()> {
        self.change(id, Change::RollBack).await
    }

    /// Takes a grant away from a mount, or gives one back that was approved before.
    pub async fn set_revoked(&self, id: &str, grant: &str, revoked: bool) -> Result<()> {
        self.change(id, Change::Grant { grant: grant.into(), revoked }).await
    }

    /// For one tool, or with `*` for all that have no policy of their own.
    pub async fn set_tool_policy(&self, id: &str, tool: &str, policy: Option<ToolPolicy>) -> Result<()> {
        self.change(id, Change::Policy { tool: tool.into(), policy }).await
    }

    /// What a plugin would find if it were mounted under this id.
    pub async fn kept(&self, id: &str, plugin: &str) -> Result<Kept> {
        mount::kept(&self.mounts, id, plugin).await
    }

    /// Deletes all that, so that the plugin starts afresh.
    pub async fn forget(&self, id: &str, plugin: &str) -> Result<()> {
        self.change(id, Change::Forget { plugin: plugin.into() }).await
    }
}

/// What it has stored.
impl Bot {
    pub async fn events(&self, cursors: Vec<Cursor>) -> Result<Vec<Event>> {
        self.store().events(cursors).await
    }

    pub async fn latest_cursor(&self) -> Result<Cursor> {
        self.store().latest().await
    }

    pub fn conversations(&self) -> Conversations {
        Conversations::new(self.stores.clone(), self.erasing.clone())
    }

    pub async fn memory(&self, conversation: &ConversationId) -> Result<MemoryEditor> {
        MemoryEditor::open(self.stores.clone(), conversation).await
    }

    /// Of one conversation, or of all.
    pub async fn usage_rows(
        &self,
        conversation: Option<ConversationId>,
        from: Millis,
        to: Millis,
        page: Page,
    ) -> Result<Vec<(u64, UsageRow)>> {
        match conversation {
            Some(conversation) => self.store().usage_rows_of(conversation, from, to, page).await,
            None => self.store().usage_rows(from, to, page).await,
        }
    }

    pub async fn usage_report(&self, query: UsageQuery) -> Result<UsageAggregate> {
        insula_store::report(&**self.store(), self.core.zone(), query).await
    }

    pub async fn request(&self, id: String) -> Result<Option<(LoggedRequest, Request)>> {
        self.store().request(id).await
    }

    pub async fn data_sizes(&self) -> Result<Vec<DataSize>> {
        self.store().sizes().await
    }

    pub async fn delete_before(&self, kind: DataKind, before: Millis) -> Result<u64> {
        self.eraser().delete_before(kind, before).await
    }

    /// Deletes the events stored since the host started.
    pub async fn clear_run(&self) -> Result<()> {
        self.eraser().clear_run().await
    }
}
