//! Reads what a plan is made from, and keeps the files that it names until the step has been taken.

use std::sync::Arc;

use insula_core::Result;
use insula_sandbox::PluginFile;

use super::code::Code;
use super::place::Place;
use super::plan::{Choice, Found, Running, Source, Step, Wanted, plan};
use super::serving::Serving;
use crate::settings::MountSettings;

pub(super) struct Survey {
    running: Option<Arc<PluginFile>>,
    requested: Option<Arc<PluginFile>>,
    kept: Option<Arc<PluginFile>>,
    listed: Result<Arc<PluginFile>>,
}

impl Survey {
    pub fn take(
        place: Place<'_>,
        running: Option<&(MountSettings, Serving)>,
        settings: &MountSettings,
        choice: &Choice<Arc<PluginFile>>,
        may_stop: bool,
    ) -> Result<(Self, Step)> {
        let (requested, choice) = match choice {
            Choice::Follow => (None, Choice::Follow),
            Choice::Same => (None, Choice::Same),
            Choice::Exactly(file) => (Some(file.clone()), Choice::Exactly(Code::of(file)?)),
        };
        // The kept copy has to be read whole and hashed, so only a mount that may start from it looks.
        let stays_up = running.is_some_and(|(old, _)| old.can_change_live_to(settings, place.id));
        let kept = if stays_up || requested.is_some() { None } else { place.last_serving(settings) };
        let listed = place.listed(settings);
        let serving = running.map(|(_, serving)| serving.file.clone());

        let other = listed.as_ref().ok().filter(|file| serving.as_ref().is_some_and(|now| now.digest != file.digest));
        let found = Found {
            listed: listed.as_ref().map_err(Clone::clone).and_then(|file| Code::of(file)),
            is_declined: other.is_some_and(|file| place.versions().is_declined(file)),
            kept: kept.as_deref().map(Code::of).transpose()?,
            secrets_set: &other.map(|file| place.secrets_set(file)).unwrap_or_default(),
            secrets: &serving.as_ref().map(|file| place.fingerprint(file)).unwrap_or_default(),
        };
        let running = running.map(facts).transpose()?;
        let step = plan(running.as_ref(), &Wanted { id: place.id, settings, choice, may_stop }, &found);
        Ok((Self { running: serving, requested, kept, listed }, step))
    }

    pub fn file(self, source: Source) -> Result<Arc<PluginFile>> {
        let file = match source {
            Source::Running => self.running,
            Source::Requested => self.requested,
            Source::Kept => self.kept,
            Source::Listed => None,
        };
        file.map_or(self.listed, Ok)
    }
}

fn facts((settings, serving): &(MountSettings, Serving)) -> Result<Running<'_>> {
    Ok(Running {
        settings,
        code: Code::of(&serving.file)?,
        config: &serving.given.environment.settings,
        revoked: &serving.given.environment.revoked,
        secrets: &serving.given.secrets,
        failed: serving.failed.as_ref(),
        update: serving.update.as_ref(),
    })
}
