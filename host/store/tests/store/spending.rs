//! What each conversation has spent.

use chrono::NaiveDate;
use chrono_tz::Tz;
use insula_core::usage::UsageRow;
use insula_core::{ErrorKind, Millis, Write};
use insula_store::{Bucket, ConversationCost, UsageQuery, report};

use crate::support::{Db, MAIN, guest, meet, spent};

const DAY: Millis = 86_400_000;

/// Each of 60 guests spends its number in dollars on each of three days, and `main` 100. Some rows are not yet summed.
async fn with_sixty_guests() -> Db {
    let db = Db::empty().await;
    db.store.usage_days(Tz::UTC, NaiveDate::MIN, NaiveDate::MIN).await.unwrap();
    let id = |number: u32| guest(&number.to_string());
    db.commit((1..=60).map(|number| meet(&id(number), &format!("Guest {number}")))).await;
    for day in 0..3 {
        for half in [1..=30, 31..=60] {
            let row = |number: u32| UsageRow {
                label: format!("for {number}"),
                ..spent(&id(number), day * DAY, &number.to_string())
            };
            db.commit(half.map(|number| Write::Usage(row(number).into()))).await;
        }
        db.commit([Write::Usage(spent(&MAIN, day * DAY, "100").into())]).await;
    }
    db
}

async fn ranked(db: &Db, zone: Tz, query: UsageQuery) -> Vec<(String, f64)> {
    let report = report(&*db.store, zone, query).await.unwrap();
    assert_eq!(report.by_conversation.iter().map(|stat| stat.sums.cost).sum::<f64>(), report.totals.sums.cost);
    report.by_conversation.into_iter().map(|stat| (stat.key, stat.sums.cost)).collect()
}

#[tokio::test]
async fn the_report_names_the_dearest_and_sums_the_others_and_the_erased() {
    let db = with_sixty_guests().await;
    db.commit([Write::Erase(guest("60")), Write::Erase(guest("1"))]).await;
    let expected = |days: f64| {
        let named = (11..=59).rev().map(|number| (format!("chat:{number}"), f64::from(number)));
        let all =
            [("main".into(), 100.0)].into_iter().chain(named).chain([("others".into(), 54.0), ("erased".into(), 61.0)]);
        Vec::from_iter(all.map(|(key, cost)| (key, cost * days)))
    };

    for zone in [Tz::UTC, Tz::Asia__Tokyo] {
        assert_eq!(ranked(&db, zone, UsageQuery::default()).await, expected(3.0));
        for day in [1, 3].map(|day| NaiveDate::from_ymd_opt(1970, 1, day)) {
            assert_eq!(
                ranked(&db, zone, UsageQuery { from: day, to: day, ..UsageQuery::default() }).await,
                expected(1.0)
            );
        }
    }
    let all = report(&*db.store, Tz::UTC, UsageQuery::default()).await.unwrap();
    assert_eq!(all.by_conversation[1].label.as_deref(), Some("Guest 59"));
}

#[tokio::test]
async fn a_report_and_the_list_give_one_conversations_own_cost() {
    let db = with_sixty_guests().await;
    for (id, amount) in [(MAIN, 300.0), (guest("7"), 21.0), (guest("45"), 135.0)] {
        for bucket in [Bucket::Day, Bucket::Hour] {
            let query = UsageQuery { conversation: Some(id.clone()), bucket: Some(bucket), ..UsageQuery::default() };
            assert_eq!(ranked(&db, Tz::UTC, query).await, [(id.to_string(), amount)]);
        }
        let listed = db.store.conversation(id).await.unwrap().unwrap();
        assert_eq!((listed.cost, listed.tokens), (vec![ConversationCost { currency: "USD".into(), amount }], 330));
    }
    let unknown = UsageQuery { conversation: Some(guest("nobody")), ..UsageQuery::default() };
    assert_eq!(report(&*db.store, Tz::UTC, unknown).await.unwrap_err().kind, ErrorKind::NotFound);
}

#[tokio::test]
async fn the_budgets_sums_do_not_grow_with_the_guests() {
    let db = with_sixty_guests().await;
    let [from, to] = [1, 3].map(|day| NaiveDate::from_ymd_opt(1970, 1, day).unwrap());
    let days = db.store.usage_days(Tz::UTC, from, to).await.unwrap();

    assert!(days.len() <= 4, "{days:?}");
    assert_eq!(days.iter().map(|(.., tally)| tally.calls).sum::<u64>(), 183);
}

#[tokio::test]
async fn without_guests_all_is_mains_or_the_erased_ones() {
    let db = Db::empty().await;
    assert_eq!(ranked(&db, Tz::UTC, UsageQuery::default()).await, []);
    db.commit([Write::Usage(spent(&MAIN, 1, "2").into())]).await;
    assert_eq!(ranked(&db, Tz::UTC, UsageQuery::default()).await, [("main".into(), 2.0)]);
    db.commit([Write::Usage(spent(&guest("gone"), 1, "3").into())]).await;
    assert_eq!(ranked(&db, Tz::UTC, UsageQuery::default()).await, [("main".into(), 2.0), ("erased".into(), 3.0)]);
}
