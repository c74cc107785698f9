//! Decides the next step from what a mount runs to what is wanted of it. It reads nothing but its arguments.

use std::cmp::min_by_key;

use insula_core::{Error, ErrorKind, PERSONA, Result, ToolPolicy};
use insula_sandbox::Manifest;
use serde_json::Value;

use super::approval;
use super::code::Code;
use super::update::{Obstacle, Update};
use crate::settings::{MountSettings, checked_config};

pub(super) struct Running<'a> {
    pub settings: &'a MountSettings,
    pub code: Code<'a>,
    /// These three are what its instance was last given: its settings with their defaults, the grants that it runs
    /// without, and the fingerprint of its secrets.
    pub config: &'a Value,
    pub revoked: &'a [String],
    pub secrets: &'a str,
    /// The digest of an upgrade that did not start, and the settings that it was tried with.
    pub failed: Option<&'a (String, MountSettings)>,
    /// What is shown of its file.
    pub update: Option<&'a Update>,
}

/// Which code is to run.
#[derive(Clone, Copy)]
pub(crate) enum Choice<F> {
    /// The plugin's file, as far as nothing holds that back.
    Follow,
    /// What runs now. Only for settings that a mount can take live.
    Same,
    /// That very version, or it is an error.
    Exactly(F),
}

pub(super) struct Wanted<'a> {
    pub id: &'a str,
    pub settings: &'a MountSettings,
    pub choice: Choice<Code<'a>>,
    /// False for the Persona while a batch may be under way.
    pub may_stop: bool,
}

/// What is on disk for the wanted settings.
pub(super) struct Found<'a> {
    /// The plugin's file in the library.
    pub listed: Result<Code<'a>>,
    /// Whether the operator rolled back from that.
    pub is_declined: bool,
    /// The mount's own copy of what served last.
    pub kept: Option<Code<'a>>,
    /// Of those that the listed file declares, the secrets that have a value.
    pub secrets_set: &'a [String],
    /// The fingerprint of those that the running code declares.
    pub secrets: &'a str,
}

/// Which of the files that the plan was shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Running,
    Requested,
    Kept,
    Listed,
}

#[derive(Debug, PartialEq)]
pub(super) enum Step {
    /// The plugin need not be told of anything. Tool policies may be new, and who is offered the tools.
    Keep,
    /// Tell the instance of new settings or secrets.
    Reconfigure,
    /// Replace the instance, so that nothing stays open that it may no longer reach.
    Regrant,
    /// Show why the plugin's file does not serve, or no longer show that.
    Note(Option<Update>),
    /// Replace the code with no call lost.
    Upgrade(Source),
    Start(Source),
    /// For settings that cannot be taken live.
    Restart(Source),
    /// An upgrade or a restart that has to wait for the batch to end.
    AwaitBatch(Source),
    /// That code may not run under these settings.
    Forbid(Source, Error),
    /// There is no code to run.
    Fail(Error),
}

pub(super) fn plan(running: Option<&Running<'_>>, wanted: &Wanted<'_>, found: &Found<'_>) -> Step {
    let Some(running) = running else { return afresh(Step::Start, wanted, found) };
    let is_live = running.settings.can_change_live_to(wanted.settings, wanted.id);
    let upgrade = |code| if_allowed(Step::Upgrade, Source::Requested, code, wanted);
    let step = match wanted.choice {
        Choice::Same => adjust(running, wanted, found),
        Choice::Exactly(code) if is_live && code.digest != running.code.digest => upgrade(code),
        // New code proves itself as an upgrade before the restart that the other changes need.
        Choice::Exactly(code) if code.is_another_version_of(running.code) => upgrade(code),
        _ if !is_live => afresh(Step::Restart, wanted, found),
        _ => follow_file(running, wanted, found).unwrap_or_else(|| adjust(running, wanted, found)),
    };
    match step {
        Step::Upgrade(source) | Step::Restart(source) if !wanted.may_stop => Step::AwaitBatch(source),
        step => step,
    }
}

fn if_allowed(step: fn(Source) -> Step, source: Source, code: Code<'_>, wanted: &Wanted<'_>) -> Step {
    approval::check(code, wanted.settings).map_or_else(|why| Step::Forbid(source, why), |()| step(source))
}

