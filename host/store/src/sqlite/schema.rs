//! Opens a database and brings it to the current schema.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use insula_core::{Error, Result};
use rusqlite::{Connection, OpenFlags};

use super::error::{BUSY_TIMEOUT, Sql, explain};
use super::wipe;
use crate::disk::put_in_place;

/// The database's version is the number of these that it has had.
pub const MIGRATIONS: [&str; 2] = [include_str!("schema.sql"), include_str!("schema-2.sql")];
/// The system's page cache does the caching. This one only has to serve a transaction.
const CACHE_KIB: i32 = 512;

fn unusable(why: io::Error) -> Error {
    Error::unavailable(format!("the database cannot be used: {why}"))
}

pub fn open(path: &Path) -> Result<Connection> {
    open_with(path, &MIGRATIONS)
}

fn open_with(path: &Path, migrations: &[&str]) -> Result<Connection> {
    if !path.exists() {
        create(path, migrations)?;
    }
    // Read-only, so that a database which is damaged or from a newer version stays untouched.
    let found = version(&open_existing(path)?, migrations)?;
    if found < migrations.len() {
        let backup = copy_before_upgrade(path, found);
        copy(path, &backup).map_err(|why| why.context("it must be backed up before its schema is upgraded"))?;
        tracing::info!("upgrading the database's schema; it was first copied to {}", backup.display());
    }
    let mut connection = Connection::open(path).map_err(explain)?;
    tune(&connection).map_err(explain)?;
    make_durable(&connection)?;
    migrate(&mut connection, migrations)?;
    wipe::compact_if_due(&connection);
    // A kill may have come between a deletion and this.
    let _done_at_the_next_deletion = wipe::empty_log(&connection);
    Ok(connection)
}

/// SQLite answers with the mode that it got, and does not fail if that is another.
fn make_durable(connection: &Connection) -> Result<()> {
    let mode: String = connection.query_one("PRAGMA journal_mode = WAL", [], |row| row.get(0)).map_err(explain)?;
    if mode != "wal" {
        return Err(Error::unavailable(
            "the database cannot keep its write-ahead log on this file system; move the home to a local disk",
        ));
    }
    let durable = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
                   PRAGMA journal_size_limit = 8388608; PRAGMA secure_delete = ON";
    connection.execute_batch(durable).map_err(explain)
}

fn copy_before_upgrade(path: &Path, version: usize) -> PathBuf {
    path.with_extension(format!("sqlite.schema-{version}.bak"))
}

/// Removes the copies that were made before upgrades of the schema.
pub fn remove_copies(path: &Path) -> Result<()> {
    (0..MIGRATIONS.len()).map(|version| copy_before_upgrade(path, version)).try_for_each(|copy| {
        match fs::remove_file(&copy) {
            Err(why) if why.kind() != ErrorKind::NotFound => {
                Err(Error::unavailable(format!("{} would keep deleted text; remove it: {why}", copy.display())))
            }
            _ => Ok(()),
        }
    })
}

/// Under another name until it is whole, so that an empty file is always damage and never a beginning.
fn create(path: &Path, migrations: &[&str]) -> Result<()> {
    if path.with_extension("sqlite-wal").metadata().is_ok_and(|log| log.len() > 0) {
        return Err(Error::failed(
            "the database is missing, but its write-ahead log is there; put it back, or delete that too",
        ));
    }
    let new = path.with_extension("sqlite.new");
    let _left_by_a_crash = fs::remove_file(&new);
    let mut connection = Connection::open(&new).map_err(explain)?;
    connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = MEMORY").map_err(explain)?;
    migrate(&mut connection, migrations)?;
    drop(connection);
    put_in_place(&new, path).map_err(unusable)
}

fn open_existing(path: &Path) -> Result<Connection> {
    if path.metadata().map_err(unusable)?.len() == 0 {
        return Err(Error::failed("the database is damaged, and has been left as it is: the file is empty"));
    }
    open_reader(path).map_err(explain)
}

pub fn open_reader(path: &Path) -> Sql<Connection> {
    let connection =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    tune(&connection)?;
    Ok(connection)
}

