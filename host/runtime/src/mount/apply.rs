//! Carries out the steps of a plan. Whoever lets the Persona be stopped is between batches.

use std::sync::Arc;

use insula_core::{Error, ErrorKind, PERSONA, Result, StopReport};
use insula_sandbox::{Change, Manifest, PluginFile};
use tracing::Instrument;

use super::code::Code;
use super::place::mask_config;
use super::plan::{self, Choice, Fallback, Source, Step};
use super::serving::Serving;
use super::survey::Survey;
use super::table::Mounts;
use super::update::{Obstacle, Update};
use crate::settings::MountSettings;

pub(super) enum Outcome {
    Applied,
    /// This file has to wait for the batch to end.
    Waiting(Arc<PluginFile>),
}

/// A mount on its way to the wanted settings.
struct Transition<'a> {
    mounts: &'a Mounts,
    id: &'a str,
    wanted: &'a MountSettings,
    /// With the settings in force. Readers see it only at the end, so never new code with old settings.
    running: Option<(MountSettings, Serving)>,
    choice: Choice<Arc<PluginFile>>,
    /// The mount's table when the operator's request began.
    read: Option<&'a MountSettings>,
}

/// Plans and applies until the mount is as wanted, or cannot be.
pub(super) async fn converge(
    mounts: &Mounts,
    id: &str,
    wanted: &MountSettings,
    choice: Choice<Arc<PluginFile>>,
    may_stop: bool,
) -> Result<Outcome> {
    Transition { mounts, id, wanted, running: mounts.running(id).ok(), choice, read: None }.run(may_stop).await
}

/// For the operator's request, which began when the mount's table was `read`. An upgrade saves `wanted`.
pub(super) async fn put_requested(
    mounts: &Mounts,
    id: &str,
    wanted: &MountSettings,
    choice: Choice<Arc<PluginFile>>,
    read: Option<&MountSettings>,
) -> Result<()> {
    Transition { mounts, id, wanted, running: mounts.running(id).ok(), choice, read }.run(true).await.map(drop)
}

pub(super) async fn put(
    mounts: &Mounts,
    id: &str,
    wanted: &MountSettings,
    choice: Choice<Arc<PluginFile>>,
) -> Result<()> {
    converge(mounts, id, wanted, choice, true).await.map(drop)
}

/// A World that cannot be mounted is listed with the reason, and harms nothing else. Returns a change that a running
/// mount could not be given.
pub(super) async fn put_or_note(mounts: &Mounts, id: &str, wanted: &MountSettings) -> Option<Error> {
    let why = put(mounts, id, wanted, Choice::Follow).await.err()?;
    let fallback = plan::fallback(id, mounts.core.mount_status(id).is_some(), &why);
    match fallback {
        Fallback::Narrow => {
            narrow(mounts, id, wanted).await;
            return Some(why);
        }
        Fallback::Stop => drop(mounts.core.stop_world(id).await),
        Fallback::List => {}
    }
    if mounts.set_slot(id, wanted, Err(why.clone())).and_then(|before| before.mounted.err()).as_ref() != Some(&why) {
        tracing::error!(mount = id, "it cannot be mounted: {why}");
    }
    None
}

/// For settings that cannot be applied, or not yet: what they take away goes now, and nothing is given.
pub(super) async fn narrow(mounts: &Mounts, id: &str, wanted: &MountSettings) {
    let Ok((old, running)) = mounts.running(id) else { return };
    let mount =
        plan::narrowed(&old, wanted, mounts.policies_in_force(id, &old.tool_prefix), &running.plugin.manifest());
    if mount != old
        && let Err(why) = put(mounts, id, &mount, Choice::Same).await
    {
        tracing::error!(mount = id, "the permissions that its settings take away are still in force: {why}");
    }
}

