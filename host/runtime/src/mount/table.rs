//! What is mounted in one bot. Only its worker writes here, and no lock outlasts a read or a write.

use std::collections::BTreeMap;
use std::sync::Arc;

use insula_core::{Core, Error, PERSONA, Result, ToolPolicy};
use insula_sandbox::PluginFile;
use insula_store::BotStore;
use parking_lot::Mutex;

use super::place::Place;
use super::records::Belongings;
use super::serving::Serving;
use crate::in_force::{Overrides, SettingsInForce};
use crate::memory::BotMemories;
use crate::settings::{BotSettings, MountSettings};
use crate::shared::{Mode, Shared};

#[derive(Clone)]
pub(crate) struct Slot {
    pub settings: MountSettings,
    pub mounted: Result<Serving>,
}

/// Why the Persona that runs is not the one that the settings name.
pub(super) enum Pending {
    /// This file takes over after the batch.
    Waiting(Arc<PluginFile>),
    /// Trying the same again would restart the old Persona at every reload.
    Failed(Box<Attempt>, Error),
}

/// All that decides whether a Persona starts.
#[derive(PartialEq)]
pub(super) struct Attempt {
    pub mount: MountSettings,
    pub digest: String,
    pub secrets: String,
}

pub(crate) struct Mounts {
    pub(super) shared: Arc<Shared>,
    pub(super) core: Arc<Core>,
    pub(super) store: Arc<dyn BotStore>,
    memories: Arc<BotMemories>,
    pub(super) settings: Arc<SettingsInForce>,
    pub(super) prompts: Arc<Overrides>,
    pub(super) belongings: Arc<Belongings>,
    /// The Worlds, and the Persona as `persona`.
    slots: Mutex<BTreeMap<String, Slot>>,
    pending_persona: Mutex<Option<Pending>>,
}

impl Mounts {
    /// With the Persona that Core was opened with.
    pub fn new(
        shared: Arc<Shared>,
        core: Arc<Core>,
        memories: Arc<BotMemories>,
        settings: Arc<SettingsInForce>,
        prompts: Arc<Overrides>,
        belongings: Arc<Belongings>,
        persona: Serving,
    ) -> Arc<Self> {
        let persona = Slot { settings: settings.get().persona_in_full(), mounted: Ok(persona) };
        let slots = Mutex::new([(PERSONA.to_owned(), persona)].into());
        let (store, pending_persona) = (memories.store().clone(), Mutex::default());
        Arc::new(Self { shared, core, store, memories, settings, prompts, belongings, slots, pending_persona })
    }

    pub(super) fn place<'a>(&'a self, id: &'a str) -> Place<'a> {
        Place { shared: &self.shared, own: &self.belongings, id }
    }

    pub fn slot(&self, id: &str) -> Result<Slot> {
        self.slots.lock().get(id).cloned().ok_or_else(|| Error::not_found(format!("no World is mounted as {id:?}")))
    }

    pub fn running(&self, id: &str) -> Result<(MountSettings, Serving)> {
        let Slot { settings, mounted } = self.slot(id)?;
        Ok((settings, mounted.map_err(|why| Error::unavailable(format!("`{id}` is not running: {why}")))?))
    }

    /// In the order of their ids, the Persona included.
    pub fn map_slots<T>(&self, read: impl Fn(&str, &Slot) -> T) -> Vec<T> {
        self.slots.lock().iter().map(|(id, slot)| read(id, slot)).collect()
    }

    pub(super) fn world_ids(&self) -> Vec<String> {
        self.slots.lock().keys().filter(|id| *id != PERSONA).cloned().collect()
    }

    /// Returns what was there.
    pub(super) fn set_slot(&self, id: &str, settings: &MountSettings, mounted: Result<Serving>) -> Option<Slot> {
        if let (PERSONA, Ok(persona)) = (id, &mounted) {
            self.memories.protect(&persona.plugin.manifest().protected);
        }
        let before = self.slots.lock().insert(id.into(), Slot { settings: settings.clone(), mounted });
        self.shared.changed();
        before
    }

    pub(super) fn remove_slot(&self, id: &str) -> Option<Slot> {
        let before = self.slots.lock().remove(id);
        self.shared.changed();
        before
    }

    pub fn waiting_persona(&self) -> Option<Arc<PluginFile>> {
        match &*self.pending_persona.lock() {
            Some(Pending::Waiting(file)) => Some(file.clone()),
            _ => None,
        }
    }

    pub(super) fn has_pending_persona(&self) -> bool {
        self.pending_persona.lock().is_some()
    }

    /// Returns what was there.
    pub(super) fn set_pending_persona(&self, pending: Option<Pending>) -> Option<Pending> {
        std::mem::replace(&mut *self.pending_persona.lock(), pending)
    }

    /// By each tool's own name.
    pub(super) fn policies_in_force(&self, id: &str, prefix: &str) -> Vec<(String, ToolPolicy)> {
        let tools = self.core.mount_status(id).map(|status| status.tools).unwrap_or_default();
        let own =
            tools.iter().filter_map(|(tool, policy)| Some((tool.schema.name.strip_prefix(prefix)?.into(), *policy)));
        own.collect()
    }

    /// Refuses early what could be carried out but not saved. Gives what the catalog says.
    pub(super) fn begin_change(&self) -> Result<BotSettings> {
        if self.shared.mode != Mode::Serve {
            return Err(Error::unavailable("the host is not running"));
        }
        self.settings.saved()
    }

    pub async fn reload_prompts(&self) -> Result<()> {
        if self.prompts.reload()? {
            self.core.reload_prefix().await;
        }
        Ok(())
    }
}
