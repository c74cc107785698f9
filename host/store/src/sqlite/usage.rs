//! Daily sums of the ledger, so that a report's cost does not grow with the number of calls.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use chrono_tz::Tz;
use insula_core::usage::{Group, Tally, UsageRow};
use insula_core::zoned;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::error::Sql;
use super::rows::{from_json, meta, set_meta, to_json};

/// Rows that may wait to be summed. A report adds those up itself.
const MOST_UNSUMMED: i64 = 128;

type Sums = BTreeMap<(NaiveDate, Group), Tally>;

/// The sums of the rows after an id, and the last id among them.
fn sum_rows(db: &Connection, zone: Tz, after: i64) -> Sql<(Sums, i64)> {
    let mut statement = db.prepare_cached("SELECT id, body FROM usage WHERE id > ? ORDER BY id")?;
    let mut rows = statement.query([after])?;
    let (mut sums, mut last) = (Sums::new(), after);
    while let Some(row) = rows.next()? {
        let usage: UsageRow = from_json(row, 1)?;
        sums.entry((zoned(usage.ts, zone).date_naive(), usage.group())).or_default().add(&usage.tally());
        last = row.get(0)?;
    }
    Ok((sums, last))
}

fn store_sums(db: &Connection, zone: Tz, after: i64) -> Sql<()> {
    let (sums, last) = sum_rows(db, zone, after)?;
    for ((day, group), mut tally) in sums {
        let (day, group) = (day.to_string(), to_json(&group)?);
        let mut stored = db.prepare_cached("SELECT tally FROM usage_days WHERE day = ? AND grouping = ?")?;
        tally.add(&stored.query_one([&day, &group], |row| from_json(row, 0)).optional()?.unwrap_or_default());
        db.prepare_cached("INSERT OR REPLACE INTO usage_days VALUES (?, ?, ?)")?.execute(params![
            day,
            group,
            to_json(&tally)?
        ])?;
    }
    set_meta(db, "usage_summed", last)
}

/// Until something has asked for sums there is no zone to make them in.
pub fn sum_if_far_behind(db: &Connection) -> Sql<()> {
    let summed: i64 = meta(db, "usage_summed")?;
    let last: i64 = db.prepare_cached("SELECT max(id) FROM usage")?.query_one([], |row| row.get(0))?;
    match meta::<String>(db, "usage_zone")?.parse() {
        Ok(zone) if last - summed > MOST_UNSUMMED => store_sums(db, zone, summed),
        _ => Ok(()),
    }
}

pub fn days(db: &mut Connection, zone: Tz, from: NaiveDate, to: NaiveDate) -> Sql<Vec<(NaiveDate, Group, Tally)>> {
    let in_zone = meta::<String>(db, "usage_zone")? == zone.name();
    // On a full disk the sums cannot be kept, and are made from the rows each time.
    if !in_zone && sum_anew(db, zone).is_err() {
        return Ok(between(sum_rows(db, zone, 0)?.0, from, to).collect());
    }
    let read =
        |row: &Row| Ok((row.get_ref(0)?.as_str()?.parse().unwrap_or_default(), from_json(row, 1)?, from_json(row, 2)?));
    let mut stored = db.prepare_cached("SELECT day, grouping, tally FROM usage_days WHERE day BETWEEN ? AND ?")?;
    let mut days: Vec<(NaiveDate, _, _)> =
        stored.query_map([from.to_string(), to.to_string()], read)?.collect::<Sql<_>>()?;
    let (newest, _) = sum_rows(db, zone, meta(db, "usage_summed")?)?;
    days.extend(between(newest, from, to));
    days.sort_by_key(|(day, ..)| *day);
    Ok(days)
}

fn sum_anew(db: &mut Connection, zone: Tz) -> Sql<()> {
    let transaction = db.transaction()?;
    transaction.execute("DELETE FROM usage_days", [])?;
    store_sums(&transaction, zone, 0)?;
    set_meta(&transaction, "usage_zone", zone.name())?;
    transaction.commit()
}

fn between(sums: Sums, from: NaiveDate, to: NaiveDate) -> impl Iterator<Item = (NaiveDate, Group, Tally)> {
    sums.into_iter()
        .filter(move |((day, _), _)| (from..=to).contains(day))
        .map(|((day, group), tally)| (day, group, tally))
}
