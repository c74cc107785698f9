//! What the operator allows a mount: tool policies, rates and quotas, and another Persona in its place.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::support::*;

/// A bot whose chat has the tool `pay` under this policy.
async fn paying(policy: ToolPolicy) -> Rig {
    let rig = Rig::start().await;
    rig.chat.offers(tool("pay"));
    rig.core.set_tool_policies("chat", &BTreeMap::from([("pay".to_owned(), policy)])).await.unwrap();
    settle().await;
    rig
}

/// Answers the one question that waits.
async fn answer(rig: &Rig, allow: bool) -> Approval {
    let mut waiting = rig.core.approvals();
    assert_eq!(waiting.len(), 1, "{waiting:?}");
    let approval = waiting.remove(0);
    rig.core.decide(&approval.id, allow).await.unwrap();
    settle().await;
    approval
}

fn assert_failed(result: &str, reason: &str) {
    assert!(result.starts_with("failed: ") && result.contains(reason), "{result}");
}

async fn limited(rig: &Rig, allowance: Allowance) -> Arc<Puppet> {
    let world = Puppet::world();
    rig.core.mount_world(world.clone(), MountSpec { allowance, ..MountSpec::world("feed", "puppet") }).await.unwrap();
    settle().await;
    world
}

fn denials(rig: &Rig) -> Vec<Incident> {
    let incidents = rig.core.mount_status("feed").unwrap().incidents;
    incidents.into_iter().filter(|incident| incident.kind == IncidentKind::Denial).collect()
}

fn bob() -> Arc<Puppet> {
    let persona = Puppet::persona();
    *persona.identity.lock() = "You are Bob.".into();
    persona
}

