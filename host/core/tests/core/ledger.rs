//! The row of each attempt, and the report that sums them.

use chrono_tz::Tz;
use insula_core::usage::{Basis, Outcome};
use insula_store::{Bucket, UsageAggregate, UsageGroupStat, UsageQuery};

use crate::support::*;

async fn report(rig: &Rig, query: UsageQuery) -> UsageAggregate {
    insula_store::report(&*rig.store, rig.core.zone(), query).await.unwrap()
}

fn days(from: &str, to: &str) -> UsageQuery {
    UsageQuery { from: Some(from.parse().unwrap()), to: Some(to.parse().unwrap()), ..UsageQuery::default() }
}

fn calls_by(stats: &[UsageGroupStat]) -> Vec<String> {
    let mut lines: Vec<String> = stats.iter().map(|stat| format!("{} {}", stat.key, stat.sums.calls)).collect();
    lines.sort();
    lines
}

fn series(report: &UsageAggregate) -> Vec<String> {
    report.series.iter().map(|point| format!("{} {}", point.bucket, point.sums.calls)).collect()
}

fn close(amount: f64, expected: f64) -> bool {
    (amount - expected).abs() < 1e-12
}

#[tokio::test(start_paused = true)]
async fn every_attempt_is_a_row_with_its_outcome() {
    let rig = Rig::start().await;
    rig.model.will([fails(503), reply().hangs(), reply().waits(3.0).says("cut").runs_out_of_tokens()]);
    rig.hear("one").await;
    pass(5.0).await;
    rig.chat.send("urgent", Trigger::Preempt).await;
    pass(MINUTE).await;
    rig.model.will([says("ok").uses(meters(100, 10))]);
    rig.hear("two").await;

    let rows = rig.ledger().await;
    let outcomes: Vec<_> = rows.iter().map(|row| row.outcome).collect();
    assert_eq!(outcomes, [Outcome::Failed, Outcome::Aborted, Outcome::Incomplete, Outcome::Completed]);
    assert_eq!((rows[0].status, rows[2].elapsed_ms / 100), (Some(503), 30));
    assert_eq!((rows[2].meters, rows[3].meters), (Meters::default(), meters(100, 10)));
    let last = &rows[3];
    assert_eq!((last.role.as_str(), last.model.as_str()), ("main", "first"));
    assert_eq!(last.provider.as_deref(), Some("first-provider"));
    assert!(last.prefix_hash.is_some() && last.round > rows[2].round);
}

#[tokio::test(start_paused = true)]
async fn a_forks_row_has_its_round_and_prefix_hash_too() {
    let rig = Rig::start().await;
    rig.persona.host().fork(errand("go"), None).await.unwrap();

    let row = rig.ledger().await.remove(0);
    assert!(row.round.is_some() && row.prefix_hash.is_some(), "{row:?}");
}

#[tokio::test(start_paused = true)]
async fn an_attempt_cut_off_by_a_crash_or_a_shutdown_gets_one_row_at_its_estimate() {
    let mut rig = Rig::start().await;
    rig.model.otherwise(|_| reply().hangs());
    rig.hear("hello").await;
    rig.crash().await;
    rig.core.shutdown().await;

    let rows = rig.ledger().await;
    assert_eq!(rows.iter().map(|row| row.run.as_str()).collect::<Vec<_>>(), ["run-1", "run-2"]);
    assert!(rows.iter().all(|row| row.outcome == Outcome::Aborted && row.counted.tokens > 100));
}

#[tokio::test(start_paused = true)]
async fn a_charge_is_frozen_at_the_price_and_tier_of_its_attempt() {
    let rig = Rig::start().await;
    let flex = Price { currency: String::new(), ..flat_price("1") };
    rig.model.facts.lock().prices = vec![Price { tiers: [("flex".to_owned(), flex)].into(), ..flat_price("2") }].into();
    let on_flex = StreamEvent::Done(Finish { service_tier: Some("flex".into()), ..Finish::default() });
    rig.model.will([says("ok").uses(meters(900, 100)).emits(on_flex), says("ok").uses(meters(900, 100))]);
    rig.hear("one").await;
    rig.model.facts.lock().prices = vec![flat_price("50")].into();
    rig.hear("two").await;

    let amounts: Vec<_> = rig.ledger().await.iter().map(|row| row.charges[0].known_amount()).collect();
    assert_eq!(amounts, [decimal("0.001"), decimal("0.05")]);
    assert!(close(report(&rig, UsageQuery::default()).await.totals.sums.cost, 0.051));
}

#[tokio::test(start_paused = true)]
async fn money_is_summed_exactly() {
    let rig = Rig::start().await;
    for _ in 0..10 {
        let cost = Some(("USD".to_owned(), "0.1".to_owned()));
        rig.chat.host().report_usage("voice".into(), None, Meters::default(), cost).await.unwrap();
    }
    assert_eq!(report(&rig, UsageQuery::default()).await.totals.sums.cost, 1.0);
}

