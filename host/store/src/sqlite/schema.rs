//! Opens a database and brings it to the current schema.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use insula_core::{Error, Result};
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, OpenFlags};

use super::error::{BUSY_TIMEOUT, Sql, explain};
use super::wipe;
use crate::disk::put_in_place;

/// The database's version is the number of these that it has had.
pub const MIGRATIONS: [&str; 3] =
    [include_str!("schema.sql"), include_str!("schema-2.sql"), include_str!("schema-3.sql")];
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
    refuse_empty(path)?;
    let mut connection = open_as(path, OpenFlags::SQLITE_OPEN_READ_WRITE).map_err(explain)?;
    // So that a database which is damaged or from a newer version stays untouched, even if it has a log.
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).map_err(explain)?;
    tune(&connection).map_err(explain)?;
    let found = version(&connection, migrations)?;
    if found < migrations.len() {
        let backup = copy_before_upgrade(path, found);
        copy(path, &backup).map_err(|why| why.context("it must be backed up before its schema is upgraded"))?;
        tracing::info!("upgrading the database's schema; it was first copied to {}", backup.display());
    }
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false).map_err(explain)?;
    make_durable(&connection)?;
    if found < migrations.len() {
        migrate(&mut connection, migrations)?;
    }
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

fn refuse_empty(path: &Path) -> Result<()> {
    if path.metadata().map_err(unusable)?.len() == 0 {
        return Err(Error::failed("the database is damaged, and has been left as it is: the file is empty"));
    }
    Ok(())
}

fn open_existing(path: &Path) -> Result<Connection> {
    refuse_empty(path)?;
    open_reader(path).map_err(explain)
}

fn open_as(path: &Path, mode: OpenFlags) -> Sql<Connection> {
    Connection::open_with_flags(path, mode | OpenFlags::SQLITE_OPEN_NO_MUTEX)
}

pub fn open_reader(path: &Path) -> Sql<Connection> {
    let connection = open_as(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    tune(&connection)?;
    Ok(connection)
}

/// The lengths and times of the file and its log. A mere reader can leave an empty log, so that counts as none.
pub fn stamp(path: &Path) -> String {
    let files = [path.metadata(), path.with_extension("sqlite-wal").metadata()];
    let stamp = |file: fs::Metadata| {
        let modified = file.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        format!("{}@{}", file.len(), modified.unwrap_or_default().as_nanos())
    };
    files.into_iter().map_while(|file| file.ok()).filter(|file| file.len() > 0).map(stamp).collect::<Vec<_>>().join("+")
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
    connection.set_prepared_statement_cache_capacity(64);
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