#[tokio::test(start_paused = true)]
async fn a_policy_decides_whether_a_tool_is_seen_and_run_in_turns_and_in_forks() {
    for (policy, seen, runs) in [(ToolPolicy::Allow, true, 2), (ToolPolicy::Deny, true, 0), (ToolPolicy::Off, false, 0)]
    {
        let rig = paying(policy).await;
        rig.model.will([calls("pay"), says("done"), calls("pay"), says("done")]);
        rig.hear("go").await;
        rig.persona.host().fork(errand("go"), None).await.unwrap();

        assert_eq!(rig.chat.ran.lock().len(), runs, "{policy:?}");
        for asked in [rig.model.request(1), rig.model.request(3)] {
            assert_eq!(asked.tools().contains(&"pay".to_owned()), seen, "{policy:?}");
            match policy {
                ToolPolicy::Deny => assert_failed(&asked.results()[0], "forbidden"),
                ToolPolicy::Off => assert_failed(&asked.results()[0], "no tool named"),
                _ => assert_eq!(asked.results(), ["result: pay done"]),
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn one_approval_covers_one_call_and_the_model_is_told_each_outcome() {
    let rig = paying(ToolPolicy::Ask).await;
    rig.model.will([reply().calls_with("pay", r#"{"sum":5}"#).calls_with("pay", r#"{"sum":5}"#)]);
    rig.hear("go").await;
    assert!(rig.chat.ran.lock().is_empty());

    let first = answer(&rig, true).await;
    assert_eq!([first.mount, first.name, first.arguments], ["chat", "pay", r#"{"sum":5}"#]);
    assert_eq!(rig.core.decide(&first.id, true).await.unwrap_err().kind, ErrorKind::NotFound);
    answer(&rig, false).await;

    let results = rig.model.last().results();
    assert_eq!(*rig.chat.ran.lock(), ["pay"]);
    assert!(results[0].starts_with("result: ") && results[0].contains("pay done"), "{results:?}");
    assert_failed(&results[1], "the operator refused");
}

#[tokio::test(start_paused = true)]
async fn two_minutes_of_silence_are_a_no() {
    let rig = paying(ToolPolicy::Ask).await;
    rig.model.will([calls("pay")]);
    rig.hear("go").await;
    pass(119.0).await;
    let approval = rig.core.approvals().remove(0);
    pass(2.0).await;

    assert_eq!(rig.core.decide(&approval.id, true).await.unwrap_err().kind, ErrorKind::NotFound);
    assert_eq!(rig.model.times(), [0.0, 120.0]);
    assert_failed(&rig.model.last().results()[0], "did not approve it in time");
    assert!(rig.chat.ran.lock().is_empty());
}

#[tokio::test(start_paused = true)]
async fn waiting_for_a_person_does_not_use_up_a_tools_deadline() {
    let rig = paying(ToolPolicy::Ask).await;
    rig.chat.offers_slow(tool("slow"), 100.0);
    rig.core.set_tool_policies("chat", &BTreeMap::from([("*".to_owned(), ToolPolicy::Ask)])).await.unwrap();
    rig.model.will([calls("slow")]);
    rig.hear("go").await;
    pass(100.0).await;
    answer(&rig, true).await;
    pass(101.0).await;

    assert_eq!(rig.model.last().mentions("slow done"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_forks_call_waits_for_the_operator_too() {
    let rig = paying(ToolPolicy::Ask).await;
    rig.model.will([calls("pay"), says("paid")]);
    let host = rig.persona.host();
    let fork = tokio::spawn(async move { host.fork(errand("go"), None).await });
    pass(MINUTE).await;
    assert!(rig.chat.ran.lock().is_empty());
    answer(&rig, true).await;

    assert_eq!(fork.await.unwrap().unwrap(), "paid");
    assert_eq!(*rig.chat.ran.lock(), ["pay"]);
}

#[tokio::test(start_paused = true)]
async fn no_stall_is_reported_while_a_person_is_awaited() {
    let rig = paying(ToolPolicy::Ask).await;
    rig.model.will([(0..6).fold(reply(), |reply, _| reply.calls("pay"))]);
    rig.hear("go").await;
    rig.hear("are you there?").await;
    for _ in 0..11 {
        pass(MINUTE).await;
        assert_eq!(rig.core.approvals().len(), 1);
        assert!(!rig.alarms().await.contains(&AlarmKind::Delivery));
    }
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_or_a_shutdown_withdraws_the_question_and_nothing_runs() {
    let rig = paying(ToolPolicy::Ask).await;
    rig.model.will([calls("pay"), calls("pay")]);
    rig.hear("go").await;
    let first = rig.core.approvals().remove(0);
    rig.chat.send("wait", Trigger::Interrupt).await;
    settle().await;
    assert_eq!(rig.core.decide(&first.id, true).await.unwrap_err().kind, ErrorKind::NotFound);
    assert_failed(&rig.model.last().results()[0], "cut short");

    assert_eq!(rig.core.approvals().len(), 1);
    let began = tokio::time::Instant::now();
    rig.core.shutdown().await;
    assert!(began.elapsed().as_secs() < 10);
    assert!(rig.core.approvals().is_empty());
    assert!(rig.chat.ran.lock().is_empty());
}

#[tokio::test(start_paused = true)]
async fn events_over_the_rate_are_refused_and_counted_until_it_recovers() {
    let rig = Rig::start().await;
    let feed = limited(&rig, Allowance { events_per_minute: 6, ..Allowance::default() }).await;
    let host = feed.host();
    host.push((0..6).map(|_| message("news")).collect(), Vec::new()).await.unwrap();
    for _ in 0..3 {
        assert_eq!(host.push(vec![message("more")], Vec::new()).await.unwrap_err().kind, ErrorKind::Unavailable);
    }
    assert_eq!(denials(&rig).iter().map(|denial| denial.count).collect::<Vec<_>>(), [3]);
    rig.hear("the chat has a rate of its own").await;

    pass(11.0).await;
    feed.say("one has come back").await;
    assert!(host.push(vec![message("but not two")], Vec::new()).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn wake_ups_over_the_rate_are_debounced_and_not_lost() {
    let rig = Rig::start().await;
    let feed = limited(&rig, Allowance { wakes_per_minute: 2, ..Allowance::default() }).await;
    for text in ["a", "b", "c", "d"] {
        feed.send(text, Trigger::Flush).await;
        settle().await;
    }
    assert_eq!(rig.model.batches(), ["a", "b"]);
    pass(MINUTE).await;

    assert_eq!(rig.model.batches(), ["a", "b", "c, d"]);
    assert!(denials(&rig)[0].message.contains("2 wake-ups"));
}

#[tokio::test(start_paused = true)]
async fn a_trigger_is_held_to_the_mounts_most_urgent() {
    let rig = Rig::start().await;
    let feed = limited(&rig, Allowance { most_urgent: Trigger::Flush, ..Allowance::default() }).await;
    rig.model.will([reply().waits(10.0).says("unhurried")]);
    rig.hear("go").await;
    feed.send("look at me", Trigger::Interrupt).await;
    pass(MINUTE).await;

    assert_eq!(rig.model.times(), [0.0, 10.0]);
    assert_eq!(rig.model.last().mentions("unhurried"), 1);
}

#[tokio::test(start_paused = true)]
async fn state_over_the_quota_is_refused_until_room_is_made() {
    let rig = Rig::start().await;
    let host = limited(&rig, Allowance { state_bytes: 1000, ..Allowance::default() }).await.host();
    let put = |key: &str| (key.to_owned(), Some(vec![0_u8; 600]));
    host.write(vec![put("a")]).await.unwrap();
    host.write(vec![put("a")]).await.unwrap();

    assert_eq!(host.write(vec![put("b")]).await.unwrap_err().kind, ErrorKind::Limit);
    assert_eq!(host.push(vec![message("with state")], vec![put("b")]).await.unwrap_err().kind, ErrorKind::Limit);
    assert_eq!(host.keys("").await.unwrap(), ["a"]);
    host.write(vec![("a".to_owned(), None), put("b")]).await.unwrap();
    assert_eq!(host.keys("").await.unwrap(), ["b"]);
}

#[tokio::test(start_paused = true)]
async fn a_persona_is_swapped_after_the_batch_and_the_session_stays() {
    let rig = Rig::start().await;
    rig.model.will([reply().waits(10.0).says("said as Ada")]);
    rig.hear("first").await;
    let core = rig.core.clone();
    let swap = tokio::spawn(async move { swap_persona(&core, bob(), MountSpec::persona("bob")).await });
    pass(9.0).await;
    assert!(!swap.is_finished());
    assert_eq!(rig.persona.on_stop.times(), 0);
    swap.await.unwrap().unwrap();
    rig.hear("second").await;

    let asked = rig.model.last();
    assert!(asked.request.system.contains("You are Bob.") && !asked.request.system.contains("You are Ada."));
    assert_eq!([asked.mentions("first"), asked.mentions("said as Ada")], [1, 1]);
    assert_eq!([rig.persona.on_stop.times(), rig.chat.on_stop.times()], [1, 0]);
}

#[tokio::test(start_paused = true)]
async fn another_persona_does_not_inherit_a_gate() {
    let rig = Rig::start().await;
    rig.persona.host().set_gate(gate("night")).await.unwrap();
    rig.hear("held").await;
    assert_eq!(rig.model.count(), 0);
    swap_persona(&rig.core, bob(), MountSpec::persona("bob")).await.unwrap();
    pass(MINUTE).await;

    assert_eq!(rig.status().await.gate, None);
    assert_eq!(rig.model.batches(), ["held"]);
}

#[tokio::test(start_paused = true)]
async fn a_persona_that_does_not_start_gives_way_to_the_old_one_and_its_gate() {
    let rig = Rig::start().await;
    rig.persona.host().set_gate(gate("night")).await.unwrap();
    let broken = bob();
    broken.on_start.traps();
    assert!(swap_persona(&rig.core, broken, MountSpec::persona("bob")).await.is_err());

    assert_eq!(rig.persona.on_start.times(), 2);
    assert!(rig.persona.host().clear_gate("night", true).await.unwrap());
    rig.hear("hello").await;
    assert!(rig.model.last().request.system.contains("You are Ada."));
}
