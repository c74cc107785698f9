//! Applies a transaction.

use insula_core::{Receipt, Write};
use rusqlite::{Connection, Params, TransactionBehavior, params};

use super::error::Sql;
use super::rows::{signed, to_json};
use super::{deleting, events, usage};

pub fn commit(db: &mut Connection, writes: &[Write]) -> Sql<Vec<Receipt>> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let mut receipts = Vec::new();
    writes.iter().try_for_each(|write| apply(&transaction, write, &mut receipts))?;
    if writes.iter().any(|write| matches!(write, Write::Usage(_))) {
        usage::sum_if_far_behind(&transaction)?;
    }
    transaction.commit()?;
    Ok(receipts)
}

fn run(db: &Connection, sql: &str, values: impl Params) -> Sql<()> {
    db.prepare_cached(sql)?.execute(values).map(drop)
}

fn apply(db: &Connection, write: &Write, receipts: &mut Vec<Receipt>) -> Sql<()> {
    match write {
        Write::Append { event, dedupe_key } => receipts.push(events::append(db, event, dedupe_key.as_deref())?),
        Write::Settle { cursors, to } => events::settle(db, cursors, *to)?,
        Write::ClearRun(run) => deleting::clear_run(db, run)?,
        Write::Blob { handle, owner, blob } => {
            let sql =
                "INSERT INTO blobs VALUES (?, unixepoch() * 1000, ?, ?) ON CONFLICT DO UPDATE SET ts = excluded.ts";
            run(db, sql, params![handle, blob.mime, &blob.bytes[..]])?;
            run(db, "INSERT OR IGNORE INTO blob_owners VALUES (?, ?)", [handle, owner])?;
        }
        Write::Put { owner, key, value: Some(value) } => {
            let sql = "INSERT INTO state VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value";
            run(db, sql, params![owner, key, value])?;
        }
        Write::Put { owner, key, value: None } => {
            run(db, "DELETE FROM state WHERE owner = ? AND key = ?", [owner, key])?
        }
        Write::CopyState { from, to } => {
            run(db, "DELETE FROM state WHERE owner = ?", [to])?;
            run(db, "INSERT INTO state SELECT ?, key, value FROM state WHERE owner = ?", [to, from])?;
        }
        Write::Transcribe(entry) => {
            run(db, "INSERT INTO transcript VALUES (?, ?, ?)", params![signed(entry.id), entry.ts, to_json(entry)?])?;
            if entry.record.is_some() {
                run(db, "INSERT INTO session VALUES (?)", [signed(entry.id)])?;
            }
        }
        Write::Retire(ids) => {
            ids.iter().try_for_each(|id| run(db, "DELETE FROM session WHERE id = ?", [signed(*id)]))?
        }
        Write::NoteRound(entry) => run(db, "INSERT INTO journal (body) VALUES (?)", [to_json(entry)?])?,
        Write::CloseRound => run(db, "DELETE FROM journal WHERE id > 0", [])?,
        Write::SetTimer { owner, timer } => {
            run(
                db,
                "INSERT OR REPLACE INTO timers VALUES (?, ?, ?, ?)",
                params![owner, timer.id, timer.at, timer.payload],
            )?;
        }
        Write::RemoveTimer { owner, id } => run(db, "DELETE FROM timers WHERE owner = ? AND id = ?", [owner, id])?,
        Write::LogTool(row) => {
            run(db, "INSERT INTO tool_log (ts, body) VALUES (?, ?)", params![row.ts, to_json(row)?])?
        }
        Write::LogRequest(row) => {
            let values = params![row.id, row.ts, row.round.map(signed), row.base, to_json(row)?];
            run(db, "INSERT OR REPLACE INTO requests VALUES (?, ?, ?, ?, ?)", values)?;
        }
        Write::Usage(row) => run(db, "INSERT INTO usage (ts, body) VALUES (?, ?)", params![row.ts, to_json(row)?])?,
        Write::Sequel(sequel) => sequel(receipts).iter().try_for_each(|write| apply(db, write, receipts))?,
    }
    Ok(())
}