#[tokio::test(start_paused = true)]
async fn the_two_bases_are_separate_ledgers() {
    let rig = Rig::start().await;
    let listed = Price { basis: Basis::Equivalent, ..flat_price("3000") };
    rig.model.facts.lock().prices = vec![flat_price("1000"), listed].into();
    rig.model.will([says("ok").uses(meters(900, 100))]);
    rig.hear("hello").await;

    let marginal = report(&rig, UsageQuery::default()).await;
    let equivalent = report(&rig, UsageQuery { basis: Some(Basis::Equivalent), ..UsageQuery::default() }).await;
    assert!(close(marginal.totals.sums.cost, 1.0) && close(equivalent.totals.sums.cost, 3.0));
    assert_eq!(marginal.balances.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn the_report_splits_calls_by_role_model_provider_and_success() {
    let rig = Rig::start().await;
    let cached = Meters { cached_input: Some(300), uncached_input: Some(0), ..meters(300, 10) };
    rig.model.will([fails(500), says("ok").uses(meters(100, 10)), says("ok").uses(cached)]);
    rig.hear("hello").await;
    pass(MINUTE).await;
    rig.persona.host().fork(errand("go"), None).await.unwrap();
    rig.chat.host().report_usage("voice".into(), None, Meters::default(), None).await.unwrap();

    let all = report(&rig, UsageQuery::default()).await;
    assert_eq!(calls_by(&all.by_role), ["main 2", "side 1", "worlds.chat 1"]);
    assert_eq!(calls_by(&all.by_model), ["first 3", "voice 1"]);
    assert_eq!(calls_by(&all.by_instance)[0], "first-provider 3");
    assert_eq!(all.series[0].by_role_model["side"]["first"].prompt_tokens, 300);
    assert_eq!((all.totals.sums.calls, all.successful.calls, all.failed.calls), (4, 3, 1));
    assert_eq!((all.totals.cache_hit_rate, all.totals.sums.unknown_usage_calls), (Some(0.75), 1));
}

#[tokio::test(start_paused = true)]
async fn the_report_splits_calls_by_the_world_that_began_the_turn() {
    let rig = Rig::start().await;
    let mail = rig.mount("mail", Grants::default()).await;
    rig.chat.offers(tool("look"));
    rig.model.will([calls("look")]);
    mail.send("a rider", Trigger::Piggyback).await;
    rig.hear("hello").await;
    mail.send("a letter", Trigger::Flush).await;
    settle().await;

    assert_eq!(calls_by(&report(&rig, UsageQuery::default()).await.by_world), ["chat 2", "mail 1"]);
}

#[tokio::test(start_paused = true)]
async fn a_heartbeat_is_not_charged_to_a_world_that_only_rode_along() {
    let rig = Rig::start().await;
    rig.chat.send("a rider", Trigger::Piggyback).await;
    rig.persona.push(note("heartbeat")).await;
    settle().await;

    assert_eq!(calls_by(&report(&rig, UsageQuery::default()).await.by_world), ["persona 1"]);
}

#[tokio::test(start_paused = true)]
async fn buckets_and_inclusive_dates_are_in_the_bots_zone() {
    let rig = Rig::start_at("2026-05-31T23:30:00+08:00").await;
    rig.configure(|settings| settings.zone = Tz::Asia__Shanghai).await;
    rig.hear("on Sunday").await;
    pass(HOUR).await;
    rig.hear("on Monday").await;

    let expected = [
        (Bucket::Minute, ["2026-05-31T23:30 1", "2026-06-01T00:30 1"]),
        (Bucket::Hour, ["2026-05-31T23 1", "2026-06-01T00 1"]),
        (Bucket::Day, ["2026-05-31 1", "2026-06-01 1"]),
        (Bucket::Week, ["2026-05-25 1", "2026-06-01 1"]),
        (Bucket::Month, ["2026-05 1", "2026-06 1"]),
    ];
    for (bucket, points) in expected {
        let both = UsageQuery { bucket: Some(bucket), ..days("2026-05-31", "2026-06-01") };
        assert_eq!(series(&report(&rig, both).await), points);
        let monday = UsageQuery { bucket: Some(bucket), ..days("2026-06-01", "2026-06-01") };
        assert_eq!(series(&report(&rig, monday).await), [points[1]]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_automatic_bucket_grows_with_the_span() {
    let rig = Rig::start().await;
    let spans = [
        ("2026-01-01", Bucket::Hour),
        ("2026-01-31", Bucket::Day),
        ("2026-06-30", Bucket::Week),
        ("2028-01-01", Bucket::Month),
    ];
    for (to, bucket) in spans {
        assert_eq!(report(&rig, days("2026-01-01", to)).await.bucket, bucket);
    }
}
