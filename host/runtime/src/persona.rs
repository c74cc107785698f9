//! A Persona is only stopped between batches, and a batch may wait hours for an answer. So that wait comes before the
//! bot's lock is taken, and holds up no other change.

use std::sync::Arc;

use insula_core::{Error, PERSONA, Result};
use insula_sandbox::PluginFile;

use crate::bot::Bot;
use crate::settings::{self, MountSettings};
use crate::upgrades::{Obstacle, Update};

/// Why the Persona that runs is not the one that the files name.
pub(crate) enum Pending {
    /// This file takes over after the batch.
    Waiting(Arc<PluginFile>),
    /// Trying the same again would restart the old Persona at every reload.
    Failed(Box<Attempt>, Error),
}

/// All that decides whether a Persona starts.
#[derive(PartialEq)]
pub(crate) struct Attempt {
    mount: MountSettings,
    digest: String,
    secrets: String,
}

impl Bot {
    /// If `needed`, no batch starts until the result is dropped. Take it before `changing`.
    pub(crate) async fn between_batches_if(&self, needed: bool) -> Result<Option<impl Send + '_>> {
        if needed { self.shared.unless_closing(self.core.between_batches()).await.map(Some) } else { Ok(None) }
    }

    pub(crate) fn waiting_persona(&self) -> Option<Arc<PluginFile>> {
        match &*self.pending_persona.lock() {
            Some(Pending::Waiting(file)) => Some(file.clone()),
            _ => None,
        }
    }

    pub(crate) fn waiting_update(&self) -> Option<Update> {
        let file = self.waiting_persona()?;
        let reason = format!("{} takes over when the turn under way has ended", file.name);
        // With no digest, since there is nothing for the operator to approve.
        Some(Update { digest: None, ..Update::of(Some(&file), Obstacle::Turn, reason) })
    }

    /// Brings the Persona in line with the settings, as far as can be done unless the caller is `between_batches`.
    pub(crate) async fn apply_persona(&self, between_batches: bool) {
        let _changing = self.changing.lock().await;
        let mount = self.settings().persona_in_full();
        let applied = self.try_persona(&mount, between_batches).await;
        if applied != Ok(true) {
            self.narrow(PERSONA, &mount).await;
        }
        let located = |why: Error| settings::locate(&self.settings_file(), &[PERSONA], why.context("in [persona]"));
        self.note(PERSONA, applied.map(drop).map_err(located));
        self.shared.changed();
    }

    /// Returns false if the change has to wait.
    async fn try_persona(&self, mount: &MountSettings, between_batches: bool) -> Result<bool> {
        let (old, mut running) = self.running(PERSONA)?;
        let before = self.pending_persona.lock().take();
        let (file, attempt) = if old.can_change_live_to(mount, PERSONA) {
            let due = self.due_upgrade(&mut running, mount);
            self.set_slot(PERSONA, &old, Ok(running));
            let Some(file) = due else { return self.adjust(PERSONA, mount).await.map(|()| true) };
            (file, None)
        } else {
            let file = self.shared.first_choice(&self.name, PERSONA, mount)?;
            let secrets = self.shared.terms(&self.belongings, PERSONA, mount, &file)?.secrets;
            let mount = MountSettings { tools: Default::default(), ..mount.clone() };
            let attempt = Box::new(Attempt { mount, digest: file.digest.clone(), secrets });
            (file, Some(attempt))
        };
        let (pending, outcome) = match before {
            Some(Pending::Failed(tried, why)) if Some(&tried) == attempt.as_ref() => {
                (Some(Pending::Failed(tried, why.clone())), Err(why))
            }
            _ if !between_batches => (Some(Pending::Waiting(file)), Ok(false)),
            _ => {
                let put = self.put(PERSONA, mount, None).await;
                (attempt.zip(put.clone().err()).map(|(tried, why)| Pending::Failed(tried, why)), put.map(|()| true))
            }
        };
        *self.pending_persona.lock() = pending;
        outcome
    }
}
