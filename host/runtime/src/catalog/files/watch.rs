//! Notices edits in the home.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::{self, BoxStream};
use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::catalog::contract::{Changes, SETTLE};
use crate::files::{self, inside};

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

/// Each is watched by itself, because watching the whole home would report every write to every database.
fn directories_of(bot: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    [bot.into(), bot.join("prompts"), bot.join("memory")].into_iter().chain(inside(&bot.join("prompts")))
}

struct Watching {
    home: PathBuf,
    watcher: RecommendedWatcher,
    warned: bool,
}

impl Watching {
    /// A directory that was removed and made again needs a new watch.
    fn add(&mut self, directories: impl IntoIterator<Item = PathBuf>) {
        for directory in directories.into_iter().filter(|path| path.is_dir()) {
            if let Err(why) = self.watcher.watch(&directory, RecursiveMode::NonRecursive)
                && directory.is_dir()
                && !std::mem::replace(&mut self.warned, true)
            {
                tracing::error!("{} cannot be watched, so edits there need a restart: {why}", directory.display());
            }
        }
    }
}

#[derive(Default)]
struct Watched {
    /// None until changes are asked for.
    watching: Option<Watching>,
    /// A user's watches are few, and shared with all their programs.
    left_out: BTreeSet<String>,
}

#[derive(Default)]
pub(super) struct Watches(Mutex<Watched>);

impl Watches {
    /// Blocks.
    pub fn set_watched(&self, bot: &str, is_watched: bool) {
        let Watched { watching, left_out } = &mut *self.0.lock();
        let has_changed = if is_watched { left_out.remove(bot) } else { left_out.insert(bot.into()) };
        let Some(watching) = watching.as_mut().filter(|_| has_changed) else { return };
        let directories = directories_of(&watching.home.join("bots").join(bot));
        if is_watched {
            return watching.add(directories);
        }
        for directory in directories {
            let _it_may_have_had_none = watching.watcher.unwatch(&directory);
        }
    }

    /// Watches the directories that may be new. Blocks.
    fn renew(&self, changes: &Changes) {
        let Watched { watching: Some(watching), left_out } = &mut *self.0.lock() else { return };
        let (home, bots) = (watching.home.clone(), watching.home.join("bots"));
        watching.add(changes.shared.then(|| [home.clone(), home.join("plugins")]).into_iter().flatten());
        watching.add(changes.all_bots.then(|| bots.clone()));
        let listed = changes.all_bots.then(|| inside(&bots)).into_iter().flatten();
        for bot in listed.chain(changes.bots.iter().map(|bot| bots.join(bot))) {
            if !bot.file_name().and_then(OsStr::to_str).is_some_and(|name| left_out.contains(name)) {
                watching.add(directories_of(&bot));
            }
        }
    }

    async fn renewed(self: Arc<Self>, changes: Changes) -> Changes {
        let renewing = files::blocking(move || {
            self.renew(&changes);
            Ok(changes)
        });
        renewing.await.unwrap_or_default()
    }

    pub async fn changes_in(self: Arc<Self>, home: &Path) -> BoxStream<'static, Changes> {
        let home = home.canonicalize().unwrap_or_else(|_| home.into());
        let pending = Arc::new((Mutex::new(Changes::default()), Notify::new()));
        let (root, noted) = (home.clone(), pending.clone());
        let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            if add_event(&mut noted.0.lock(), &root, event) {
                noted.1.notify_one();
            }
        });
        match watcher {
            Ok(watcher) => self.0.lock().watching = Some(Watching { home, watcher, warned: false }),
            Err(why) => {
                tracing::error!("the home cannot be watched, so edits by hand need a restart: {why}");
                return stream::empty().boxed();
            }
        }
        self.clone().renewed(Changes { shared: true, all_bots: true, ..Changes::default() }).await;

        let reports = stream::unfold((self, pending), |(watches, pending)| async move {
            pending.1.notified().await;
            tokio::time::sleep(SETTLE).await;
            let changes = std::mem::take(&mut *pending.0.lock());
            let changes = watches.clone().renewed(changes).await;
            Some((changes, (watches, pending)))
        });
        reports.boxed()
    }
}

/// Returns whether it matters.
fn add_event(changes: &mut Changes, home: &Path, event: notify::Result<Event>) -> bool {
    match event {
        Ok(event) if event.kind.is_access() => false,
        Ok(event) if !event.need_rescan() => {
            let paths = event.paths.iter().filter_map(|path| path.strip_prefix(home).ok());
            paths.filter(|path| add(changes, path)).count() > 0
        }
        _ => add(changes, Path::new("insula.toml")) && add(changes, Path::new("bots")),
    }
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
