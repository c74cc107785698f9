//! A bot's `data/`: opening its database, and moving Memory's history there from the git repository that held it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use insula_core::{Error, Result};
use insula_store::{MemoryHistory, SqliteStore};

use crate::files::{self, explain};
use crate::home::{DATABASE, random_hex};
use crate::memory::{self, FileMemory};

pub(crate) const REPOSITORY: &str = "data/memory.git";
/// How the names in `data/` begin: of a repository that was read whole, of one that was not, and of an export.
const COPY: &str = "memory.git.bak";
const LEFTOVER: &str = "memory.git.unread";
pub(crate) const EXPORT: &str = ".export-";
/// In a leftover.
const UNREAD: &str = "UNREAD.txt";
const UNREAD_SHOWN: usize = 10;
/// Outside `data/`, so that it outlives the loss of all that.
const MARKER: &str = ".database-expected";
const MARKER_TEXT: &str =
    "This bot has a database, and does not start without it. Remove this file to let it begin with an empty one.\n";

/// A repository that holds more than could be moved into the database. Nothing deletes it.
pub struct Leftover {
    pub path: PathBuf,
    /// A line for each thing.
    pub unread: String,
}

/// Whether a backup leaves out this entry of `data/`. It makes its own copy of the database.
pub(crate) fn is_spare(name: &str) -> bool {
    ["bot.sqlite", COPY, EXPORT].iter().any(|start| name.starts_with(start))
}

fn named(bot: &Path, start: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(bot.join("data")).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(start)).map(|entry| entry.path()).collect()
}

pub(crate) fn leftovers(bot: &Path) -> Vec<Leftover> {
    let read = |path: PathBuf| {
        let noted = fs::read_to_string(path.join(UNREAD)).unwrap_or_default();
        Leftover { unread: noted.lines().take(UNREAD_SHOWN).collect::<Vec<_>>().join("\n"), path }
    };
    named(bot, LEFTOVER).into_iter().map(read).collect()
}

/// The repository as it was before its move, which would still hold what has been deleted since.
pub(crate) fn remove_copies(bot: &Path) -> Result<()> {
    named(bot, COPY).iter().try_for_each(|copy| {
        fs::remove_dir_all(copy)
            .map_err(|why| explain(copy, why).context("remove this copy, which would keep deleted text"))
    })
}

pub(crate) fn expect_database(bot: &Path) -> Result<()> {
    if bot.join(MARKER).exists() { Ok(()) } else { files::write(&bot.join(MARKER), MARKER_TEXT) }
}

/// A bot that last ran before there was a marker is known by its repository.
pub(crate) fn refuse_missing(bot: &Path) -> Result<()> {
    let database = bot.join(DATABASE);
    match [MARKER, REPOSITORY].map(|sign| bot.join(sign)).into_iter().find(|sign| sign.exists()) {
        Some(sign) if !database.exists() => Err(Error::not_found(format!(
            "the database {} is missing; put it back, or `insula restore` a backup. To begin again with no events, \
             session, ledger or history, move {} out of the way and restart",
            database.display(),
            sign.display()
        ))),
        _ => Ok(()),
    }
}

/// Takes a bot's directory, and makes what a new one lacks.
pub(crate) async fn open(bot: &Path) -> Result<(SqliteStore, Arc<FileMemory>)> {
    let root = bot.to_owned();
    let (store, memory) = files::blocking(move || {
        refuse_missing(&root)?;
        for path in ["data", "memory", "prompts"].map(|part| root.join(part)) {
            fs::create_dir_all(&path).map_err(|why| explain(&path, why))?;
        }
        let store = SqliteStore::open(&root.join(DATABASE))?;
        expect_database(&root).unwrap_or_else(|why| tracing::warn!("a loss of the database would go unnoticed: {why}"));
        for export in named(&root, EXPORT) {
            let _left_by_a_kill = fs::remove_dir_all(export);
        }
        let memory = FileMemory::open(root, MemoryHistory::of(&store))?;
        Ok((store, Arc::new(memory)))
    })
    .await?;
    if bot.join(REPOSITORY).exists() {
        move_history(bot, &store).await.map_err(|why| why.context("Memory's history is to move into the database"))?;
    }
    store.resume_indexing().await?;
    Ok((store, memory))
}

/// After a kill between its two steps it runs again, and finds the versions there.
async fn move_history(bot: &Path, store: &SqliteStore) -> Result<()> {
    let repository = bot.join(REPOSITORY);
    let unread = memory::read_repository(&MemoryHistory::of(store), repository.clone()).await?;
    let mut kept = bot.join("data").join(if unread.is_empty() { COPY } else { LEFTOVER });
    if kept.exists() {
        kept.as_mut_os_string().push(format!("-{}", random_hex::<4>()?));
    }
    files::rename(&repository, &kept).map_err(|why| explain(&repository, why))?;
    match unread.first() {
        None => tracing::info!("Memory's history has moved into the database; {} is a spare copy", kept.display()),
        Some(first) => {
            let kept_at = kept.display();
            tracing::warn!("Memory's history has moved into the database, but {first}; the rest is in {kept_at}");
            let _doctor_names_it_anyway = files::write(&kept.join(UNREAD), unread.join("\n") + "\n");
        }
    }
    Ok(())
}
