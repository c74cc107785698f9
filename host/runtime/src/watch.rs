//! Notices edits in the home and reloads what they touch.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::files;
use crate::runtime::Runtime;

/// Lets an editor or a copy finish its several steps.
const SETTLE: Duration = Duration::from_millis(100);

#[derive(Default)]
struct Touched {
    /// The files that all bots share.
    home: bool,
    all_bots: bool,
    bots: BTreeSet<String>,
    /// Bots in the top folder of whose Memory a file has changed, as it does all the time.
    memories: BTreeSet<String>,
}

impl Touched {
    /// Returns whether the path matters. Databases and caches, which change all the time, do not.
    fn add(&mut self, relative: &Path) -> bool {
        let parts: Vec<_> = relative.iter().map(|part| part.to_str().unwrap_or_default()).collect();
        match parts[..] {
            ["insula.toml" | "secrets.env"] | ["plugins", ..] => self.home = true,
            ["bots"] => self.all_bots = true,
            ["bots", bot, "memory", _, ..] => drop(self.memories.insert(bot.into())),
            ["bots", bot] | ["bots", bot, "bot.toml" | ".database-expected" | "prompts" | "memory", ..] => {
                self.bots.insert(bot.into());
            }
            _ => return false,
        }
        true
    }

    /// Those that may be new. Each is watched by itself, because watching the whole home would report every write
    /// to every database.
    fn directories(&self, home: &Path) -> Vec<PathBuf> {
        let inside =
            |directory: &Path| fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
        let bots = home.join("bots");
        let mut all: Vec<PathBuf> = Vec::new();
        all.extend(self.home.then(|| [home.into(), home.join("plugins")]).into_iter().flatten());
        all.extend(self.all_bots.then(|| bots.clone()));
        let listed = self.all_bots.then(|| inside(&bots)).into_iter().flatten();
        for bot in listed.chain(self.bots.iter().map(|bot| bots.join(bot))) {
            all.extend([bot.clone(), bot.join("prompts"), bot.join("memory")]);
            all.extend(inside(&bot.join("prompts")));
        }
        all.retain(|path| path.is_dir());
        all
    }
}

struct Watches {
    home: PathBuf,
    watcher: RecommendedWatcher,
    warned: bool,
}

impl Watches {
    /// A directory that was removed and made again needs a new watch. Blocks.
    fn renew(&mut self, touched: &Touched) {
        for directory in touched.directories(&self.home) {
            if let Err(why) = self.watcher.watch(&directory, RecursiveMode::NonRecursive)
                && directory.is_dir()
                && !std::mem::replace(&mut self.warned, true)
            {
                tracing::error!("{} cannot be watched, so edits there need a restart: {why}", directory.display());
            }
        }
    }
}

async fn renew(watches: &Arc<Mutex<Watches>>, touched: Touched) -> Touched {
    let watches = watches.clone();
    let renewed = files::blocking(move || {
        watches.lock().renew(&touched);
        Ok(touched)
    });
    renewed.await.unwrap_or_default()
}

async fn follow(runtime: &Runtime, touched: Touched) {
    if touched.home {
        runtime.reload_home().await;
    }
    if touched.all_bots {
        runtime.reload_all_bots().await;
    }
    runtime.seats.reload(touched.bots);
    for bot in touched.memories.iter().filter_map(|name| runtime.seats.running(name)) {
        tokio::task::spawn_blocking(move || {
            bot.follow_protected_files();
            bot.shared.changed();
        });
    }
}

pub(crate) async fn start(runtime: &Arc<Runtime>) {
    let home = runtime.home().path();
    let home = home.canonicalize().unwrap_or_else(|_| home.into());
    let pending = Arc::new((Mutex::new(Touched::default()), Notify::new()));
    let (root, noted) = (home.clone(), pending.clone());
    let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
        let mut touched = noted.0.lock();
        let matters = match event {
            Ok(event) if event.kind.is_access() => false,
            Ok(event) if !event.need_rescan() => {
                event
                    .paths
                    .iter()
                    .filter_map(|path| path.strip_prefix(&root).ok())
                    .filter(|path| touched.add(path))
                    .count()
                    > 0
            }
            _ => touched.add(Path::new("insula.toml")) && touched.add(Path::new("bots")),
        };
        if matters {
            noted.1.notify_one();
        }
    });
    let watches = match watcher {
        Ok(watcher) => Arc::new(Mutex::new(Watches { home, watcher, warned: false })),
        Err(why) => return tracing::error!("the home cannot be watched, so edits by hand need a restart: {why}"),
    };
    renew(&watches, Touched { home: true, all_bots: true, ..Touched::default() }).await;

    let runtime = runtime.clone();
    tokio::spawn(async move {
        while runtime.shared.closing.run_until_cancelled(pending.1.notified()).await.is_some() {
            tokio::time::sleep(SETTLE).await;
            let touched = std::mem::take(&mut *pending.0.lock());
            follow(&runtime, renew(&watches, touched).await).await;
        }
    });
}
