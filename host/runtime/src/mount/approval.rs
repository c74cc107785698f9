//! What a plugin may run with. No rule here reads anything but its arguments. Whether a newer file takes over from
//! the one that runs is decided by `held_back` in `plan`.

use insula_core::{Error, Result};
use insula_sandbox::{Grant, Manifest, PluginKind};

use super::code::Code;
use crate::defaults::TERMINAL;
use crate::settings::MountSettings;

#[derive(Debug, PartialEq)]
pub enum MountError {
    /// For an upgrade, only the grants that are new.
    NeedsApproval {
        grants: Vec<Grant>,
        digest: String,
    },
    Refused(Error),
}

impl From<Error> for MountError {
    fn from(why: Error) -> Self {
        Self::Refused(why)
    }
}

/// Whether it is the bundled World through which the operator chats.
pub(super) fn is_terminal(code: Code<'_>) -> bool {
    code.bundled && code.manifest.id == TERMINAL
}

/// What the plugin asks for and has not been given. Bundled Personas and `terminal` come approved.
pub(super) fn unapproved(code: Code<'_>, mount: &MountSettings) -> Vec<Grant> {
    let manifest = code.manifest;
    let trusted = is_terminal(code) || (code.bundled && manifest.kind == PluginKind::Persona);
    // A system that could not confine programs at the time of approval may be able to now.
    let in_force = || mount.approved.iter().filter(|id| !mount.revoked.contains(id));
    let was_unconfined = |grant: &Grant| {
        let mut programs = in_force().filter_map(|id| id.strip_suffix("unconfined"));
        code.bundled && programs.any(|program| program.starts_with("process:") && grant.id.starts_with(program))
    };
    let is_decided = |id: &String| mount.approved.contains(id) || mount.revoked.contains(id);
    // A release may add an optional secret. It gives nothing until the operator sets it, so it stops no mount.
    let is_of_added_secret = |grant: &Grant| {
        let Some(name) = grant.id.strip_prefix("secret:").and_then(|rest| rest.split(':').next()) else { return false };
        let is_optional = manifest.secrets.get(name).is_some_and(|secret| !secret.required);
        code.bundled && is_optional && !mount.approved.is_empty() && !is_decided(&format!("secret:{name}"))
    };
    let is_settled =
        |grant: &Grant| trusted || is_decided(&grant.id) || was_unconfined(grant) || is_of_added_secret(grant);
    manifest.requested().into_iter().filter(|grant| !is_settled(grant)).collect()
}

/// Binds the settings to this file, and adds what it asks for to their approval if the operator `consents`.
/// `shown` is the digest of the file that they looked at, if they gave one.
pub(super) fn approve(
    mount: &mut MountSettings,
    code: Code<'_>,
    shown: Option<&str>,
    consents: bool,
) -> Result<(), MountError> {
    if shown.is_some_and(|shown| shown.trim_start_matches("sha256:") != code.digest) {
        return Err(Error::conflict(format!("{} has changed since you saw it; look at it again", code.name)).into());
    }
    let bound = std::mem::replace(&mut mount.file, (!code.bundled).then(|| code.name.to_owned()));
    if bound.is_some() && bound != mount.file {
        mount.approved.clear();
    }
    let grants = unapproved(code, mount);
    if !grants.is_empty() && !consents {
        return Err(MountError::NeedsApproval { grants, digest: code.digest.into() });
    }
    mount.approved.extend(grants.into_iter().map(|grant| grant.id));
    Ok(())
}

/// Fails unless the code may run under these settings.
pub(super) fn check(code: Code<'_>, mount: &MountSettings) -> Result<()> {
    let manifest = code.manifest;
    let lacking: Vec<String> = unapproved(code, mount).into_iter().map(|grant| grant.id).collect();
    if !lacking.is_empty() {
        let (plugin, lacking) = (&manifest.id, lacking.join("`, `"));
        return Err(Error::denied(format!(
            "`{plugin}` asks for grants that are not approved (`{lacking}`); mount it again to approve them"
        )));
    }
    if let Some(name) = manifest.inbound_secrets().find(|name| mount.approved.contains(&format!("secret:{name}:write")))
    {
        let advice = "unmount the World, and mount it again with a new value";
        return Err(Error::invalid(format!(
            "an earlier version could write `{name}`, so it cannot guard requests; {advice}"
        )));
    }
    Ok(())
}

/// A secret whose use is revoked is not needed.
pub(super) fn check_secrets(manifest: &Manifest, mount: &MountSettings, is_set: impl Fn(&str) -> bool) -> Result<()> {
    match manifest.without(&mount.revoked).secrets.into_iter().find(|(name, spec)| spec.required && !is_set(name)) {
        Some((name, _)) => Err(Error::invalid(format!("it needs the secret `{name}`, which has no value"))),
        None => Ok(()),
    }
}
