//! All that stays in memory of a bot that sleeps.

use std::sync::Arc;

use insula_core::{Error, Millis, MountSpec, PERSONA, Result};
use insula_sandbox::{Admission, PluginFile, admission};

use super::note::{Note, NotedMount};
use super::wanted::Wanted;
use crate::catalog::{Entry, MountSecrets};
use crate::home::data;
use crate::in_force::{ChosenModels, ProviderInUse};
use crate::mount::sleep::Held;
use crate::settings::{self, BotSettings};
use crate::shared::Shared;

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A bot that sleeps. Its mounts were all running, and it had no alarm.
#[derive(Clone)]
pub struct Sleeper(Arc<Remains>);

#[derive(Clone)]
pub(super) struct Remains {
    pub shared: Arc<Shared>,
    pub name: String,
    pub note: Note,
    /// Of the settings that it wakes with. A tenth of the size that they have when parsed.
    pub text: String,
    pub trouble: Option<Box<Trouble>>,
}

/// For a bot that ran otherwise than is wanted, as after a bad edit. It leaves no note, so a restart tells of that.
#[derive(Clone)]
pub(super) struct Trouble {
    /// What was in force.
    pub settings: BotSettings,
    pub held: Vec<Held>,
    /// A change of these may mend it.
    pub surroundings: Vec<String>,
}

fn listed(shared: &Shared, mount: &NotedMount) -> Option<Arc<PluginFile>> {
    shared.library.find(&mount.plugin, mount.file.as_deref()).ok()
}

/// The providers that there are, and the digests of these mounts' files.
pub(super) fn surroundings(shared: &Shared, mounts: &[NotedMount]) -> Vec<String> {
    let digests = mounts.iter().map(|mount| listed(shared, mount).map(|file| file.digest.clone()).unwrap_or_default());
    shared.providers.names().into_iter().chain(digests).collect()
}

/// For lists.
impl Sleeper {
    /// The id of the plugin that is the Persona.
    pub fn persona(&self) -> &str {
        self.mount(PERSONA).map_or("", |mount| &mount.plugin)
    }

    /// Their ids.
    pub fn worlds(&self) -> Vec<String> {
        self.note().mounts.iter().map(|mount| mount.id.clone()).filter(|id| id != PERSONA).collect()
    }

    pub fn is_paused(&self) -> bool {
        self.note().is_paused
    }

    /// How many wait for the operator.
    pub fn questions(&self) -> usize {
        self.note().questions
    }

    /// When it has something to do, if nothing wakes it before.
    pub fn wake_at(&self) -> Option<Millis> {
        self.note().wake_at
    }

    pub fn provider(&self) -> ProviderInUse {
        let Note { provider, fallback, .. } = self.note();
        ChosenModels::look_up(&self.0.shared, provider.clone(), fallback.clone()).0.view()
    }
}

/// For its supervisor and the host.
impl Sleeper {
    pub(super) fn new(remains: Remains) -> Self {
        Self(Arc::new(remains))
    }

    /// None unless the bot has left a note that still holds. Blocks.
    pub(crate) fn load(shared: &Arc<Shared>, name: &str) -> Option<Self> {
        MountSpec::check_id(name).ok()?;
        let note = Note::read(&shared.home.bot_directory(name)).filter(|note| note.version == VERSION)?;
        let Wanted { revision, text } = Wanted::read(shared, name);
        let sleeper = Self::new(Remains { shared: shared.clone(), name: name.into(), note, text, trouble: None });
        (sleeper.is_as_wanted(&revision) && sleeper.has_its_database()).then_some(sleeper)
    }

    pub(crate) fn name(&self) -> &str {
        &self.0.name
    }

    pub(super) fn note(&self) -> &Note {
        &self.0.note
    }

    fn mount(&self, id: &str) -> Option<&NotedMount> {
        self.note().mounts.iter().find(|mount| mount.id == id)
    }

    /// Whether nothing has changed that it would have to wake for. Blocks.
    pub(crate) fn is_current(&self) -> bool {
        self.is_unedited() && self.has_its_database()
    }

    /// The same, whatever has become of its database. Blocks.
    pub(crate) fn is_unedited(&self) -> bool {
        self.is_as_wanted(&Wanted::read(&self.0.shared, self.name()).revision)
    }

    pub(super) fn has_its_database(&self) -> bool {
        data::database(&self.0.shared.home.bot_directory(self.name())).stamp() == self.note().database
    }

    pub(super) fn is_as_wanted(&self, revision: &str) -> bool {
        self.note().wanted == revision && self.fits_the_home()
    }

    /// Whether its plugins and providers are as it left them.
    pub(crate) fn fits_the_home(&self) -> bool {
        let Remains { shared, note, trouble, .. } = &*self.0;
        if let Some(trouble) = trouble {
            return trouble.surroundings == surroundings(shared, &note.mounts);
        }
        self.providers().all(|name| shared.providers.has(name))
            && note.mounts.iter().all(|mount| listed(shared, mount).is_some_and(|file| file.digest == mount.digest))
    }

    pub(super) fn is_troubled(&self) -> bool {
        self.0.trouble.is_some()
    }

    pub(super) fn settings(&self) -> Result<BotSettings> {
        match &self.0.trouble {
            Some(trouble) => Ok(trouble.settings.clone()),
            None => settings::parse(&self.0.shared.catalog.place(Entry::Bot(self.name())), &self.0.text),
        }
    }

    pub(crate) fn held(&self) -> &[Held] {
        self.0.trouble.as_ref().map(|trouble| trouble.held.as_slice()).unwrap_or_default()
    }

    /// The plugins' files that it will wake with.
    pub(crate) fn files(&self) -> impl Iterator<Item = Arc<PluginFile>> {
        self.note().mounts.iter().filter_map(|mount| self.file_of(mount))
    }

    fn file_of(&self, mount: &NotedMount) -> Option<Arc<PluginFile>> {
        let held = self.held().iter().find(|held| held.id == mount.id).map(|held| held.serving.clone());
        held.or_else(|| listed(&self.0.shared, mount))
    }

    /// The ids under which it is to run this file.
    pub(crate) fn mounts_of(&self, file: &PluginFile) -> Vec<String> {
        let runs = |mount: &&NotedMount| match &mount.file {
            Some(name) => !file.bundled && *name == file.name,
            None => file.id() == Some(mount.plugin.as_str()),
        };
        self.note().mounts.iter().filter(runs).map(|mount| mount.id.clone()).collect()
    }

    /// Its own, and its fallback.
    pub(crate) fn providers(&self) -> impl Iterator<Item = &str> {
        [self.note().provider.as_str()].into_iter().chain(self.note().fallback.as_deref())
    }

    /// What the World would answer to `admit` if it ran.
    pub(crate) fn admit(&self, id: &str, headers: &[(String, String)], body: Option<&[u8]>) -> Result<Admission> {
        let unknown = || Error::not_found(format!("no World is mounted as {id:?}"));
        let mount = self.mount(id).ok_or_else(unknown)?;
        let manifest = self.file_of(mount).ok_or_else(unknown)?.manifest.clone()?;
        let secrets = MountSecrets::new(&self.0.shared.secrets, self.name(), id);
        admission(&manifest, &mount.revoked, &secrets, headers, body)
    }
}
