//! Daily sums of the ledger, so that a report's cost does not grow with the number of calls. They are kept for the
//! whole bot, which is all that its budget reads, and apart from that for each conversation.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use chrono_tz::Tz;
use insula_core::usage::{Group, Tally, UsageRow};
use insula_core::zoned;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::error::Sql;
use super::number::Number;
use super::rows::{from_json, meta, run, set_meta, to_json};

/// Rows that may wait to be summed. A report adds those up itself.
const MOST_UNSUMMED: i64 = 128;
/// Rows whose sums are in memory at once.
const SUMMED_AT_ONCE: i64 = 20_000;

type Sums = BTreeMap<(NaiveDate, Group), Tally>;
pub type Days = Vec<(NaiveDate, Group, Tally)>;

/// Shows `take` the rows after one id and through another.
pub fn each_row(db: &Connection, ids: [i64; 2], mut take: impl FnMut(Number, UsageRow)) -> Sql<()> {
    let mut statement = db.prepare_cached("SELECT conversation, body FROM usage WHERE id > ? AND id <= ?")?;
    let mut rows = statement.query(ids)?;
    while let Some(row) = rows.next()? {
        take(row.get(0)?, from_json(row, 1)?);
    }
    Ok(())
}

/// A label is a plugin's own text. In a guest's rows it could name the guest, and differ for each.
fn add_row(sums: &mut Sums, zone: Tz, of: Number, row: &UsageRow) {
    let group = if of == Number::MAIN { row.group() } else { Group { label: String::new(), ..row.group() } };
    sums.entry((zoned(row.ts, zone).date_naive(), group)).or_default().add(&row.tally());
}

fn add_to_all(db: &Connection, day: &str, group: &str, mut tally: Tally) -> Sql<()> {
    let mut stored = db.prepare_cached("SELECT tally FROM usage_days WHERE day = ? AND grouping = ?")?;
    tally.add(&stored.query_one([day, group], |row| from_json(row, 0)).optional()?.unwrap_or_default());
    run(db, "INSERT OR REPLACE INTO usage_days VALUES (?, ?, ?)", params![day, group, to_json(&tally)?])
}

fn add_to_share(db: &Connection, of: Number, day: &str, group: &str, mut tally: Tally) -> Sql<()> {
    let sql = "SELECT tally FROM usage_shares WHERE conversation = ? AND day = ? AND grouping = ?";
    let stored = db.prepare_cached(sql)?.query_one(params![of, day, group], |row| from_json(row, 0)).optional()?;
    tally.add(&stored.unwrap_or_default());
    run(db, "INSERT OR REPLACE INTO usage_shares VALUES (?, ?, ?, ?)", params![of, day, group, to_json(&tally)?])
}

fn last_id(db: &Connection) -> Sql<i64> {
    db.prepare_cached("SELECT coalesce(max(id), 0) FROM usage")?.query_one([], |row| row.get(0))
}

fn store_sums(db: &Connection, zone: Tz, mut after: i64) -> Sql<()> {
    let last = last_id(db)?;
    while after < last {
        let (mut shares, mut all) = (BTreeMap::<Number, Sums>::new(), Sums::new());
        each_row(db, [after, after + SUMMED_AT_ONCE], |of, row| {
            add_row(shares.entry(of).or_default(), zone, of, &row)
        })?;
        for (of, sums) in shares {
            for ((day, group), tally) in sums {
                add_to_share(db, of, &day.to_string(), &to_json(&group)?, tally.clone())?;
                all.entry((day, group)).or_default().add(&tally);
            }
        }
        for ((day, group), tally) in all {
            add_to_all(db, &day.to_string(), &to_json(&group)?, tally)?;
        }
        after += SUMMED_AT_ONCE;
    }
    set_meta(db, "usage_summed", last)
}

/// Until something has asked for sums there is no zone to make them in.
pub fn sum_if_far_behind(db: &Connection) -> Sql<()> {
    let summed: i64 = meta(db, "usage_summed")?;
    match meta::<String>(db, "usage_zone")?.parse() {
        Ok(zone) if last_id(db)? - summed > MOST_UNSUMMED => store_sums(db, zone, summed),
        _ => Ok(()),
    }
}

