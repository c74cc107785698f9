//! Daily and monthly caps on spending.

use chrono_tz::Tz;
use insula_core::usage::Caps;

use crate::support::*;

/// Each call uses 1,000 tokens and costs one dollar.
async fn spending(time: &str, caps: Caps) -> Rig {
    let rig = Rig::start_at(time).await;
    rig.model.facts.lock().prices = vec![flat_price("1000")].into();
    rig.model.otherwise(|_| says("ok").uses(meters(900, 100)));
    rig.configure(|settings| {
        settings.zone = Tz::Asia__Shanghai;
        settings.caps = caps;
    })
    .await;
    rig
}

async fn with_daily_tokens(cap: u64) -> Rig {
    spending("2026-03-05T08:00:00+08:00", Caps { daily_tokens: Some(cap), ..Caps::default() }).await
}

async fn used(rig: &Rig) -> u64 {
    rig.core.caps().await.unwrap()[0].used as u64
}

/// The caps have room for two calls until `hours` have passed.
async fn check_roll_over(time: &str, caps: Caps, hours: f64) {
    let mut rig = spending(time, caps).await;
    rig.hear("one").await;
    rig.hear("two").await;
    let held = rig.hear("three").await;
    pass(hours * HOUR - 10.0 * MINUTE).await;
    assert_eq!(rig.alarms().await, [AlarmKind::Budget]);
    assert_eq!((rig.model.count(), rig.event(held).await.text.as_str()), (2, "three"));

    pass(26.0 * MINUTE).await;
    assert_eq!(rig.model.batches(), ["one", "two", "three"]);
    assert!(rig.alarms().await.is_empty());
    let today = used(&rig).await;
    rig.crash().await;
    assert!(today > 0);
    assert_eq!(used(&rig).await, today);
}

#[tokio::test(start_paused = true)]
async fn a_daily_cap_holds_events_until_midnight_in_the_bots_zone() {
    let evening = "2026-03-05T22:00:00+08:00";
    check_roll_over(evening, Caps { daily_tokens: Some(2500), ..Caps::default() }, 2.0).await;
    check_roll_over(evening, Caps { daily_cost: Some(decimal("2.5")), ..Caps::default() }, 2.0).await;
}

#[tokio::test(start_paused = true)]
async fn a_monthly_cap_holds_events_until_the_first_in_the_bots_zone() {
    let evening = "2026-03-30T22:00:00+08:00";
    check_roll_over(evening, Caps { monthly_tokens: Some(2500), ..Caps::default() }, 26.0).await;
    check_roll_over(evening, Caps { monthly_cost: Some(decimal("2.5")), ..Caps::default() }, 26.0).await;
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_meets_the_cap_goes_on_when_the_cap_is_raised() {
    let rig = with_daily_tokens(1500).await;
    rig.chat.offers(tool("look"));
    rig.model.will([calls("look").uses(meters(900, 100))]);
    rig.hear("go").await;
    pass(HOUR).await;
    assert_eq!(rig.model.count(), 1);

    rig.configure(|settings| settings.caps.daily_tokens = Some(10_000)).await;
    settle().await;
    assert_eq!(rig.model.last().last_line(), "result: look done");
    assert!(rig.alarms().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn calls_whose_meters_stay_unknown_count_at_their_estimate() {
    let rig = with_daily_tokens(1000).await;
    rig.model.otherwise(|_| says("ok"));
    for _ in 0..20 {
        rig.hear("again").await;
    }

    assert!((1..10).contains(&rig.model.count()));
    assert!((500..=1000).contains(&used(&rig).await));
    assert_eq!(rig.alarms().await, [AlarmKind::Budget]);
}

#[tokio::test(start_paused = true)]
async fn an_attempt_that_never_ran_counts_as_nothing_and_a_broken_stream_as_its_estimate() {
    let rig = with_daily_tokens(10_000).await;
    rig.model.will([fails(503), fails(ModelError::NOT_CONNECTED), says("half").breaks()]);
    rig.hear("hello").await;
    pass(5.0).await;
    assert_eq!((rig.model.count(), used(&rig).await), (2, 0));

    pass(10.0).await;
    assert!((101..500).contains(&used(&rig).await));
}

#[tokio::test(start_paused = true)]
async fn what_a_fork_spends_counts_against_the_main_loop() {
    let rig = with_daily_tokens(1050).await;
    rig.persona.host().fork(errand("go"), None).await.unwrap();
    rig.hear("hello").await;

    assert_eq!(rig.persona.host().fork(errand("go"), None).await.unwrap_err().kind, ErrorKind::Limit);
    assert_eq!(rig.model.count(), 1);
}

#[tokio::test(start_paused = true)]
async fn calls_at_the_same_time_cannot_overspend_together() {
    let rig = with_daily_tokens(200).await;
    rig.model.otherwise(|_| reply().waits(5.0).says("ok").uses(meters(10, 1)));
    let host = rig.persona.host();
    let (first, second) = tokio::join!(host.fork(errand("a"), None), host.fork(errand("b"), None));
    assert_ne!(first.is_ok(), second.is_ok());

    host.fork(errand("c"), None).await.unwrap();
    assert_eq!(used(&rig).await, 22);
}

#[tokio::test(start_paused = true)]
async fn the_operator_is_told_when_only_a_fork_meets_the_cap() {
    let rig = with_daily_tokens(50).await;
    assert!(rig.persona.host().fork(errand("go"), None).await.is_err());
    assert_eq!(rig.alarms().await, [AlarmKind::Budget]);
}

#[tokio::test(start_paused = true)]
async fn under_a_money_cap_a_model_needs_a_marginal_price_in_that_currency_even_if_it_is_zero() {
    let rig = spending("2026-03-05T08:00:00+08:00", Caps { daily_cost: Some(decimal("5")), ..Caps::default() }).await;
    let in_yuan = Price { currency: "CNY".into(), ..flat_price("1") };
    let only_listed = Price { basis: usage::Basis::Equivalent, ..flat_price("1") };
    for prices in [vec![], vec![in_yuan], vec![only_listed]] {
        rig.model.facts.lock().prices = prices.into();
        rig.hear("hello").await;
        pass(HOUR).await;
        let alarm = rig.status().await.alarms.remove(0);
        assert!(alarm.kind == AlarmKind::Budget && alarm.message.contains("price"), "{alarm:?}");
        assert_eq!(rig.model.count(), 0);
    }

    rig.model.facts.lock().prices = vec![flat_price("0")].into();
    rig.core.set_models(only(&rig.model)).await;
    settle().await;
    assert_eq!(rig.model.batches(), ["hello, hello, hello"]);
}

#[tokio::test(start_paused = true)]
async fn what_a_world_reports_of_its_own_models_does_not_count() {
    let caps = Caps { daily_tokens: Some(2500), daily_cost: Some(decimal("2.5")), ..Caps::default() };
    let mut rig = spending("2026-03-05T08:00:00+08:00", caps).await;
    let cost = Some(("USD".to_owned(), "99".to_owned()));
    rig.chat.host().report_usage("voice".into(), None, meters(1_000_000, 0), cost).await.unwrap();
    rig.restart().await;
    rig.hear("hello").await;

    assert_eq!((rig.model.count(), used(&rig).await), (1, 1000));
}
