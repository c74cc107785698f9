//! Notices edits in the home and reloads what they touch.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{Event, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::runtime::Runtime;

/// Lets an editor or a copy finish its several steps.
const SETTLE: Duration = Duration::from_millis(100);

#[derive(Default)]
struct Touched {
    everything: bool,
    bots: BTreeSet<String>,
}

impl Touched {
    /// Returns whether the path matters. Databases and caches, which change all the time, do not.
    fn add(&mut self, relative: &Path) -> bool {
        let parts: Vec<_> = relative.iter().map(|part| part.to_str().unwrap_or_default()).collect();
        match parts[..] {
            ["insula.toml" | "secrets.env" | "bots"] | ["plugins", ..] => self.everything = true,
            ["bots", bot] | ["bots", bot, "bot.toml" | "prompts" | "memory", ..] => drop(self.bots.insert(bot.into())),
            _ => return false,
        }
        true
    }
}

/// Each is watched by itself, because watching the whole home would report every write to every database.
fn directories(home: &Path) -> BTreeSet<PathBuf> {
    let inside = |directory: &Path| fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut all = BTreeSet::from([home.into(), home.join("plugins"), home.join("bots")]);
    for bot in inside(&home.join("bots")) {
        all.extend(inside(&bot.join("prompts")).chain([bot.join("prompts"), bot.join("memory"), bot]));
    }
    all.retain(|path| path.is_dir());
    all
}

pub(crate) fn start(runtime: &Arc<Runtime>) {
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
            _ => touched.add(Path::new("insula.toml")),
        };
        if matters {
            noted.1.notify_one();
        }
    });
    let mut watcher = match watcher {
        Ok(watcher) => watcher,
        Err(why) => return tracing::error!("the home cannot be watched, so edits by hand need a restart: {why}"),
    };
    // A directory that was removed and made again needs a new watch, so all are renewed each time.
    let mut warned = false;
    let mut watch_all = move || {
        for directory in directories(&home) {
            if let Err(why) = watcher.watch(&directory, RecursiveMode::NonRecursive)
                && directory.is_dir()
                && !std::mem::replace(&mut warned, true)
            {
                tracing::error!("{} cannot be watched, so edits there need a restart: {why}", directory.display());
            }
        }
    };
    watch_all();

    let runtime = runtime.clone();
    tokio::spawn(async move {
        while runtime.shared.closing.run_until_cancelled(pending.1.notified()).await.is_some() {
            tokio::time::sleep(SETTLE).await;
            let touched = std::mem::take(&mut *pending.0.lock());
            watch_all();
            runtime.reload((!touched.everything).then_some(touched.bots)).await;
        }
    });
}
