//! One connection writes and another reads, so that a long search never holds up a push. Neither has a thread of its
//! own, which keeps an idle bot cheap.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use insula_core::{Error, Result};
use rusqlite::Connection;
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::error::{READ_DEADLINE, Sql, explain};
use super::schema;

/// SQLite's steps between two looks at the clock.
const STEPS_PER_LOOK: i32 = 1000;

pub struct Connections {
    /// None for a database in memory, which has one connection and works on the caller's thread.
    path: Option<PathBuf>,
    /// Opened at the first read of history. It closes first, so that the writer can fold the log into the file.
    reader: Arc<Mutex<Option<Connection>>>,
    /// None once it is closed.
    writer: Arc<Mutex<Option<Connection>>>,
    is_closed: AtomicBool,
}

impl Connections {
    pub fn new(path: Option<PathBuf>, writer: Connection) -> Self {
        Self { path, reader: Arc::default(), writer: Arc::new(Mutex::new(Some(writer))), is_closed: false.into() }
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub fn is_writing(&self) -> bool {
        self.writer.try_lock().is_err()
    }

    /// The lock is fair and is released by the work itself, so work happens in order even if its caller goes away.
    pub async fn on_writer<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> Sql<T> + Send + 'static,
    ) -> Result<T> {
        let writer = self.writer.clone().lock_owned().await;
        let mut writer = OwnedMutexGuard::try_map(writer, Option::as_mut).map_err(|_| closed())?;
        if self.path.is_none() {
            return work(&mut writer).map_err(explain);
        }
        blocking(move || work(&mut writer)).await
    }

    pub async fn on_reader<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Sql<T> + Send + 'static,
    ) -> Result<T> {
        let Some(path) = self.path.clone() else { return self.on_writer(|writer| work(writer)).await };
        let deadline = Instant::now() + READ_DEADLINE;
        let mut reader = self.reader.clone().lock_owned().await;
        self.check_open()?;
        blocking(move || {
            let reader = match &mut *reader {
                Some(reader) => reader,
                none => none.insert(schema::open_reader(&path)?),
            };
            interrupt_at(reader, deadline)?;
            work(reader)
        })
        .await
    }

    /// For a read of everything, which takes as long as it takes and holds up no other.
    pub async fn on_own_reader<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Sql<T> + Send + 'static,
    ) -> Result<T> {
        let Some(path) = self.path.clone() else { return self.on_writer(|writer| work(writer)).await };
        self.check_open()?;
        blocking(move || work(&schema::open_reader(&path)?)).await
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::SeqCst)
    }

    fn check_open(&self) -> Result<()> {
        if self.is_closed() { Err(closed()) } else { Ok(()) }
    }

    /// Waits for the work that was asked for before. `last` has the writer once the reader is gone.
    pub async fn close(&self, last: impl FnOnce(&Connection) -> Sql<()> + Send + 'static) -> Result<()> {
        self.is_closed.store(true, Ordering::SeqCst);
        let reader = self.reader.lock().await.take();
        let Some(writer) = self.writer.lock().await.take() else { return Ok(()) };
        if self.path.is_none() {
            return Ok(());
        }
        blocking(move || {
            drop(reader);
            last(&writer)
        })
        .await
    }

    #[cfg(test)]
    pub async fn occupy_reader(&self) -> OwnedMutexGuard<Option<Connection>> {
        self.reader.clone().lock_owned().await
    }
}

fn closed() -> Error {
    Error::unavailable("the database has been closed")
}

fn interrupt_at(db: &mut Connection, deadline: Instant) -> Sql<()> {
    db.progress_handler(STEPS_PER_LOOK, Some(move || Instant::now() > deadline))
}

pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Sql<T> + Send + 'static) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|why| Error::unavailable(format!("the database did not answer: {why}")))?.map_err(explain)
}

#[cfg(test)]
#[allow(clippy::unwrap_used)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_query_that_would_never_end_is_stopped_at_its_deadline() {
        let mut db = Connection::open_in_memory().unwrap();
        interrupt_at(&mut db, Instant::now() + Duration::from_millis(20)).unwrap();
        let endless = "WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up) SELECT max(n) FROM up";
        assert_eq!(explain(db.execute_batch(endless).unwrap_err()).kind, insula_core::ErrorKind::TimedOut);
    }
}
