//! Keeps what all bots share in step with the catalog, and has the bots reload that a change concerns.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use insula_core::Result;
use parking_lot::Mutex;
use secrecy::ExposeSecret;

use super::bots::{Bots, Listed, Reloads};
use crate::catalog::Changes;
use crate::files;
use crate::settings::HostSettings;
use crate::shared::{Mode, Shared};

/// How long an edit waits for the bots that it is about.
const RELOADS: Duration = Duration::from_secs(15);

/// What the bots were last told of, so that only those are reloaded that a change is about.
#[derive(Default)]
struct Seen {
    /// Each name with its value's digest.
    secrets: BTreeSet<(String, String)>,
    /// Each plugin's id, with its file's name and digest.
    plugins: BTreeSet<(String, String, String)>,
}

/// The bots that a change of what all share is about.
struct Concerned {
    /// Awake or asleep.
    running: BTreeSet<String>,
    others: BTreeSet<String>,
    /// Then all that run choose their models again.
    providers_changed: bool,
}

pub(super) struct Household {
    pub shared: Arc<Shared>,
    pub bots: Bots,
    settings: Mutex<HostSettings>,
    /// Held through an edit of what all share and the reading of it, but never while waiting for a bot.
    seen: tokio::sync::Mutex<Seen>,
}

impl Household {
    /// Returns with the starts of the bots under way.
    pub async fn open(shared: Arc<Shared>, settings: HostSettings) -> (Arc<Self>, Reloads) {
        let (bots, settings) = (Bots::new(shared.clone()), Mutex::new(settings));
        let house = Arc::new(Self { shared, bots, settings, seen: Default::default() });
        house.read(&mut *house.seen.lock().await).await;
        house.bots.adopt().await;
        // Following begins before the bots' settings are read, and the host's are read again, so that no edit is missed.
        if house.shared.mode == Mode::Serve {
            house.clone().follow_changes().await;
            house.reload().await;
        }
        let starts = house.reload_all_bots().await;
        (house, starts)
    }

    pub fn allowed_hosts(&self) -> Vec<String> {
        self.settings.lock().allowed_hosts.clone()
    }

    async fn follow_changes(self: Arc<Self>) {
        let mut changes = self.shared.catalog.changes().await;
        tokio::spawn(async move {
            while let Some(Some(changes)) = self.shared.closing.run_until_cancelled(changes.next()).await {
                self.follow(changes).await;
            }
        });
    }

    async fn follow(&self, changes: Changes) {
        if changes.shared {
            self.reload().await;
        }
        if changes.all_bots {
            self.reload_all_bots().await;
        }
        self.bots.reload(changes.bots);
        for bot in changes.memories.iter().filter_map(|name| self.bots.if_awake(name)) {
            let shared = self.shared.clone();
            tokio::spawn(async move {
                bot.follow_protected_files().await;
                shared.changed();
            });
        }
    }

    /// Reads the plugins directory now, and compiles what is new in the background.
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

    pub async fn edit_and_wait(&self, edit: impl FnOnce() -> Result<()>) -> Result<()> {
        self.edit(edit).await?.wait_at_most(RELOADS).await;
        Ok(())
    }

    /// Returns the reloads of the running bots whose secrets or plugins have changed.
    pub async fn edit(&self, edit: impl FnOnce() -> Result<()>) -> Result<Reloads> {
        let mut seen = self.seen.lock().await;
        edit()?;
        let Concerned { running, others, providers_changed } = self.read(&mut seen).await;
        drop(seen);
        if providers_changed {
            let awake = self.bots.awake();
            join_all(awake.iter().map(|bot| bot.choose_models())).await;
        }
        self.bots.reload(others);
        self.shared.changed();
        Ok(self.bots.reload(running))
    }

    async fn reload(&self) {
        let _nothing_was_edited = self.edit(|| Ok(())).await;
    }

    /// Reads what all bots share.
    async fn read(&self, seen: &mut Seen) -> Concerned {
        let shared = &self.shared;
        shared.note("secrets.env", shared.secrets.reload());
        shared.note("insula.toml", shared.home.settings().map(|settings| *self.settings.lock() = settings));
        let settings = self.settings.lock().clone();
        shared.logs.configure(&settings.logs);
        let providers_changed = shared.providers.update(&settings, &shared.secrets);
        self.scan_plugins().await;

        let now = self.now_seen();
        let secrets = now.secrets.symmetric_difference(&seen.secrets);
        let owners = secrets.filter_map(|(name, _)| Some(name.split_once('.')?.0.to_owned()));
        let mut concerned: BTreeSet<String> = owners.filter(|bot| self.bots.knows(bot)).collect();
        for (plugin, file, _) in now.plugins.symmetric_difference(&seen.plugins) {
            let mut bots = self.bots.all();
            bots.retain(|_, bot| match bot {
                Ok(Listed::Awake(bot)) => bot.wants_plugin(plugin, file),
                Ok(Listed::Asleep(_)) => false,
                Err(_) => true,
            });
            concerned.extend(bots.into_keys());
        }
        if providers_changed || now.plugins != seen.plugins {
            let misfits = self.bots.asleep().into_iter().filter(|sleeper| !sleeper.fits_the_home());
            concerned.extend(misfits.map(|sleeper| sleeper.name().to_owned()));
        }
        *seen = now;
        let (running, others) = concerned.into_iter().partition(|name| matches!(self.bots.one(name), Some(Ok(_))));
        Concerned { running, others, providers_changed }
    }

    fn now_seen(&self) -> Seen {
        let secrets = self.shared.secrets.names().into_iter().filter_map(|name| {
            let digest = files::revision(self.shared.secrets.get(&name)?.expose_secret());
            Some((name, digest))
        });
        let plugins = self.shared.library.list().into_iter().filter(|(file, _)| !file.bundled).map(|(file, _)| {
            let id = file.id().unwrap_or(file.name.trim_end_matches(".wasm"));
            (id.to_owned(), file.name.clone(), file.digest.clone())
        });
        Seen { secrets: secrets.collect(), plugins: plugins.collect() }
    }

    async fn reload_all_bots(&self) -> Reloads {
        let catalog = self.shared.catalog.clone();
        let listed = files::blocking(move || Ok(catalog.bots())).await.unwrap_or_default();
        let mut names = BTreeSet::from_iter(listed.into_iter().chain(self.bots.names()));
        // Those are looked at in turn anyway.
        names.retain(|name| !self.bots.is_asleep(name));
        self.bots.reload(names)
    }
}
