//! The handle that the API and the commands have on a home.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use insula_core::{Error, Model, MountSpec, Probe, Result, StopReport};
use insula_providers::{Figures, ModelInfo, Provider, ProviderConfig};
use insula_sandbox::{Admission, Bundled, Library, PluginFile};
use secrecy::SecretString;
use serde_json::{Map, Value};
use tokio::sync::watch;

use super::bots::{Listed, Reloads};
use super::household::Household;
use super::plugins::{self, HeldBack};
use super::{hooks, providers, sleepers, upkeep};
use crate::bot::BotInUse;
use crate::catalog::{Entry, NOTHING};
use crate::home::Home;
use crate::logs::Logs;
use crate::masking;
use crate::mount::{self, MountError, NewBot};
use crate::providers::ProviderView;
use crate::shared::{Mode, Shared};

/// The host serves after this long, whichever bots are still starting.
const FIRST_STARTS: Duration = Duration::from_secs(3);
/// After this long it counts as up, so that one bot that hangs does not have the whole host restarted.
const LAST_START: Duration = Duration::from_secs(5 * 60);

pub struct Runtime {
    shared: Arc<Shared>,
    house: Arc<Household>,
    /// The starts of the bots that the host began with, and when they began.
    first_starts: (Reloads, Instant),
}

impl Runtime {
    /// The caller has claimed the home. A bot that cannot start, or is slow to, is listed with the reason, and the
    /// others run.
    pub async fn start(
        home: Home,
        bundled: &'static [Bundled],
        mode: Mode,
        listeners: Vec<SocketAddr>,
        logs: Arc<Logs>,
    ) -> Result<Arc<Self>> {
        let settings = home.settings()?;
        if mode == Mode::Serve {
            logs.begin();
        }
        let shared = Shared::open(home, bundled, mode, listeners, logs)?;
        let (house, starts) = Household::open(shared.clone(), settings).await;
        if mode == Mode::Serve {
            sleepers::start(&house);
        }
        let runtime = Arc::new(Self { shared, house: house.clone(), first_starts: (starts.clone(), Instant::now()) });
        starts.wait_at_most(if mode == Mode::Serve { FIRST_STARTS } else { Duration::MAX }).await;
        if mode == Mode::Serve {
            tokio::spawn(async move {
                starts.wait_at_most(LAST_START).await;
                upkeep::start(&house);
            });
        }
        Ok(runtime)
    }

    /// Returns what each bot's plugins had to report.
    pub async fn stop_bots(&self) -> Vec<(String, StopReport)> {
        self.house.bots.stop().await
    }

    /// The last step of a shutdown.
    pub async fn stop_providers(&self) {
        self.shared.providers.stop().await;
        self.shared.logs.end();
    }

    /// Whether each bot that the host began with has started or failed to.
    pub fn is_up(&self) -> bool {
        let (starts, began) = &self.first_starts;
        starts.are_done() || began.elapsed() > LAST_START
    }

    pub fn home(&self) -> &Home {
        &self.shared.home
    }

    pub fn logs(&self) -> &Logs {
        &self.shared.logs
    }

    pub fn allowed_hosts(&self) -> Vec<String> {
        self.house.allowed_hosts()
    }

    /// Edits that could not be applied.
    pub fn problems(&self) -> Vec<String> {
        self.problems_by_topic().into_values().collect()
    }

    pub fn problems_by_topic(&self) -> BTreeMap<String, String> {
        self.shared.problems()
    }

    /// Fires when plugins, settings, mounts or the list of bots have changed.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.shared.changes()
    }

    /// Each settings file by its path in the home, without its comments.
    pub fn settings_files(&self) -> Map<String, Value> {
        masking::settings_files(self.home())
    }

    /// Makes a report fit to be shown to others.
    pub fn masked(&self, value: Value) -> Value {
        masking::masked(self.home(), value)
    }
}

/// Bots.
impl Runtime {
    /// This wakes none, and puts off no bot's sleep.
    pub fn bots(&self) -> BTreeMap<String, Result<Listed>> {
        self.house.bots.all()
    }

    /// Wakes it if it sleeps.
    pub async fn bot(&self, name: &str) -> Result<BotInUse> {
        self.house.bots.wake(name, true).await
    }

    /// Whether a request may reach a World. With no body, whether that is worth reading. As a rule this wakes no bot,
    /// and it never keeps one awake.
    pub async fn admit(
        &self,
        bot: &str,
        world: &str,
        headers: &[(String, String)],
        body: Option<&[u8]>,
    ) -> Result<Admission> {
        hooks::admit(&self.house.bots, bot, world, headers, body).await
    }