fn afresh(step: fn(Source) -> Step, wanted: &Wanted<'_>, found: &Found<'_>) -> Step {
    match (wanted.choice, found.kept, &found.listed) {
        (Choice::Exactly(code), ..) => if_allowed(step, Source::Requested, code, wanted),
        // What served last comes first, so that a newer file has to prove itself as an upgrade.
        (_, Some(kept), _) => if_allowed(step, Source::Kept, kept, wanted),
        (_, None, Ok(listed)) => if_allowed(step, Source::Listed, *listed, wanted),
        (_, None, Err(why)) => Step::Fail(why.clone()),
    }
}

/// None if nothing is to be done or said about the plugin's file.
fn follow_file(running: &Running<'_>, wanted: &Wanted<'_>, found: &Found<'_>) -> Option<Step> {
    let update = match &found.listed {
        Err(why) => Some(Update::of(None, Obstacle::Unusable, why)),
        Ok(listed) if listed.digest == running.code.digest => None,
        Ok(listed) => {
            let has_failed =
                running.failed.is_some_and(|(digest, with)| digest == listed.digest && with == wanted.settings);
            match held_back(*listed, wanted.settings, found) {
                // Trying again would restart the old code at every reload.
                None if has_failed => return None,
                None => return Some(Step::Upgrade(Source::Listed)),
                update => update,
            }
        }
    };
    (update.as_ref() != running.update).then_some(Step::Note(update))
}

/// What can be told without starting the file.
fn held_back(listed: Code<'_>, mount: &MountSettings, found: &Found<'_>) -> Option<Update> {
    let grants = approval::unapproved(listed, mount);
    let secrets =
        approval::check_secrets(listed.manifest, mount, |name| found.secrets_set.iter().any(|set| set == name));
    let lacking = secrets.and_then(|()| checked_config(listed.manifest, &mount.config)).err();
    let (obstacle, reason) = if found.is_declined {
        (Obstacle::Declined, "you rolled back from it; mount it again to upgrade")
    } else if !grants.is_empty() {
        (Obstacle::Grants, "it asks for grants that are not approved")
    } else {
        (Obstacle::Input, lacking.as_ref()?.message.as_str())
    };
    Some(Update { grants, needs_input: lacking.is_some(), ..Update::of(Some(listed), obstacle, reason) })
}

/// For a mount that keeps its code.
fn adjust(running: &Running<'_>, wanted: &Wanted<'_>, found: &Found<'_>) -> Step {
    let manifest = running.code.manifest;
    let config = manifest.with_defaults(wanted.settings.config.clone().into());
    if let Err(why) = approval::check(running.code, wanted.settings) {
        Step::Forbid(Source::Running, why)
    } else if running.revoked != wanted.settings.revoked.as_slice() || manifest.grants_differ(running.config, &config) {
        Step::Regrant
    } else if *running.config != config || running.secrets != found.secrets {
        Step::Reconfigure
    } else {
        Step::Keep
    }
}

/// What becomes of a mount whose settings could not be applied.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Fallback {
    /// It goes on, less what those settings take away.
    Narrow,
    Stop,
    /// It is not running, and is listed with the reason.
    List,
}

/// Taking an approval away must stop a World. Any other bad edit leaves it running.
pub(super) fn fallback(id: &str, is_running: bool, why: &Error) -> Fallback {
    match why.kind {
        _ if !is_running => Fallback::List,
        ErrorKind::Denied if id != PERSONA => Fallback::Stop,
        _ => Fallback::Narrow,
    }
}

fn strictness(policy: ToolPolicy) -> u8 {
    match policy {
        ToolPolicy::Allow => 0,
        ToolPolicy::Ask => 1,
        ToolPolicy::Deny => 2,
        ToolPolicy::Off => 3,
    }
}

fn openness(guests: &Option<bool>) -> u8 {
    match guests {
        Some(false) => 0,
        None => 1,
        Some(true) => 2,
    }
}

/// The settings in force, less what the wanted ones take away, and with nothing that they give.
/// `policies` are those in force, by each tool's own name.
pub(super) fn narrowed(
    old: &MountSettings,
    wanted: &MountSettings,
    policies: Vec<(String, ToolPolicy)>,
    manifest: &Manifest,
) -> MountSettings {
    let mut mount = MountSettings { guests: min_by_key(old.guests, wanted.guests, openness), ..old.clone() };
    for (tool, now) in policies {
        let policy = wanted.tools.get(&tool).or(wanted.tools.get("*")).copied().unwrap_or_default();
        if strictness(policy) > strictness(now) {
            mount.tools.insert(tool, policy);
        }
    }
    let asked = manifest.requested().into_iter().map(|grant| grant.id);
    mount.revoked.extend(asked.filter(|grant| wanted.revoked.contains(grant) && !old.revoked.contains(grant)));
    mount
}
