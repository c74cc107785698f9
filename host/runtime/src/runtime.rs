//! All the bots of one home.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::net::SocketAddr;
use std::sync::Arc;

use chrono::Utc;
use futures::{StreamExt, stream};
use insula_core::{Error, Model, MountSpec, Request, Result, StopReport};
use insula_sandbox::{Bundled, Engine, Library};
use parking_lot::Mutex;
use secrecy::SecretString;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::bot::Bot;
use crate::files::{self, explain};
use crate::home::{Home, random_hex};
use crate::logs::Logs;
use crate::providers::Providers;
use crate::secrets::SecretFile;
use crate::settings::{HostSettings, closest};

const BOTS_AT_ONCE: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Serve,
    /// For one command while no host runs: history and settings are there, but no World starts and no bot wakes.
    Maintain,
}

/// What bots have in common.
pub(crate) struct Shared {
    pub home: Home,
    pub mode: Mode,
    pub logs: Arc<Logs>,
    pub library: Library,
    pub secrets: Arc<SecretFile>,
    pub providers: Providers,
    pub listeners: Vec<SocketAddr>,
    pub closing: CancellationToken,
    changes: watch::Sender<()>,
}

impl Shared {
    /// For waits that only the end of a turn would end.
    pub async fn unless_closing<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.closing.run_until_cancelled(work).await.ok_or_else(|| Error::unavailable("the host is shutting down"))
    }

    pub fn changed(&self) {
        self.changes.send_replace(());
    }
}

pub struct Runtime {
    pub(crate) shared: Arc<Shared>,
    settings: Mutex<HostSettings>,
    bots: Mutex<BTreeMap<String, Result<Arc<Bot>>>>,
    /// By the file or bot that each is about.
    problems: Mutex<BTreeMap<String, String>>,
    /// Held through a reload, and through an edit and the reload that follows it.
    reloading: tokio::sync::Mutex<()>,
}

impl Runtime {
    /// The caller has claimed the home. A bot that cannot start is listed with the reason, and the others run.
    pub async fn start(
        home: Home,
        bundled: &'static [Bundled],
        mode: Mode,
        listeners: Vec<SocketAddr>,
        logs: Arc<Logs>,
    ) -> Result<Arc<Self>> {
        let settings = Mutex::new(home.settings()?);
        if mode == Mode::Serve {
            logs.begin();
        }
        let secrets = SecretFile::new(home.secrets_file());
        secrets.reload()?;
        let library = Library::new(Engine::new(&home.cache())?, &home.plugins(), bundled);
        let (providers, closing, changes) = Default::default();
        let shared = Arc::new(Shared { home, mode, logs, library, secrets, providers, listeners, closing, changes });
        let (bots, problems, reloading) = Default::default();
        let runtime = Arc::new(Self { shared, settings, bots, problems, reloading });
        // Watching begins first, so that no edit falls between reading the files and watching them.
        if mode == Mode::Serve {
            crate::watch::start(&runtime);
        }
        runtime.reload(None).await;
        if mode == Mode::Serve {
            runtime.start_upkeep();
        }
        Ok(runtime)
    }

    /// The last step of a shutdown.
    pub async fn stop_providers(&self) {
        self.shared.providers.stop().await;
        self.shared.logs.end();
    }

    /// Returns what each bot's plugins had to report.
    pub async fn stop_bots(&self) -> Vec<(String, StopReport)> {
        self.shared.closing.cancel();
        let _reloading = self.reloading.lock().await;
        let bots = std::mem::take(&mut *self.bots.lock());
        let bots: Vec<_> = bots.into_values().flatten().collect();
        let reports = futures::future::join_all(bots.iter().map(|bot| bot.shutdown())).await;
        bots.iter()
            .zip(reports)
            .flat_map(|(bot, reports)| reports.into_iter().map(|report| (bot.name.clone(), report)))
            .collect()
    }

    pub fn home(&self) -> &Home {
        &self.shared.home
    }

    pub fn logs(&self) -> &Logs {
        &self.shared.logs
    }

    pub fn library(&self) -> &Library {
        &self.shared.library
    }

    pub fn allowed_hosts(&self) -> Vec<String> {
        self.settings.lock().allowed_hosts.clone()
    }

    /// Edits that could not be applied.
    pub fn problems(&self) -> Vec<String> {
        self.problems.lock().values().cloned().collect()
    }

