//! Notices edits in the home.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::{self, BoxStream};
use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::catalog::contract::Changes;
use crate::files::{self, inside};

/// Lets an editor or a copy finish its several steps.
const SETTLE: Duration = Duration::from_millis(100);

/// Returns whether the path matters. Databases and caches, which change all the time, do not.
fn add(changes: &mut Changes, relative: &Path) -> bool {
    let parts: Vec<_> = relative.iter().map(|part| part.to_str().unwrap_or_default()).collect();
    match parts[..] {
        ["insula.toml" | "secrets.env"] | ["plugins", ..] => changes.shared = true,
        ["bots"] => changes.all_bots = true,
        ["bots", bot, "memory", _, ..] => drop(changes.memories.insert(bot.into())),
        ["bots", bot] | ["bots", bot, "bot.toml" | ".database-expected" | "prompts" | "memory", ..] => {
            changes.bots.insert(bot.into());
        }
        _ => return false,
    }
    true
}

/// Those that may be new. Each is watched by itself, because watching the whole home would report every write to
/// every database.
fn directories(changes: &Changes, home: &Path) -> Vec<PathBuf> {
    let bots = home.join("bots");
    let mut all: Vec<PathBuf> = Vec::new();
    all.extend(changes.shared.then(|| [home.into(), home.join("plugins")]).into_iter().flatten());
    all.extend(changes.all_bots.then(|| bots.clone()));
    let listed = changes.all_bots.then(|| inside(&bots)).into_iter().flatten();
    for bot in listed.chain(changes.bots.iter().map(|bot| bots.join(bot))) {
        all.extend([bot.clone(), bot.join("prompts"), bot.join("memory")]);
        all.extend(inside(&bot.join("prompts")));
    }
    all.retain(|path| path.is_dir());
    all
}

struct Watches {
    home: PathBuf,
    watcher: RecommendedWatcher,
    warned: bool,
}

impl Watches {
    /// A directory that was removed and made again needs a new watch. Blocks.
    fn renew(&mut self, changes: &Changes) {
        for directory in directories(changes, &self.home) {
            if let Err(why) = self.watcher.watch(&directory, RecursiveMode::NonRecursive)
                && directory.is_dir()
                && !std::mem::replace(&mut self.warned, true)
            {
                tracing::error!("{} cannot be watched, so edits there need a restart: {why}", directory.display());
            }
        }
    }
}

async fn renew(watches: &Arc<Mutex<Watches>>, changes: Changes) -> Changes {
    let watches = watches.clone();
    let renewed = files::blocking(move || {
        watches.lock().renew(&changes);
        Ok(changes)
    });
    renewed.await.unwrap_or_default()
}

pub(super) async fn changes_in(home: &Path) -> BoxStream<'static, Changes> {
    let home = home.canonicalize().unwrap_or_else(|_| home.into());
    let pending = Arc::new((Mutex::new(Changes::default()), Notify::new()));
    let (root, noted) = (home.clone(), pending.clone());
    let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
        let mut changes = noted.0.lock();
        let matters = match event {
            Ok(event) if event.kind.is_access() => false,
            Ok(event) if !event.need_rescan() => {
                event
                    .paths
                    .iter()
                    .filter_map(|path| path.strip_prefix(&root).ok())
                    .filter(|path| add(&mut changes, path))
                    .count()
                    > 0
            }
            _ => add(&mut changes, Path::new("insula.toml")) && add(&mut changes, Path::new("bots")),
        };
        if matters {
            noted.1.notify_one();
        }
    });
    let watches = match watcher {
        Ok(watcher) => Arc::new(Mutex::new(Watches { home, watcher, warned: false })),
        Err(why) => {
            tracing::error!("the home cannot be watched, so edits by hand need a restart: {why}");
            return stream::empty().boxed();
        }
    };
    renew(&watches, Changes { shared: true, all_bots: true, ..Changes::default() }).await;

    let reports = stream::unfold((watches, pending), |(watches, pending)| async move {
        pending.1.notified().await;
        tokio::time::sleep(SETTLE).await;
        let changes = std::mem::take(&mut *pending.0.lock());
        let changes = renew(&watches, changes).await;
        Some((changes, (watches, pending)))
    });
    reports.boxed()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_reported_as_what_it_concerns() {
        let main = || ["main".to_owned()].into();
        for (path, expected) in [
            ("insula.toml", Changes { shared: true, ..Changes::default() }),
            ("secrets.env", Changes { shared: true, ..Changes::default() }),
            ("plugins/dice.wasm", Changes { shared: true, ..Changes::default() }),
            ("bots", Changes { all_bots: true, ..Changes::default() }),
            ("bots/main", Changes { bots: main(), ..Changes::default() }),
            ("bots/main/bot.toml", Changes { bots: main(), ..Changes::default() }),
            ("bots/main/prompts/persona/identity.md", Changes { bots: main(), ..Changes::default() }),
            ("bots/main/memory", Changes { bots: main(), ..Changes::default() }),
            ("bots/main/memory/notes.md", Changes { memories: main(), ..Changes::default() }),
            ("bots/main/data", Changes::default()),
            ("logs", Changes::default()),
        ] {
            let mut changes = Changes::default();
            assert_eq!(add(&mut changes, Path::new(path)), expected != Changes::default(), "{path}");
            assert_eq!(changes, expected, "{path}");
        }
    }
}