impl Transition<'_> {
    async fn run(mut self, may_stop: bool) -> Result<Outcome> {
        let outcome = loop {
            // Boxed, since the futures of all that call this would each hold a copy.
            if let Some(outcome) = Box::pin(self.advance(may_stop)).await.transpose() {
                break outcome;
            }
        };
        self.publish();
        outcome
    }

    /// Takes one step, and gives nothing if another is to follow. Each such step leaves less to choose, so they end.
    async fn advance(&mut self, may_stop: bool) -> Result<Option<Outcome>> {
        let (mounts, id, wanted) = (self.mounts, self.id, self.wanted);
        let (survey, step) = Survey::take(mounts.place(id), self.running.as_ref(), wanted, &self.choice, may_stop)?;
        match step {
            Step::Fail(why) => Err(why),
            Step::Forbid(source, why) => {
                mask_config(wanted, &*survey.file(source)?.manifest.clone()?);
                Err(why)
            }
            Step::AwaitBatch(source) => Ok(Some(Outcome::Waiting(survey.file(source)?))),
            Step::Start(source) | Step::Restart(source) => {
                self.publish();
                // If what served last does not start, no other code takes its place unasked: mounting again does that.
                start(mounts, id, wanted, survey.file(source)?).await?;
                if source != Source::Kept {
                    return Ok(Some(Outcome::Applied));
                }
                (self.running, self.choice) = (mounts.running(id).ok(), Choice::Follow);
                Ok(None)
            }
            Step::Note(update) => {
                self.note(update);
                Ok(None)
            }
            Step::Upgrade(source) => self.upgrade(source, survey.file(source)?).await.map(|()| None),
            Step::Regrant | Step::Reconfigure | Step::Keep => self.adjust(&step).await.map(|()| Some(Outcome::Applied)),
        }
    }

    fn publish(&mut self) {
        if let Some((settings, serving)) = self.running.take() {
            self.mounts.set_slot(self.id, &settings, Ok(serving));
        }
    }

    /// Settles that the mount keeps its code.
    fn note(&mut self, update: Option<Update>) {
        self.choice = Choice::Same;
        let Some((_, serving)) = &mut self.running else { return };
        if let Some(Update { reason, .. }) = update.as_ref().filter(|_| update != serving.update) {
            tracing::warn!(mount = self.id, "its file has changed, and the old version goes on serving: {reason}");
        }
        serving.update = update;
    }

    /// That the plugin's file does not start is only noted, unless the operator asked for it.
    async fn upgrade(&mut self, source: Source, file: Arc<PluginFile>) -> Result<()> {
        let Some((old, serving)) = &mut self.running else { return Ok(()) };
        let upgraded = upgrade(self.mounts, self.id, serving, old, self.wanted, &file, self.read).await;
        if old.can_change_live_to(self.wanted, self.id) {
            self.choice = Choice::Same;
        }
        match upgraded {
            Err(why) if source == Source::Listed => {
                self.note(Some(Update::of(Code::of(&file).ok(), Obstacle::Failed, why)));
                Ok(())
            }
            upgraded => upgraded,
        }
    }

    /// Gives a running plugin new settings, secrets, policies or grants.
    async fn adjust(&mut self, step: &Step) -> Result<()> {
        let (mounts, id, wanted) = (self.mounts, self.id, self.wanted);
        let Some((in_force, serving)) = &mut self.running else { return Ok(()) };
        let file = serving.file.clone();
        let mut given = mounts.place(id).terms(wanted, &file)?;
        mounts.place(id).versions().forget_deleted_secrets(&serving.given, &given)?;
        mounts.core.set_tool_policies(id, &wanted.tools).await?;
        if in_force.guests != wanted.guests {
            mounts.core.set_guests(id, wanted.guests).await?;
            // Now, since what follows may fail, and the way back has to see the difference.
            in_force.guests = wanted.guests;
        }
        match step {
            Step::Regrant => replace_instance(mounts, id, serving, wanted, &file, Change::Terms).await?,
            Step::Reconfigure => {
                let failure = serving.plugin.reconfigure(&given.environment.settings).await.err();
                failure.iter().for_each(|why| tracing::warn!(mount = id, "it failed to take its new settings: {why}"));
                // An instance that has ended is followed by one that starts with them.
                let has_ended =
                    |kind| matches!(kind, ErrorKind::Crashed | ErrorKind::TimedOut | ErrorKind::Unavailable);
                serving.refusal = failure.filter(|why| !has_ended(why.kind)).map(|why| why.message);
                mounts.core.reload_prefix().await;
                serving.given = given;
            }
            _ => {
                // It has not been told of a secret that changed after the survey. The next plan must see that.
                given.secrets.clone_from(&serving.given.secrets);
                serving.given = given;
            }
        }
        in_force.clone_from(wanted);
        Ok(())
    }
}

