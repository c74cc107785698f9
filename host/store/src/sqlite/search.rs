//! Literal, case-insensitive search in any script.
//!
//! A trigram index names the events that may match, and each is then checked against its text. Indexed text is
//! padded at its end, so that every one or two characters begin some trigram and short keywords can use the index
//! too. The index lags behind the log; the rest is scanned.

use std::collections::BTreeSet;

use insula_core::{Cursor, EventFilter};
use rusqlite::{Connection, params};

use super::error::Sql;
use super::events;
use super::rows::{meta, set_meta, signed, unsigned};
use super::walk::Walk;

/// Events indexed in one transaction, which pushes have to wait for.
pub const BATCH: u64 = 256;
const BATCH_BYTES: usize = 256 << 10;
const PADDING: &str = "\u{1}\u{1}";
/// A short keyword that begins more trigrams than this is so common that a scan finds it sooner.
const MOST_ALTERNATIVES: usize = 200;
/// More trigrams than this narrow the candidates no further.
const MOST_TRIGRAMS: usize = 24;
/// Reading this many events of one sender is quicker than asking the index about a common word.
const FEW_OF_A_SENDER: usize = 500;
/// Taking an event out of the index, without trace, costs about as much as indexing this many.
const UNINDEXING_COST: i64 = 50;

/// Character by character, so that a part of a word folds as it does within the word.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.chars().flat_map(char::to_lowercase).map(|c| if c == 'ς' { 'σ' } else { c }).collect()
}

/// SQLite's tokenizer ends at a NUL and rewrites the two last code points of the basic plane.
fn indexable(folded: &str) -> String {
    folded.replace(['\0', '\u{FFFE}', '\u{FFFF}'], "\u{FFFD}")
}

/// Returns whether there may be more to index.
pub fn index_some(db: &mut Connection) -> Sql<bool> {
    let transaction = db.transaction()?;
    let mut indexed: i64 = meta(&transaction, "indexed")?;
    let (mut count, mut bytes) = (0, 0);
    {
        let mut next =
            transaction.prepare_cached("SELECT cursor, text FROM events WHERE cursor > ? ORDER BY cursor")?;
        let mut insert = transaction.prepare_cached("INSERT INTO event_grams (rowid, text) VALUES (?, ?)")?;
        let mut rows = next.query([indexed])?;
        while count < BATCH
            && bytes < BATCH_BYTES
            && let Some(row) = rows.next()?
        {
            let text = indexable(&fold(row.get_ref(1)?.as_str()?)) + PADDING;
            indexed = row.get(0)?;
            insert.execute(params![indexed, text])?;
            (count, bytes) = (count + 1, bytes + text.len());
        }
    }
    set_meta(&transaction, "indexed", indexed)?;
    transaction.commit()?;
    Ok(count == BATCH || bytes >= BATCH_BYTES)
}

pub fn lags(db: &Connection) -> Sql<bool> {
    Ok(signed(events::latest(db)?) - meta::<i64>(db, "indexed")? >= signed(BATCH))
}

/// Before this many events are deleted. The rest are then indexed again.
pub fn drop_index_if_quicker(db: &Connection, doomed: i64) -> Sql<()> {
    let counted = "SELECT count(*) FROM (SELECT 1 FROM events LIMIT ?)";
    let enough = doomed.saturating_mul(UNINDEXING_COST);
    if db.query_one(counted, [enough], |row| row.get::<_, i64>(0))? < enough {
        drop_index(db)?;
    }
    Ok(())
}

pub fn drop_index(db: &Connection) -> Sql<()> {
    db.execute("INSERT INTO event_grams (event_grams) VALUES ('delete-all')", [])?;
    set_meta(db, "indexed", 0)
}

/// Takes an event that is about to be deleted out of the index. Returns how many bytes of text that was.
pub fn unindex(db: &Connection, cursor: i64) -> Sql<usize> {
    if cursor > meta(db, "indexed")? {
        return Ok(0);
    }
    let text: String =
        db.prepare_cached("SELECT text FROM events WHERE cursor = ?")?.query_one([cursor], |row| row.get(0))?;
    let mut delete = db.prepare_cached("INSERT INTO event_grams (event_grams, rowid, text) VALUES ('delete', ?, ?)")?;
    delete.execute(params![cursor, indexable(&fold(&text)) + PADDING])?;
    Ok(text.len())
}