    /// Fires when plugins, settings, mounts or the list of bots have changed.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.shared.changes.subscribe()
    }

    pub fn bots(&self) -> BTreeMap<String, Result<Arc<Bot>>> {
        self.bots.lock().clone()
    }

    pub fn bot(&self, name: &str) -> Result<Arc<Bot>> {
        let bots = self.bots.lock();
        let bot = bots.get(name).cloned().ok_or_else(|| {
            let meant =
                closest(name, bots.keys().map(String::as_str)).map(|meant| format!("; did you mean {meant:?}?"));
            Error::not_found(format!("there is no bot {name:?}{}", meant.unwrap_or_default()))
        })?;
        bot.map_err(|why| Error::unavailable(format!("the bot `{name}` could not start: {why}")))
    }

    /// Stops a bot and moves its directory to `removed/` in the home. Returns where it now is.
    pub async fn remove_bot(&self, name: &str) -> Result<String> {
        let _reloading = self.reloading.lock().await;
        let removed = self.bots.lock().remove(name);
        if let Ok(bot) = removed.ok_or_else(|| Error::not_found(format!("there is no bot {name:?}")))? {
            bot.shutdown().await;
        }
        let bin = self.home().path().join("removed");
        let target = bin.join(format!("{name}-{}-{}", Utc::now().format("%Y%m%d-%H%M%S"), random_hex::<2>()?));
        let moved = fs::create_dir_all(&bin).and_then(|()| fs::rename(self.home().bots().join(name), &target));
        self.reload_bots(Some([name.into()].into())).await;
        moved.map_err(|why| explain(&target, why))?;
        // A later bot of the same name must not inherit them.
        let own = self.secret_names().into_iter().filter(|secret| secret.starts_with(&format!("{name}.")));
        self.shared.secrets.change(&own.map(|secret| (secret, None)).collect::<Vec<_>>())?;
        Ok(target.display().to_string())
    }

    /// The JSON that a provider would send, if it still has that model.
    pub fn render(&self, provider: &str, model: &str, request: &Request) -> Option<serde_json::Value> {
        let provider = self.shared.providers.get(provider).ok().filter(|known| known.facts().maker.model == model)?;
        serde_json::from_slice(&provider.render(request).ok()?).ok()
    }

    pub fn secret_names(&self) -> Vec<String> {
        self.shared.secrets.names()
    }

    /// With no value, removes the secret.
    pub async fn set_secret(&self, name: &str, value: Option<SecretString>) -> Result<()> {
        if value.is_none() && self.shared.secrets.get(name).is_none() {
            return Err(Error::not_found(format!("there is no secret {name:?}")));
        }
        self.edit_and_reload(|| self.shared.secrets.change(&[(name.into(), value)])).await
    }

    /// Reads the plugins directory now, without waiting for the watcher, and compiles what is new in the background.
    pub async fn scan_plugins(&self) {
        let shared = self.shared.clone();
        let found = files::blocking(move || Ok(shared.library.scan())).await.unwrap_or_default();
        for file in found.into_iter().filter(|_| self.shared.mode == Mode::Serve) {
            let shared = self.shared.clone();
            tokio::spawn(async move {
                match file.compile().await {
                    Ok(()) => tracing::info!("the plugin {} is ready to mount", file.name),
                    Err(why) => tracing::warn!("a plugin cannot be used: {why}"),
                }
                shared.changed();
            });
        }
    }

    pub(crate) async fn edit_and_reload(&self, edit: impl FnOnce() -> Result<()>) -> Result<()> {
        let reloading = self.reloading.lock().await;
        edit()?;
        drop(reloading);
        self.reload(None).await;
        Ok(())
    }

    /// Makes what runs agree with the files: those of some bots, or with none, all in the home.
    pub(crate) async fn reload(&self, only: Option<BTreeSet<String>>) {
        let _reloading = self.reloading.lock().await;
        if self.shared.closing.is_cancelled() {
            return;
        }
        if only.is_none() {
            self.note("secrets.env", self.shared.secrets.reload());
            self.note("insula.toml", self.home().settings().map(|settings| *self.settings.lock() = settings));
            self.shared.logs.configure(&self.settings.lock().logs);
            self.shared.providers.update(&self.settings.lock(), &self.shared.secrets);
            self.scan_plugins().await;
        }
        self.reload_bots(only).await;
    }

    async fn reload_bots(&self, only: Option<BTreeSet<String>>) {
        let names = only.unwrap_or_else(|| {
            let directories = fs::read_dir(self.home().bots()).into_iter().flatten().flatten();
            directories.map(|entry| entry.file_name().to_string_lossy().into()).chain(self.bots().into_keys()).collect()
        });
        let reload = |name: String| {
            let span = tracing::info_span!("bot", name = %name);
            self.reload_bot(name).instrument(span)
        };
        stream::iter(names).for_each_concurrent(BOTS_AT_ONCE, reload).await;
        self.shared.changed();
    }

    async fn reload_bot(&self, name: String) {
        let topic = format!("bots/{name}");
        let directory = self.home().bots().join(&name);
        let known = self.bots.lock().get(&name).cloned();
        if let Some(Ok(bot)) = &known {
            // An editor may take `bot.toml` away for a moment, so only the loss of the directory ends a bot.
            if directory.exists() {
                return self.note(&topic, bot.reload().await);
            }
            bot.shutdown().await;
        }
        if name.starts_with('.') || !directory.join("bot.toml").exists() {
            self.bots.lock().remove(&name);
            return self.note(&topic, Ok(()));
        }
        let started =
            async { Bot::start(self.shared.clone(), MountSpec::check_id(&name).map(|()| &name)?).await }.await;
        self.bots.lock().insert(name.clone(), started.clone());
        self.note(
            &topic,
            started.and_then(|bot| bot.reload_prompts()).map_err(|why| why.context(format!("the bot `{name}`"))),
        );
    }

    fn note(&self, topic: &str, outcome: Result<()>) {
        let mut problems = self.problems.lock();
        match outcome {
            Ok(()) => drop(problems.remove(topic)),
            Err(why) if problems.get(topic) == Some(&why.message) => {}
            Err(why) => {
                tracing::error!("{why}");
                problems.insert(topic.into(), why.message);
            }
        }
    }
}