    /// Whether a bot that is listed with an error is only not ready yet.
    pub fn is_starting(&self, name: &str) -> bool {
        self.house.bots.is_starting(name)
    }

    /// Returns once a bot is not starting: it runs, has failed, or does not exist.
    pub async fn until_started(&self, name: &str) {
        self.house.bots.until_started(name).await;
    }

    /// Adds a bot, once all that it names is known to be usable.
    pub async fn add_bot(&self, name: &str, new: NewBot) -> Result<(), MountError> {
        MountSpec::check_id(name)?;
        let text = mount::first_settings(&self.shared, name, new).await?;
        let save = || -> Result<()> {
            let is_new = self.shared.catalog.replace(Entry::Bot(name), Some(NOTHING), Some(&text))?;
            is_new.then_some(()).ok_or_else(|| Error::conflict(format!("there is already a bot {name:?}")))
        };
        self.house.edit(save).await?;
        self.house.bots.reload([name.to_owned()]).wait_at_most(Duration::MAX).await;
        Ok(self.bot(name).await.map(drop)?)
    }

    /// Stops a bot and moves its directory to `removed/` in the home. Returns where it now is.
    pub async fn remove_bot(&self, name: &str) -> Result<String> {
        let place = self.house.bots.remove(name).await?;
        // A later bot of the same name must not inherit them.
        let own = self.secret_names().into_iter().filter(|secret| secret.starts_with(&format!("{name}.")));
        self.shared.secrets.change(&own.map(|secret| (secret, None)).collect::<Vec<_>>())?;
        Ok(place)
    }
}

/// Secrets.
impl Runtime {
    pub fn secret_names(&self) -> Vec<String> {
        self.shared.secrets.names()
    }

    /// With no value, removes the secret, and its earlier value that is kept for a rollback.
    pub async fn set_secret(&self, name: &str, value: Option<SecretString>) -> Result<()> {
        if value.is_none() && self.shared.secrets.get(name).is_none() {
            return Err(Error::not_found(format!("there is no secret {name:?}")));
        }
        let copy = value.is_none().then(|| (mount::name_of_previous(name), None));
        let changes = Vec::from_iter(copy.into_iter().chain([(name.to_owned(), value)]));
        self.house.edit_and_wait(|| self.shared.secrets.change(&changes)).await
    }
}

/// Plugins' files.
impl Runtime {
    pub fn library(&self) -> &Library {
        &self.shared.library
    }

    /// Reads the plugins directory now, without waiting for the watcher, and compiles what is new in the background.
    pub async fn scan_plugins(&self) {
        self.house.scan_plugins().await;
    }

    /// Where a file was fetched from, if it still is what was fetched.
    pub fn plugin_source(&self, file: &PluginFile) -> Option<String> {
        plugins::source(&self.house, file)
    }

    /// Each as `BOT/WORLD`.
    pub fn mounts_of(&self, file: &PluginFile) -> Vec<String> {
        plugins::mounts_of(&self.house, file)
    }

    pub fn held_back(&self, file: &PluginFile) -> Vec<HeldBack> {
        plugins::held_back(&self.house, file)
    }

    pub async fn add_plugin(&self, bytes: Bytes, replace: bool, source: Option<&str>) -> Result<Arc<PluginFile>> {
        plugins::add(&self.house, bytes, replace, source).await
    }

    /// By its id or its file's name.
    pub async fn remove_plugin(&self, name: &str) -> Result<()> {
        plugins::remove(&self.house, name).await
    }
}

/// Providers.
impl Runtime {
    pub fn providers(&self) -> Vec<ProviderView> {
        self.shared.providers.views()
    }

    /// The provider of that name, if it still has that model.
    pub fn provider_with(&self, name: &str, model: &str) -> Option<Arc<Provider>> {
        self.shared.providers.get(name).ok().filter(|known| known.facts().maker.model == model)
    }

    pub async fn save_provider(
        &self,
        name: &str,
        config: ProviderConfig,
        key: Option<SecretString>,
        revision: Option<&str>,
    ) -> Result<()> {
        providers::save(&self.house, name, config, key, revision).await
    }

    pub async fn remove_provider(&self, name: &str) -> Result<()> {
        providers::remove(&self.house, name).await
    }

    pub async fn provider_models(&self, name: &str) -> Result<Vec<ModelInfo>> {
        providers::models(&self.house, name).await
    }

    pub async fn endpoint_models(&self, config: ProviderConfig, key: Option<SecretString>) -> Result<Vec<ModelInfo>> {
        providers::endpoint_models(&self.house, config, key).await
    }

    pub async fn test_provider(&self, name: &str, bot: &str) -> Result<(Probe, Figures)> {
        providers::test(&self.house, name, bot).await
    }
}