/// In place of what runs under the id, if anything does.
pub(super) async fn start(mounts: &Mounts, id: &str, mount: &MountSettings, file: Arc<PluginFile>) -> Result<()> {
    let (serving, spec) = mounts.place(id).prepare(mount, file.clone()).await?;
    let plugin = serving.plugin.clone();
    let mounting = async {
        match id {
            PERSONA => mounts.core.replace_persona(plugin, spec).await,
            _ => mounts.core.remount_world(plugin, spec).await,
        }
    };
    let started = mounting.instrument(mounts.core.span()).await;
    if started.is_ok() || id != PERSONA {
        mounts.set_slot(id, mount, started.clone().map(|()| serving));
    }
    started?;
    mounts.place(id).keep_serving(&file);
    claim(mounts, id, &*file.manifest.clone()?).await;
    Ok(())
}

/// For a plugin that has started: its own secrets and prompts take the place of those that were under its id.
async fn claim(mounts: &Mounts, id: &str, manifest: &Manifest) {
    if let Err(why) = mounts.belongings.claim(id, manifest) {
        tracing::error!(mount = id, "its secrets and prompts could not be put in their place: {why}");
    }
    let _reported_by_the_next_reload = mounts.reload_prompts().await;
}

/// From the code that runs with the settings `before` to this file with `mount`.
async fn upgrade(
    mounts: &Mounts,
    id: &str,
    serving: &mut Serving,
    before: &MountSettings,
    mount: &MountSettings,
    file: &Arc<PluginFile>,
    read: Option<&MountSettings>,
) -> Result<()> {
    let (old, was_given) = (serving.file.clone(), serving.given.clone());
    let (checkpoint, versions) = (mounts.place(id).checkpoint(), mounts.place(id).versions());
    mounts.place(id).check_secrets(mount, &*file.manifest.clone()?)?;
    serving.failed = Some((file.digest.clone(), mount.clone()));
    // The operator's request has opened it, and its settings are not saved yet.
    let is_requested = checkpoint.is_open();
    if !is_requested {
        checkpoint.begin(None, mount, &[])?;
    }
    let started = replace_instance(mounts, id, serving, mount, file, Change::Upgrade).await;
    let mut written = started.clone().and_then(|()| versions.keep_previous_terms(&was_given));
    written = written.and_then(|()| versions.upgraded(&old, file));
    if written.is_ok() && is_requested {
        written = mounts.settings.save_mount(id, mount, read, None).await;
    }
    if started.is_ok() && written.is_err() {
        // What runs must be what the next start would find.
        let restored = checkpoint.restore_versions();
        replace_instance(mounts, id, serving, before, &old, Change::Rollback).await?;
        restored?;
    }
    if written.is_ok() || !is_requested {
        checkpoint.end()?;
    }
    written?;
    (serving.failed, serving.update) = (None, None);
    mounts.core.span().in_scope(|| tracing::info!(mount = id, "upgraded from {}", file.name));
    claim(mounts, id, &serving.plugin.manifest()).await;
    serving.plugin.confirm_upgrade().await
}

/// Core keeps the same mount, and no call is lost.
pub(super) async fn replace_instance(
    mounts: &Mounts,
    id: &str,
    serving: &mut Serving,
    mount: &MountSettings,
    file: &Arc<PluginFile>,
    change: Change,
) -> Result<()> {
    let given = mounts.place(id).terms(mount, file)?;
    file.compile().await?;
    serving.plugin.change(file, given.environment.clone(), change).instrument(mounts.core.span()).await?;
    (serving.file, serving.given, serving.refusal) = (file.clone(), given, None);
    Ok(())
}

/// Its timers, questions, hidden flag and kept versions go too, whether or not it runs.
pub(super) async fn take_down(mounts: &Mounts, id: &str) -> StopReport {
    let never_ran = StopReport { id: id.into(), failure: None, checks: Vec::new() };
    let report = mounts.core.unmount_world(id).await.unwrap_or(never_ran);
    mounts.remove_slot(id);
    mounts.place(id).versions().forget();
    report
}