/// The last row in the stored sums. None if those are in another zone, and so of no use.
pub fn summed_in(db: &Connection, zone: Tz) -> Sql<Option<i64>> {
    (meta::<String>(db, "usage_zone")? == zone.name()).then(|| meta(db, "usage_summed")).transpose()
}

/// On a full disk the sums cannot be kept, and those who read make them from the rows each time.
pub fn keep_in(db: &mut Connection, zone: Tz) -> Sql<()> {
    if summed_in(db, zone)?.is_none() {
        let _made_from_the_rows = sum_anew(db, zone);
    }
    Ok(())
}

fn sum_anew(db: &mut Connection, zone: Tz) -> Sql<()> {
    let transaction = db.transaction()?;
    transaction.execute_batch("DELETE FROM usage_days; DELETE FROM usage_shares")?;
    store_sums(&transaction, zone, 0)?;
    set_meta(&transaction, "usage_zone", zone.name())?;
    transaction.commit()
}

/// Of one conversation, or of all.
pub fn days(db: &Connection, only: Option<Number>, zone: Tz, from: NaiveDate, to: NaiveDate) -> Sql<Days> {
    let _snapshot = db.unchecked_transaction()?;
    let read =
        |row: &Row| Ok((row.get_ref(0)?.as_str()?.parse().unwrap_or_default(), from_json(row, 1)?, from_json(row, 2)?));
    let (summed, first, last) = (summed_in(db, zone)?, from.to_string(), to.to_string());
    let mut days: Days = match (summed, only) {
        (None, _) => Vec::new(),
        (Some(_), None) => {
            let sql = "SELECT day, grouping, tally FROM usage_days WHERE day BETWEEN ? AND ?";
            db.prepare_cached(sql)?.query_map([first, last], read)?.collect::<Sql<_>>()?
        }
        (Some(_), Some(of)) => {
            let sql = "SELECT day, grouping, tally FROM usage_shares WHERE conversation = ? AND day BETWEEN ? AND ?";
            db.prepare_cached(sql)?.query_map(params![of, first, last], read)?.collect::<Sql<_>>()?
        }
    };
    let mut newest = Sums::new();
    each_row(db, [summed.unwrap_or(0), i64::MAX], |of, row| {
        if only.is_none_or(|only| only == of) {
            add_row(&mut newest, zone, of, &row);
        }
    })?;
    let newest = newest.into_iter().filter(|((day, _), _)| (from..=to).contains(day));
    days.extend(newest.map(|((day, group), tally)| (day, group, tally)));
    days.sort_by_key(|(day, ..)| *day);
    Ok(days)
}

/// Of all time, which is the same in any zone.
pub fn total(db: &Connection, of: Number) -> Sql<Tally> {
    let sql = "SELECT tally, 0 FROM usage_shares WHERE conversation = ?1 UNION ALL
               SELECT body, 1 FROM usage WHERE conversation = ?1 AND id > ?2";
    let (mut statement, mut total) = (db.prepare_cached(sql)?, Tally::default());
    let summed: i64 = meta(db, "usage_summed")?;
    let mut rows = statement.query(params![of, summed])?;
    while let Some(row) = rows.next()? {
        total.add(&if row.get(1)? { from_json::<UsageRow>(row, 0)?.tally() } else { from_json(row, 0)? });
    }
    Ok(total)
}

/// Adds a guest's sums to those of the erased.
pub fn disown(db: &Connection, guest: Number) -> Sql<()> {
    let mut take =
        db.prepare_cached("DELETE FROM usage_shares WHERE conversation = ? RETURNING day, grouping, tally")?;
    let taken: Vec<(String, String, Tally)> =
        take.query_map([guest], |row| Ok((row.get(0)?, row.get(1)?, from_json(row, 2)?)))?.collect::<Sql<_>>()?;
    taken.into_iter().try_for_each(|(day, group, tally)| add_to_share(db, Number::ERASED, &day, &group, tally))
}
