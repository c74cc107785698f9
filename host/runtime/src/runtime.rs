//! All the bots of one home.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::net::SocketAddr;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use chrono::Utc;
use insula_core::{Error, Result, StopReport};
use insula_sandbox::{Bundled, Engine, Library};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::bot::Bot;
use crate::files::{self, explain};
use crate::home::{Home, random_hex};
use crate::logs::Logs;
use crate::providers::Providers;
use crate::seats::{Reloads, Seats};
use crate::secrets::SecretFile;
use crate::settings::HostSettings;

/// The host serves after this long, whichever bots are still starting.
const FIRST_STARTS: Duration = Duration::from_secs(3);
/// After this long it counts as up, so that one bot that hangs does not have the whole host restarted.
const LAST_START: Duration = Duration::from_secs(5 * 60);
/// How long an edit waits for the bots that it is about.
const RELOADS: Duration = Duration::from_secs(15);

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
    /// One for all bots, so that ids do not repeat when a bot is opened twice.
    pub serials: Arc<AtomicU64>,
    changes: watch::Sender<()>,
    /// By the file, or the part of a bot, that each is about.
    problems: Mutex<BTreeMap<String, String>>,
}

impl Shared {
    /// For waits that only the end of a turn would end.
    pub async fn unless_closing<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.closing.run_until_cancelled(work).await.ok_or_else(|| Error::unavailable("the host is shutting down"))
    }

    pub fn changed(&self) {
        self.changes.send_replace(());
    }

    pub fn note(&self, topic: &str, outcome: Result<()>) {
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

    pub fn forget_problems_of(&self, bot: &str) {
        let prefix = format!("bots/{bot}/");
        self.problems.lock().retain(|topic, _| !topic.starts_with(&prefix));
    }
}

/// What the bots were last told of, so that only those are reloaded that a change is about.
#[derive(Default)]
struct Seen {
    /// Each name with its value's digest.
    secrets: BTreeSet<(String, String)>,
    /// Each plugin's id, with its file's name and digest.
    plugins: BTreeSet<(String, String, String)>,
}

pub struct Runtime {
    pub(crate) shared: Arc<Shared>,
    pub(crate) seats: Arc<Seats>,
    settings: Mutex<HostSettings>,
    /// Held through an edit of the home's own files and the reading of them, but never while waiting for a bot.
    seen: tokio::sync::Mutex<Seen>,
    /// The starts of the bots that the host began with, and when they began.
    first_starts: OnceLock<(Reloads, Instant)>,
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
        let settings = Mutex::new(home.settings()?);
        if mode == Mode::Serve {
            logs.begin();
        }
        let secrets = SecretFile::new(home.secrets_file());
        secrets.reload()?;
        let library = Library::new(Engine::new(&home.cache())?, &home.plugins(), bundled);
        let (providers, closing, serials, changes, problems) = Default::default();
        let shared = Arc::new(Shared {
            home,
            mode,
            logs,
            library,
            secrets,
            providers,
            listeners,
            closing,
            serials,
            changes,
            problems,
        });
        let (seen, first_starts) = Default::default();
        let runtime = Arc::new(Self { seats: Seats::new(shared.clone()), shared, settings, seen, first_starts });
        runtime.read_home(&mut *runtime.seen.lock().await).await;
        // Watching begins before the bots' files are read, and the home's are read again, so that no edit is missed.
        if mode == Mode::Serve {
            crate::watch::start(&runtime).await;
            runtime.reload_home().await;
        }
        let starts = runtime.reload_all_bots().await;
        runtime.first_starts.get_or_init(|| (starts.clone(), Instant::now()));
        starts.wait_at_most(if mode == Mode::Serve { FIRST_STARTS } else { Duration::MAX }).await;
        if mode == Mode::Serve {
            let runtime = runtime.clone();
            tokio::spawn(async move {
                starts.wait_at_most(LAST_START).await;
                runtime.start_upkeep();
            });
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
        self.seats.stop().await
    }

    /// Whether each bot that the host began with has started or failed to.
    pub fn is_up(&self) -> bool {
        self.first_starts.get().is_some_and(|(starts, began)| starts.are_done() || began.elapsed() > LAST_START)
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
        self.problems_by_topic().into_values().collect()
    }

    pub fn problems_by_topic(&self) -> BTreeMap<String, String> {
        self.shared.problems.lock().clone()
    }

