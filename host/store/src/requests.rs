//! Puts a logged request together again from its chain of differences.

use insula_core::{LoggedRequest, Request, Result};
use rusqlite::{Connection, OptionalExtension};

use crate::rows::{from_json, signed};
use crate::{Sql, SqliteStore};

fn rebuild(db: &Connection, id: String) -> Sql<Option<(LoggedRequest, Request)>> {
    let mut read = db.prepare_cached("SELECT body FROM requests WHERE id = ?")?;
    let (mut chain, mut next) = (Vec::<LoggedRequest>::new(), Some(id));
    while let Some(id) = next {
        let Some(link) = read.query_one([id], |row| from_json(row, 0)).optional()? else { return Ok(None) };
        next = chain.push_mut(link).base.clone();
    }
    let request = chain.iter().rev().fold(Request::default(), |base, link| link.apply(base));
    Ok(chain.into_iter().next().map(|logged| (logged, request)))
}

impl SqliteStore {
    pub async fn request(&self, id: String) -> Result<Option<(LoggedRequest, Request)>> {
        self.on_reader(move |db| rebuild(db, id)).await
    }

    /// The id of the request that a round of the main session made.
    pub async fn request_of_round(&self, round: u64) -> Result<Option<String>> {
        let sql = "SELECT id FROM requests WHERE round = ? ORDER BY rowid DESC LIMIT 1";
        self.on_reader(move |db| db.query_one(sql, [signed(round)], |row| row.get(0)).optional()).await
    }
}
