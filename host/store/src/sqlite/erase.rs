//! Deletes all that is held of one guest.

use insula_core::ConversationId;
use rusqlite::Connection;

use super::error::Sql;
use super::number::Number;
use super::rows::{run, set_meta, signed};
use super::{memory, search, usage, wipe};

/// Taking more text than this out of the search index would hold the bot up for seconds. The index is then made anew
/// in the background.
const MOST_UNINDEXED_BYTES: i64 = 256 << 10;

pub fn guest(db: &Connection, id: &ConversationId) -> Sql<()> {
    let Some(guest) = Number::find(db, id)?.filter(|number| number.is_guest()) else { return Ok(()) };
    events(db, guest)?;
    for table in ["session", "transcript", "journal", "tool_log"] {
        run(db, &format!("DELETE FROM {table} WHERE id > ? AND id < ?"), guest.bounds())?;
    }
    let held_by_no_other = "DELETE FROM blobs WHERE handle IN (SELECT handle FROM blob_owners WHERE conversation = ?1)
        AND NOT EXISTS (SELECT 1 FROM blob_owners WHERE handle = blobs.handle AND conversation != ?1)";
    run(db, held_by_no_other, [guest])?;
    for table in ["blob_owners", "requests", "state", "timers"] {
        run(db, &format!("DELETE FROM {table} WHERE conversation = ?"), [guest])?;
    }
    memory::erase(db, guest)?;
    usage::disown(db, guest)?;
    run(db, "DELETE FROM conversations WHERE number = ?", [guest])?;
    set_meta(db, "compaction_due", true)?;
    wipe::release_pages(db)
}

fn events(db: &Connection, guest: Number) -> Sql<()> {
    let sql = "SELECT cursor, octet_length(text) FROM events
               WHERE conversation = ? AND cursor <= (SELECT value FROM meta WHERE key = 'indexed')";
    let indexed: Vec<(i64, i64)> =
        db.prepare_cached(sql)?.query_map([guest], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Sql<_>>()?;
    if indexed.iter().map(|(_, bytes)| bytes).sum::<i64>() > MOST_UNINDEXED_BYTES {
        search::drop_index(db)?;
    } else {
        search::drop_index_if_quicker(db, signed(indexed.len()))?;
        indexed.into_iter().try_for_each(|(cursor, _)| search::unindex(db, cursor).map(drop))?;
    }
    run(db, "DELETE FROM events WHERE conversation = ?", [guest])
}
