//! The ledger's rows and their daily sums.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate};
use chrono_tz::Tz;
use fastrand::Rng;
use insula_core::usage::{Group, Tally, UsageRow};
use insula_core::{Millis, Page, Write};
use serde_json::json;

use crate::support::{ALL, Db};

/// 2026-03-05 in UTC. New York's clocks go forward three days later.
const START: Millis = 1_772_668_800_000;
const HALF_HOUR: Millis = 1_800_000;

type Sums = BTreeMap<(NaiveDate, Group), Tally>;

/// In no order of time, and each on a half hour or just before one, so that many lie at the edge of a day.
fn random_row(dice: &mut Rng) -> UsageRow {
    let ts = START + dice.i64(0..6 * 48) * HALF_HOUR - dice.i64(0..2);
    let (role, outcome) = (["main", "dream"][dice.usize(..2)], ["completed", "failed"][dice.usize(..2)]);
    let (input, cost) = (dice.u64(..5000), format!("0.{:06}", dice.u32(..1_000_000)));
    let output = dice.bool().then_some(10);
    let row = json!({
        "ts": ts, "role": role, "outcome": outcome, "model": "oak", "provider": "north",
        "meters": {"input": input, "output": output},
        "charges": [{
            "currency": "USD", "basis": "marginal", "complete": true,
            "cachedInput": "0", "uncachedInput": cost, "output": "0.1", "other": "0"
        }],
        "counted": {"tokens": input, "cost": {"USD": cost}}
    });
    serde_json::from_value(row).unwrap()
}

async fn add(db: &Db, dice: &mut Rng, rows: &mut Vec<UsageRow>, count: usize) {
    let more: Vec<UsageRow> = (0..count).map(|_| random_row(dice)).collect();
    db.commit(more.iter().map(|row| Write::Usage(Box::new(row.clone())))).await;
    rows.extend(more);
}

async fn assert_sums(db: &Db, rows: &[UsageRow], zone: Tz) {
    let day = |day: u32| NaiveDate::from_ymd_opt(2026, 3, day).unwrap();
    for (from, to) in [(day(1), day(31)), (day(7), day(8)), (day(9), day(9))] {
        let mut expected = Sums::new();
        for row in rows {
            let day = DateTime::from_timestamp_millis(row.ts).unwrap().with_timezone(&zone).date_naive();
            if (from..=to).contains(&day) {
                expected.entry((day, row.group())).or_default().add(&row.tally());
            }
        }
        let days = db.store.usage_days(zone, from, to).await.unwrap();
        assert!(days.is_sorted_by_key(|(day, ..)| *day));
        let mut sums = Sums::new();
        for (day, group, tally) in days {
            sums.entry((day, group)).or_default().add(&tally);
        }
        assert_eq!(sums, expected, "{} rows in {zone}, {from} to {to}", rows.len());
    }
}

#[tokio::test]
async fn daily_sums_equal_the_sums_of_the_rows_as_the_ledger_grows() {
    let (dice, mut rows) = (&mut Rng::with_seed(1), Vec::new());
    let mut db = Db::empty().await;
    for count in [0, 1, 100, 27, 1, 1, 300, 5] {
        add(&db, dice, &mut rows, count).await;
        assert_sums(&db, &rows, Tz::Asia__Shanghai).await;
        db = db.reopen().await;
    }
}

#[tokio::test]
async fn daily_sums_follow_a_change_of_zone() {
    let (dice, mut rows) = (&mut Rng::with_seed(2), Vec::new());
    let db = Db::empty().await;
    for zone in [Tz::UTC, Tz::America__New_York, Tz::Asia__Kolkata, Tz::UTC] {
        for count in [200, 20] {
            add(&db, dice, &mut rows, count).await;
            assert_sums(&db, &rows, zone).await;
        }
    }
}

#[tokio::test]
async fn paging_through_a_span_of_time_gives_each_of_its_rows_once() {
    let (dice, mut rows) = (&mut Rng::with_seed(3), Vec::new());
    let db = Db::empty().await;
    add(&db, dice, &mut rows, 200).await;
    let mut times: Vec<Millis> = rows.iter().map(|row| row.ts).collect();
    times.sort_unstable();
    let (from, to) = (times[50], times[150]);
    let expected: Vec<(u64, UsageRow)> = (1_u64..).zip(rows).filter(|(_, row)| (from..=to).contains(&row.ts)).collect();

    let mut read: Vec<(u64, UsageRow)> = Vec::new();
    for _ in 0..30 {
        let after = Some(read.last().map_or(0, |(id, _)| *id));
        read.extend(db.store.usage_rows(from, to, Page { before: None, after, limit: 7 }).await.unwrap());
    }
    assert_eq!(read, expected);

    let newest = db.store.usage_rows(from, to, Page { before: None, after: None, limit: 3 }).await.unwrap();
    assert_eq!(newest, expected[expected.len() - 3..].to_vec());
    assert!(db.store.usage_rows(0, 1, ALL).await.unwrap().is_empty());
}