enum Plan {
    Match(String),
    /// No indexed event can match.
    Nothing,
    Scan,
}

fn plan(db: &Connection, folded: &str) -> Sql<Plan> {
    let keyword = indexable(folded);
    let characters: Vec<char> = keyword.chars().collect();
    let (grams, operator): (BTreeSet<String>, _) = if characters.len() >= 3 {
        (characters.windows(3).take(MOST_TRIGRAMS).map(String::from_iter).collect(), " AND ")
    } else {
        let mut terms = db.prepare_cached("SELECT term FROM event_gram_terms WHERE term >= ? AND term <= ?")?;
        let last = format!("{keyword}\u{10FFFF}\u{10FFFF}");
        let terms = terms.query_map([&keyword, &last], |row| row.get(0))?;
        (terms.take(MOST_ALTERNATIVES + 1).collect::<Sql<_>>()?, " OR ")
    };
    let quoted: Vec<String> = grams.iter().map(|gram| format!("\"{}\"", gram.replace('"', "\"\""))).collect();
    Ok(match quoted.len() {
        0 => Plan::Nothing,
        count if count > MOST_ALTERNATIVES => Plan::Scan,
        _ => Plan::Match(quoted.join(operator)),
    })
}

fn is_of_a_rare_sender(db: &Connection, filter: &EventFilter) -> Sql<bool> {
    let Some(sender) = filter.sender.clone() else { return Ok(false) };
    let theirs = EventFilter { sender: Some(sender), ..EventFilter::default() };
    let (mut walk, mut count) = (Walk::new(db, "SELECT cursor FROM events", &theirs, true)?, 0);
    walk.visit(walk.cursors(), |_| {
        count += 1;
        Ok(count <= FEW_OF_A_SENDER)
    })
}

pub fn search(db: &Connection, keyword: &str, filter: &EventFilter, limit: usize) -> Sql<Vec<Cursor>> {
    // One snapshot, so that the index and its watermark agree.
    let _snapshot = db.unchecked_transaction()?;
    let folded = fold(keyword);
    let order = if filter.newest_hits { "DESC" } else { "ASC" };
    let mut walk = Walk::new(db, "SELECT cursor, text FROM events", filter, !filter.newest_hits)?;
    let ((first, last), mut hits) = (walk.narrow_by_time(walk.cursors())?, Vec::new());
    let is_short = walk.is_short()? || (!walk.is_a_guests() && is_of_a_rare_sender(db, filter)?);
    let mut scan = |first: i64, last: i64, hits: &mut Vec<Cursor>| -> Sql<()> {
        if hits.len() < limit {
            walk.visit((first, last), |row| {
                if fold(row.get_ref(1)?.as_str()?).contains(&folded) {
                    hits.push(unsigned(row, 0)?);
                }
                Ok(hits.len() < limit)
            })?;
        }
        Ok(())
    };

    let plan = if is_short { Plan::Scan } else { plan(db, &folded)? };
    let indexed: i64 = if matches!(plan, Plan::Scan) { 0 } else { meta(db, "indexed")? };
    let unindexed = first.max(indexed + 1);
    if filter.newest_hits {
        scan(unindexed, last, &mut hits)?;
    }
    match plan {
        Plan::Nothing | Plan::Scan => {}
        Plan::Match(query) => {
            let sql =
                "SELECT rowid FROM event_grams WHERE event_grams MATCH ? AND rowid BETWEEN ? AND ? ORDER BY rowid";
            let mut statement = db.prepare_cached(&format!("{sql} {order}"))?;
            let mut candidates = statement.query(params![query, first, last])?;
            while hits.len() < limit
                && let Some(candidate) = candidates.next()?
            {
                let cursor = candidate.get(0)?;
                scan(cursor, cursor, &mut hits)?;
            }
        }
    }
    if !filter.newest_hits {
        scan(unindexed, last, &mut hits)?;
    }
    Ok(hits)
}
