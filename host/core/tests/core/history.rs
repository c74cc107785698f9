//! Reading stored events.

use chrono_tz::Tz;

use crate::support::*;

fn texts(events: &[Event]) -> Vec<String> {
    events.iter().map(|event| event.text.clone()).collect()
}

async fn record(world: &Puppet, texts: &[&str]) {
    for text in texts {
        world.push(NewEvent { store_only: true, ..message(text) }).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_range_has_inclusive_bounds_and_keeps_the_newest_in_order() {
    let rig = Rig::start().await;
    for text in ["a", "b", "c", "d", "e"] {
        record(&rig.chat, &[text]).await;
        pass(MINUTE).await;
    }
    let history = rig.core.history();
    let by_cursor = EventFilter { from_cursor: Some(2), to_cursor: Some(4), ..EventFilter::default() };
    let (from_ts, to_ts) = (Some(rig.event(2).await.ts), Some(rig.event(3).await.ts));
    let by_time = EventFilter { from_ts, to_ts, ..EventFilter::default() };

    assert_eq!(texts(&history.range(by_cursor.clone(), 10).await.unwrap()), ["b", "c", "d"]);
    assert_eq!(texts(&history.range(by_cursor, 2).await.unwrap()), ["c", "d"]);
    assert_eq!(texts(&history.range(by_time, 10).await.unwrap()), ["b", "c"]);
}

#[tokio::test(start_paused = true)]
async fn around_clamps_its_centre_into_the_log() {
    let rig = Rig::start().await;
    let history = rig.core.history();
    assert!(history.around(5, 1, 1).await.unwrap().is_empty());
    record(&rig.chat, &["a", "b", "c", "d"]).await;

    assert_eq!(texts(&history.around(2, 1, 1).await.unwrap()), ["a", "b", "c"]);
    assert_eq!(texts(&history.around(0, 1, 1).await.unwrap()), ["a", "b"]);
    assert_eq!(texts(&history.around(999, 1, 1).await.unwrap()), ["c", "d"]);
}

#[tokio::test(start_paused = true)]
async fn around_steps_over_the_gap_that_a_cleared_run_leaves() {
    let mut rig = Rig::start().await;
    record(&rig.chat, &["a", "b"]).await;
    rig.restart().await;
    record(&rig.chat, &["x", "y", "z"]).await;
    rig.core.clear_run().await.unwrap();
    let history = rig.core.history();
    assert_eq!(texts(&history.around(999, 1, 0).await.unwrap()), ["a", "b"]);

    record(&rig.chat, &["c"]).await;
    assert_eq!(texts(&history.around(2, 1, 1).await.unwrap()), ["a", "b", "c"]);
}

#[tokio::test(start_paused = true)]
async fn grep_gives_the_oldest_hits_with_neighbours_that_the_filter_would_leave_out() {
    let rig = Rig::start().await;
    let mail = rig.mount("mail", Grants::default()).await;
    record(&mail, &["tea by post"]).await;
    record(&rig.chat, &["TEA at four", "no thanks", "more Tea", "tea again"]).await;

    let in_chat = EventFilter { source: Some("chat".into()), ..EventFilter::default() };
    let hits = rig.core.history().grep("tea", in_chat, 1, 2).await.unwrap();
    assert_eq!(hits.iter().map(|hit| hit.cursor).collect::<Vec<_>>(), [2, 4]);
    assert_eq!(texts(&hits[0].events), ["tea by post", "TEA at four", "no thanks"]);
}

#[tokio::test(start_paused = true)]
async fn a_world_sees_only_its_own_events_unless_it_has_the_grant() {
    let rig = Rig::start().await;
    let archive = rig.mount("archive", Grants { history: true, ..Grants::default() }).await;
    record(&archive, &["their secret"]).await;
    record(&rig.chat, &["my secret"]).await;

    let own = rig.chat.host().history().unwrap();
    assert!(own.get(1).await.unwrap().is_none());
    assert_eq!(texts(&own.range(EventFilter::default(), 10).await.unwrap()), ["my secret"]);
    assert_eq!(texts(&own.around(2, 5, 5).await.unwrap()), ["my secret"]);
    let hits = own.grep("secret", EventFilter::default(), 5, 10).await.unwrap();
    assert_eq!(hits.iter().flat_map(|hit| texts(&hit.events)).collect::<Vec<_>>(), ["my secret"]);
    let foreign = EventFilter { source: Some("archive".into()), ..EventFilter::default() };
    assert_eq!(own.range(foreign, 10).await.unwrap_err().kind, ErrorKind::Denied);

    let all = archive.host().history().unwrap();
    assert_eq!(texts(&all.range(EventFilter::default(), 10).await.unwrap()), ["their secret", "my secret"]);
}

#[test]
fn a_time_bound_is_an_instant_and_without_an_offset_is_in_the_bots_zone() {
    let bound = |text: &str, upper: bool| parse_bound(text, Tz::Asia__Shanghai, upper);
    let half_past = instant("2026-03-05T00:30:00Z");
    for text in ["2026-03-05T08:30", "2026-03-05 08:30:00", "2026-03-05T00:30:00Z", "2026-03-04T19:30:00-05:00"] {
        assert_eq!(bound(text, false), Ok(half_past), "{text}");
    }
    assert_eq!(bound("2026-03-05", false), Ok(instant("2026-03-04T16:00:00Z")));
    assert_eq!(bound("2026-03-05", true), Ok(instant("2026-03-05T15:59:59.999Z")));
    assert_eq!(bound("last tuesday", false).unwrap_err().kind, ErrorKind::Invalid);
}

#[test]
fn a_local_time_means_one_instant_on_the_days_that_the_clocks_change() {
    let in_berlin = |text: &str| instant_of(text.parse().unwrap(), Tz::Europe__Berlin);
    assert_eq!(in_berlin("2026-03-29T02:30:00"), instant("2026-03-29T03:30:00+02:00"));
    assert_eq!(in_berlin("2026-10-25T02:30:00"), instant("2026-10-25T02:30:00+02:00"));
}
