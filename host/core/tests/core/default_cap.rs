//! The cap that a bot has from the start, the warning before any cap, and what caps do to output.

use insula_core::usage::Caps;

use crate::support::*;

/// Each call uses a million tokens, which at a rate of 1 cost a dollar.
async fn billed(prices: Vec<Price>) -> Rig {
    let rig = Rig::start().await;
    let facts = ModelFacts { billed: true, prices: prices.into(), ..rig.model.facts() };
    *rig.model.facts.lock() = facts;
    rig.model.otherwise(|_| says("ok").uses(meters(100, 999_900)));
    rig
}

async fn calls_made_of(rig: &Rig, wakes: usize) -> usize {
    for _ in 0..wakes {
        rig.hear("hello").await;
        rig.core.clear().await.unwrap();
    }
    rig.model.count()
}

async fn caps(rig: &Rig) -> Vec<(&'static str, f64, bool)> {
    rig.core.caps().await.unwrap().iter().map(|cap| (cap.key, cap.limit, cap.default)).collect()
}

#[tokio::test(start_paused = true)]
async fn it_is_ten_dollars_where_the_price_is_known_with_a_warning_at_eight() {
    let rig = billed(vec![flat_price("0.5")]).await;
    assert_eq!(caps(&rig).await, [("daily_cost", 10.0, true)]);
    calls_made_of(&rig, 15).await;
    assert!(rig.alarms().await.is_empty());
    calls_made_of(&rig, 1).await;
    assert_eq!(rig.alarms().await, [AlarmKind::BudgetWarning]);
    assert_eq!(calls_made_of(&rig, 10).await, 20);
    assert!(rig.status().await.alarms[0].message.starts_with("the default cap of 10 USD a day leaves no room"));
    pass(13.0 * HOUR).await;
    assert_eq!((rig.model.count(), rig.alarms().await), (21, vec![]));
}

#[tokio::test(start_paused = true)]
async fn it_is_ten_million_tokens_with_no_price_half_a_price_or_one_in_another_currency() {
    let half = Price { output: None, ..flat_price("0.001") };
    for prices in [vec![], vec![half], vec![Price { currency: "CNY".into(), ..flat_price("1") }]] {
        let rig = billed(prices).await;
        assert_eq!(caps(&rig).await, [("daily_tokens", 1e7, true)]);
        assert_eq!(calls_made_of(&rig, 12).await, 10);
    }
}

#[tokio::test(start_paused = true)]
async fn a_model_that_nobody_bills_has_none_and_uses_none_up() {
    let rig = billed(Vec::new()).await;
    rig.model.facts.lock().billed = false;
    assert_eq!((caps(&rig).await, calls_made_of(&rig, 12).await), (vec![], 12));
    rig.model.facts.lock().billed = true;
    assert_eq!(calls_made_of(&rig, 12).await, 22);
}

#[tokio::test(start_paused = true)]
async fn a_daily_cap_replaces_it_a_monthly_one_does_not_and_it_can_be_lifted() {
    let rig = billed(vec![flat_price("1")]).await;
    rig.configure(|settings| settings.caps.monthly_cost = Some(decimal("500"))).await;
    assert_eq!(caps(&rig).await, [("monthly_cost", 500.0, false), ("daily_cost", 10.0, true)]);
    rig.configure(|settings| settings.caps = Caps { daily_cost: Some(decimal("12")), ..Caps::default() }).await;
    assert_eq!(calls_made_of(&rig, 13).await, 12);
    rig.configure(|settings| settings.caps = Caps { default_cap: false, ..Caps::default() }).await;
    settle().await;
    assert_eq!((rig.model.count(), rig.alarms().await), (13, vec![]));
}

#[tokio::test(start_paused = true)]
async fn the_providers_own_charge_counts() {
    let rig = billed(Vec::new()).await;
    rig.model.facts.lock().reports_charge = true;
    let charged = || StreamEvent::Done(Finish { charged: Some(decimal("4")), ..Finish::default() });
    rig.model.otherwise(move |_| says("ok").uses(meters(100, 100)).emits(charged()));
    assert_eq!(calls_made_of(&rig, 5).await, 3);
    assert_eq!(rig.ledger().await[0].charges[0].known_amount(), decimal("4"));
}

#[tokio::test(start_paused = true)]
async fn output_is_limited_only_when_the_cap_is_near_and_then_to_what_is_left() {
    for (cap, limit) in [(1_000_000_000, None), (300_000, None), (200_000, Some(32_768)), (5000, Some(4096))] {
        let rig = billed(Vec::new()).await;
        rig.model.facts.lock().max_output = None;
        rig.configure(|settings| settings.caps.monthly_tokens = Some(cap)).await;
        rig.hear("hello").await;
        assert_eq!(rig.model.last().request.max_output, limit, "under {cap}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_disk_that_fills_during_a_model_call_holds_up_neither_status_nor_caps() {
    let rig = billed(vec![flat_price("1")]).await;
    rig.model.will([reply().waits(5.0).says("ok").uses(meters(0, 1_000_000))]);
    rig.hear("hello").await;
    rig.disk.set_full(true);
    pass(10.0).await;
    let answer = tokio::time::timeout(std::time::Duration::from_millis(10), rig.core.caps()).await;
    assert_eq!((answer.unwrap().unwrap()[0].used, rig.alarms().await), (0.0, vec![AlarmKind::Store]));
    rig.disk.set_full(false);
    pass(2.0).await;
    assert_eq!((rig.core.caps().await.unwrap()[0].used, rig.model.count()), (1.0, 1));
}

#[tokio::test(start_paused = true)]
async fn a_limit_on_output_that_the_model_refuses_is_lowered_until_it_is_taken() {
    let rig = billed(Vec::new()).await;
    rig.model.facts.lock().max_output = None;
    rig.configure(|settings| settings.caps.daily_tokens = Some(200_000)).await;
    let too_large = ModelError { status: Some(400), ..ModelError::new(Failure::Refused, "max_tokens is too large") };
    rig.model.otherwise(move |asked| {
        if asked.request.max_output > Some(8192) { reply().fails(too_large.clone()) } else { says("ok") }
    });
    rig.hear("one").await;
    rig.hear("two").await;
    let limits: Vec<_> = rig.model.requests().iter().filter_map(|asked| asked.request.max_output).collect();
    assert_eq!((limits, rig.alarms().await), (vec![32_768, 16_384, 8192, 8192], vec![]));
}