/// Copies one moment of a database that may be in use. Blocks.
pub fn copy(path: &Path, to: &Path) -> Result<()> {
    let partial = to.with_extension("partial");
    let _left_by_a_crash = fs::remove_file(&partial);
    let copied =
        open_existing(path).and_then(|db| db.execute("VACUUM INTO ?", [partial.to_string_lossy()]).map_err(explain));
    let kept = copied.and_then(|_| put_in_place(&partial, to).map_err(unusable));
    kept.inspect_err(|_| drop(fs::remove_file(&partial))).map_err(|why| why.context(path.display()))
}

/// Reads all of a database and compares its indexes with its tables, without changing it. Blocks.
pub fn check(path: &Path) -> Result<()> {
    let db = open_existing(path)?;
    version(&db, &MIGRATIONS)?;
    match db.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0)).map_err(explain)? {
        verdict if verdict == "ok" => Ok(()),
        verdict => Err(Error::failed(format!("the database is damaged: {verdict}"))),
    }
}

fn tune(connection: &Connection) -> Sql<()> {
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(48);
    connection.pragma_update(None, "cache_size", -CACHE_KIB)
}

fn version(connection: &Connection, migrations: &[&str]) -> Result<usize> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(explain)?;
    if version as usize > migrations.len() {
        return Err(Error::failed(format!(
            "a newer Insula wrote this database (schema {version}); upgrade to open it"
        )));
    }
    let tables: u32 =
        connection.query_one("SELECT count(*) FROM sqlite_schema", [], |row| row.get(0)).map_err(explain)?;
    if version == 0 && tables > 0 {
        return Err(Error::failed("this is some other program's database"));
    }
    Ok(version as usize)
}

/// All that are due, or none, so that the version before can still open it after a failure.
pub fn migrate(connection: &mut Connection, migrations: &[&str]) -> Result<()> {
    let due = &migrations[version(connection, migrations)?..];
    let mut apply = || {
        let transaction = connection.transaction()?;
        due.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
        transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
        transaction.commit()
    };
    if due.is_empty() {
        Ok(())
    } else {
        apply().map_err(|why| explain(why).context("its schema could not be upgraded"))
    }
}

#[cfg(test)]
#[allow(clippy::unwrap_used)]
mod tests {
    use super::*;

    const FIRST: &str = "CREATE TABLE notes (text TEXT); INSERT INTO notes VALUES ('kept')";
    const SECOND: &str = "ALTER TABLE notes RENAME text TO words";

    fn note(db: &Connection, column: &str) -> String {
        db.query_one(&format!("SELECT {column} FROM notes"), [], |row| row.get(0)).unwrap()
    }

    #[test]
    fn an_old_database_is_copied_and_then_upgraded() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("bot.sqlite");
        drop(open_with(&path, &[FIRST]).unwrap());
        assert_eq!(note(&open_with(&path, &[FIRST, SECOND]).unwrap(), "words"), "kept");
        assert_eq!(
            note(&open_with(&directory.path().join("bot.sqlite.schema-1.bak"), &[FIRST]).unwrap(), "text"),
            "kept"
        );
    }

    #[test]
    fn a_migration_that_fails_takes_those_before_it_back() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("bot.sqlite");
        drop(open_with(&path, &[FIRST]).unwrap());
        assert!(open_with(&path, &[FIRST, SECOND, "DROP TABLE absent"]).is_err());
        assert_eq!(note(&open_with(&path, &[FIRST]).unwrap(), "text"), "kept");
    }

    #[test]
    fn a_database_that_gets_no_write_ahead_log_is_refused() {
        let why = make_durable(&Connection::open_in_memory().unwrap()).unwrap_err();
        assert!(why.message.contains("local disk"), "{why}");
    }

    #[test]
    fn an_emptied_file_is_damage_and_not_a_new_database() {
        let file = tempfile::NamedTempFile::new().unwrap();
        assert!(open(file.path()).unwrap_err().message.contains("damaged"));
        assert_eq!(file.as_file().metadata().unwrap().len(), 0);
    }
}