    /// Fires when plugins, settings, mounts or the list of bots have changed.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.shared.changes.subscribe()
    }

    pub fn bots(&self) -> BTreeMap<String, Result<Arc<Bot>>> {
        self.seats.bots()
    }

    pub fn bot(&self, name: &str) -> Result<Arc<Bot>> {
        self.seats.bot(name)
    }

    /// Whether a bot that is listed with an error is only not ready yet.
    pub fn is_starting(&self, name: &str) -> bool {
        self.seats.is_starting(name)
    }

    /// Returns once a bot is not starting: it runs, has failed, or does not exist.
    pub async fn until_started(&self, name: &str) {
        self.seats.until_started(name).await;
    }

    /// Stops a bot and moves its directory to `removed/` in the home. Returns where it now is.
    pub async fn remove_bot(&self, name: &str) -> Result<String> {
        let bin = self.home().path().join("removed");
        let target = bin.join(format!("{name}-{}-{}", Utc::now().format("%Y%m%d-%H%M%S"), random_hex::<2>()?));
        let move_it = || {
            let moved = fs::create_dir_all(&bin).and_then(|()| files::rename(&self.home().bots().join(name), &target));
            moved.map_err(|why| explain(&target, why))
        };
        self.seats.remove(name, move_it).await?;
        // A later bot of the same name must not inherit them.
        let own = self.secret_names().into_iter().filter(|secret| secret.starts_with(&format!("{name}.")));
        self.shared.secrets.change(&own.map(|secret| (secret, None)).collect::<Vec<_>>())?;
        Ok(target.display().to_string())
    }

    pub fn secret_names(&self) -> Vec<String> {
        self.shared.secrets.names()
    }

    /// With no value, removes the secret, and its earlier value that is kept for a rollback.
    pub async fn set_secret(&self, name: &str, value: Option<SecretString>) -> Result<()> {
        if value.is_none() && self.shared.secrets.get(name).is_none() {
            return Err(Error::not_found(format!("there is no secret {name:?}")));
        }
        let copy = value.is_none().then(|| (crate::versions::name_of_previous(name), None));
        let changes = Vec::from_iter(copy.into_iter().chain([(name.to_owned(), value)]));
        self.edit_and_reload(|| self.shared.secrets.change(&changes)).await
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
        self.edit_home(edit).await?.wait_at_most(RELOADS).await;
        Ok(())
    }

    /// Returns the reloads of the running bots whose secrets or plugins have changed.
    pub(crate) async fn edit_home(&self, edit: impl FnOnce() -> Result<()>) -> Result<Reloads> {
        let mut seen = self.seen.lock().await;
        edit()?;
        let (running, others) = self.read_home(&mut seen).await;
        self.seats.reload(others);
        self.shared.changed();
        Ok(self.seats.reload(running))
    }

    pub(crate) async fn reload_home(&self) {
        let _nothing_was_edited = self.edit_home(|| Ok(())).await;
    }

    /// Reads the files that all bots share. Returns the bots that this concerns: those that run, and the others.
    async fn read_home(&self, seen: &mut Seen) -> (BTreeSet<String>, BTreeSet<String>) {
        let shared = &self.shared;
        shared.note("secrets.env", shared.secrets.reload());
        shared.note("insula.toml", self.home().settings().map(|settings| *self.settings.lock() = settings));
        shared.logs.configure(&self.settings.lock().logs);
        if shared.providers.update(&self.settings.lock(), &shared.secrets) {
            self.bots().into_values().flatten().for_each(|bot| bot.choose_models());
        }
        self.scan_plugins().await;

        let now = self.now_seen();
        let secrets = now.secrets.symmetric_difference(&seen.secrets);
        let owners = secrets.filter_map(|(name, _)| Some(name.split_once('.')?.0.to_owned()));
        let mut concerned: BTreeSet<String> = owners.filter(|bot| self.seats.has(bot)).collect();
        for (plugin, file, _) in now.plugins.symmetric_difference(&seen.plugins) {
            let mut bots = self.bots();
            bots.retain(|_, bot| bot.as_ref().ok().is_none_or(|bot| bot.wants_plugin(plugin, file)));
            concerned.extend(bots.into_keys());
        }
        *seen = now;
        concerned.into_iter().partition(|name| self.seats.running(name).is_some())
    }

    fn now_seen(&self) -> Seen {
        let secrets = self.secret_names().into_iter().filter_map(|name| {
            let digest = files::revision(self.shared.secrets.get(&name)?.expose_secret());
            Some((name, digest))
        });
        let plugins = self.library().list().into_iter().filter(|(file, _)| !file.bundled).map(|(file, _)| {
            let id = file.id().unwrap_or(file.name.trim_end_matches(".wasm"));
            (id.to_owned(), file.name.clone(), file.digest.clone())
        });
        Seen { secrets: secrets.collect(), plugins: plugins.collect() }
    }

    pub(crate) async fn reload_all_bots(&self) -> Reloads {
        let home = self.home().clone();
        let on_disk = files::blocking(move || Ok(home.bot_names())).await.unwrap_or_default();
        self.seats.reload(BTreeSet::from_iter(on_disk.into_iter().chain(self.seats.names())))
    }
}
