//! Opens a database and brings it to the current schema.

use std::path::Path;
use std::time::Duration;

use insula_core::{Error, Result};
use rusqlite::{Connection, OpenFlags};

use crate::{Sql, explain};

/// The database's version is the number of these that it has had.
const MIGRATIONS: [&str; 1] = [include_str!("schema.sql")];
/// The system's page cache does the caching. This one only has to serve a transaction.
const CACHE_KIB: i32 = 512;

pub fn open(path: &Path) -> Result<Connection> {
    let mut connection = Connection::open(path).map_err(explain)?;
    // Before anything that could write, so that a database from a newer version stays untouched.
    version(&connection)?;
    tune(&connection).map_err(explain)?;
    let durable = "PRAGMA auto_vacuum = INCREMENTAL;
                   PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
                   PRAGMA journal_size_limit = 8388608";
    connection.execute_batch(durable).map_err(explain)?;
    migrate(&mut connection)?;
    Ok(connection)
}

pub fn open_reader(path: &Path) -> Sql<Connection> {
    let connection =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    tune(&connection)?;
    Ok(connection)
}

fn tune(connection: &Connection) -> Sql<()> {
    connection.busy_timeout(Duration::from_secs(5))?;
    connection.set_prepared_statement_cache_capacity(48);
    connection.pragma_update(None, "cache_size", -CACHE_KIB)
}

fn version(connection: &Connection) -> Result<usize> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(explain)?;
    if version as usize > MIGRATIONS.len() {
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

pub fn migrate(connection: &mut Connection) -> Result<()> {
    for (done, migration) in MIGRATIONS.iter().enumerate().skip(version(connection)?) {
        let apply = |connection: &mut Connection| {
            let transaction = connection.transaction()?;
            transaction.execute_batch(migration)?;
            transaction.pragma_update(None, "user_version", done as u32 + 1)?;
            transaction.commit()
        };
        apply(connection).map_err(explain)?;
    }
    Ok(())
}
