//! What lies in a bot's `data/` beside its mounts' records: the database, and what held Memory's history before it.

use std::fs;
use std::path::{Path, PathBuf};

use insula_core::{Error, Result};
use insula_store::Database;

use crate::files::{self, explain};
use crate::random::random_hex;

pub(crate) const REPOSITORY: &str = "data/memory.git";
/// How the names in `data/` begin: of a repository that was read whole, of one that was not, and of an export.
const COPY: &str = "memory.git.bak";
const LEFTOVER: &str = "memory.git.unread";
pub(crate) const EXPORT: &str = ".export-";
/// What the host needs to know of a bot that is asleep.
pub(crate) const NOTE: &str = "asleep.json";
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

pub(crate) fn database(bot: &Path) -> Database {
    Database::in_directory(&bot.join("data"))
}

/// Whether a backup leaves out this entry of `data/`. It makes its own copy of the database.
pub(crate) fn is_spare(name: &str) -> bool {
    Database::owns(name) || name == NOTE || [COPY, EXPORT].iter().any(|start| name.starts_with(start))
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
    let database = database(bot);
    match [MARKER, REPOSITORY].map(|sign| bot.join(sign)).into_iter().find(|sign| sign.exists()) {
        Some(sign) if !database.exists() => Err(Error::not_found(format!(
            "the database {} is missing; put it back, or `insula restore` a backup. To begin again with no events, \
             session, ledger or history, move {} out of the way and restart",
            database,
            sign.display()
        ))),
        _ => Ok(()),
    }
}

pub(crate) fn remove_exports(bot: &Path) {
    for export in named(bot, EXPORT) {
        let _left_by_a_kill = fs::remove_dir_all(export);
    }
}

/// For a repository whose versions are in the database, but for the `unread`.
pub(crate) fn retire_repository(bot: &Path, unread: &[String]) -> Result<()> {
    let repository = bot.join(REPOSITORY);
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
