//! When waiting becomes an error, and SQLite's errors in words for the operator.

use std::time::Duration;

use insula_core::Error;
use rusqlite::ErrorCode;

pub type Sql<T> = rusqlite::Result<T>;

/// How long another process may hold the database before that is an error.
pub const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// For a read of history, with its wait for those before it.
pub const READ_DEADLINE: Duration = Duration::from_secs(10);

pub fn explain(why: rusqlite::Error) -> Error {
    match why.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => {
            Error::unavailable("the disk is full, so nothing can be stored until there is room")
        }
        Some(ErrorCode::SystemIoFailure) => Error::unavailable(format!("the disk is full or failing: {why}")),
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            Error::failed(format!("the database is damaged, and has been left as it is: {why}"))
        }
        Some(ErrorCode::OperationInterrupted) => Error::timed_out(format!(
            "the query took more than {} s; narrow it by time, cursor, source or sender",
            READ_DEADLINE.as_secs()
        )),
        _ => Error::unavailable(format!("the database cannot be used: {why}")),
    }
}
