//! What stands before the history, how large a request is, and why one differs from the last.

use crate::support::*;

fn variables(pairs: &[(&str, &str)]) -> Option<Vec<(String, String)>> {
    Some(pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect())
}

/// Makes the change between two turns, and checks all that must follow from it.
async fn check_break(cause: Cause, change: impl AsyncFnOnce(&Rig)) {
    let rig = Rig::start().await;
    rig.model.will([reply().thinks_sealed("musing").says("ok").uses(meters(500, 20))]);
    rig.hear("before").await;
    assert_eq!(rig.status().await.context.counted_tokens, 520);
    change(&rig).await;
    settle().await;
    rig.hear("after").await;
    rig.hear("again").await;

    assert_eq!(rig.model.request(1).mentions("musing"), 0, "{cause:?}");
    assert_eq!(rig.status().await.context.counted_tokens, 0, "{cause:?}");
    assert_eq!(rig.ledger().await.iter().map(|row| row.cause).collect::<Vec<_>>(), [None, Some(cause), None]);
    assert_eq!(rig.boundaries().await, [cause]);
}

#[test]
fn a_template_is_filled_in_one_pass() {
    let known = variables(&[("who", "{{mood}}"), ("mood", ""), ("名字", "小艾")]).unwrap();
    assert_eq!(fill("{{who}} is {{mood | calm}}", &known), "{{mood}} is calm");
    assert_eq!(fill("我是{{ 名字 | 无名 }}。", &known), "我是小艾。");
    assert_eq!(fill("{{other}} {{other | x}} {{open", &known), "{{other}} {{other | x}} {{open");
}

#[tokio::test(start_paused = true)]
async fn worlds_prompts_stand_in_order_of_id_unless_they_give_no_variables() {
    let rig = Rig::start().await;
    rig.mount("zoo", Grants::default()).await.prompts("Zoo.", variables(&[]));
    rig.mount("mute", Grants::default()).await.prompts("Mute.", None);
    rig.mount("atlas", Grants::default()).await.prompts("Atlas of {{place}}.", variables(&[("place", "Mars")]));
    rig.hear("hello").await;

    assert_eq!(&*rig.model.last().request.system, "You are Ada.\n\nAtlas of Mars.\n\nZoo.");
}

#[tokio::test(start_paused = true)]
async fn the_operator_can_override_a_worlds_prompt() {
    let rig = Rig::start().await;
    rig.chat.prompts("Chat in {{room}}.", variables(&[("room", "the lobby")]));
    settle().await;
    rig.overrides.0.lock().insert("chat".into(), "Whisper in {{room}}.".into());
    rig.core.reload_prefix().await;
    rig.hear("hello").await;

    assert_eq!(&*rig.model.last().request.system, "You are Ada.\n\nWhisper in the lobby.");
}

#[tokio::test(start_paused = true)]
async fn prompt_and_tools_change_together_between_rounds_and_drift_shows_until_then() {
    let rig = Rig::start().await;
    rig.chat.offers_slow(tool("look"), 2.0);
    rig.model.will([calls("look")]);
    rig.hear("go").await;
    rig.chat.prompts("You can wave.", variables(&[]));
    rig.chat.offers(tool("wave"));
    pass(1.0).await;
    assert_eq!(rig.status().await.drifted_worlds, ["chat"]);
    pass(MINUTE).await;

    let asked = rig.model.request(1);
    assert_eq!(asked.tools(), ["look", "wave"]);
    assert!(asked.request.system.ends_with("You can wave."));
    assert!(rig.status().await.drifted_worlds.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_session_has_only_the_tools_that_it_declares_now() {
    let rig = Rig::start().await;
    rig.persona.offers(tool("recall"));
    rig.chat.offers(tool("post"));
    rig.hear("one").await;
    rig.persona.session("main", |main| main.tools = ToolChoice::Own);
    rig.model.will([calls("post")]);
    rig.hear("two").await;

    assert_eq!(rig.model.request(0).tools(), ["recall", "post"]);
    assert_eq!(rig.model.last().tools(), ["recall"]);
    assert!(rig.chat.ran.lock().is_empty());
}

#[tokio::test(start_paused = true)]
async fn each_request_continues_the_last_even_through_an_idle_reload_and_a_restart() {
    let mut rig = Rig::start().await;
    rig.chat.offers(tool("look"));
    rig.model.will([reply().thinks_sealed("musing").calls("look"), fails(500)]);
    rig.hear("one").await;
    pass(HOUR).await;
    rig.core.reload_prefix().await;
    rig.hear("two").await;
    rig.restart().await;
    rig.hear("three").await;

    assert!(rig.model.requests().windows(2).all(|pair| pair[1].continues(&pair[0])));
    assert_eq!(rig.model.last().mentions("musing"), 1);
    let ledger = rig.ledger().await;
    assert!(ledger.iter().all(|row| row.cause.is_none() && row.prefix_hash == ledger[0].prefix_hash));
}

#[tokio::test(start_paused = true)]
async fn whatever_breaks_the_cache_resets_the_count_drops_bound_reasoning_and_is_recorded() {
    check_break(Cause::Prefix, async |rig| rig.chat.prompts("New.", variables(&[]))).await;
    check_break(Cause::Tools, async |rig| drop(rig.chat.offers(tool("wave")))).await;
    check_break(Cause::Head, async |rig| rig.persona.head.lock().push(Record::message(Role::User, "Today."))).await;
    check_break(Cause::Provider, async |rig| rig.model.facts.lock().maker.provider = "another".into()).await;
    check_break(Cause::Clear, async |rig| rig.core.clear().await.unwrap()).await;
    check_break(Cause::Handoff, async |rig| assert!(rig.core.request_handoff().await)).await;
}

#[tokio::test(start_paused = true)]
async fn the_head_leads_every_request_in_good_repair_and_is_never_stored() {
    let rig = Rig::start().await;
    *rig.persona.head.lock() = vec![
        Record::message(Role::System, "smuggled"),
        Record::message(Role::User, "an example"),
        Record::result("nobody", "orphan", false),
        Record::call("example", "wave", "{}"),
    ];
    rig.hear("one").await;
    rig.hear("two").await;

    let asked = rig.model.last();
    assert_eq!(asked.story()[..2], ["user: an example", "call: wave"]);
    assert_eq!(["an example", "smuggled", "orphan"].map(|text| asked.mentions(text)), [1, 0, 0]);
    assert!(!format!("{:?}", rig.transcript().await).contains("an example"));
}

#[test]
fn a_chinese_character_is_estimated_at_twice_any_other() {
    assert_eq!(estimate_text(&"a".repeat(100)), 30);
    assert_eq!(estimate_text(&"é".repeat(100)), 30);
    assert_eq!(estimate_text(&"字".repeat(100)), 60);
}

#[tokio::test(start_paused = true)]
async fn the_size_is_the_providers_count_plus_an_estimate_of_what_came_after() {
    let rig = Rig::start().await;
    rig.model.holds(5000);
    rig.chat.offers(tool("read")).returns(|_| Ok(ToolOutput::text("a".repeat(100))));
    rig.model.will([calls("read").uses(meters(1000, 50)), reply().hangs()]);
    rig.hear("go").await;

    let status = rig.status().await;
    assert_eq!((status.context.estimated_tokens, status.context.counted_tokens), (1050 + 8 + 30, 1050));
    assert_eq!(status.context.hard_tokens, Some(5000));
}

#[tokio::test(start_paused = true)]
async fn tool_schemas_and_attachments_count_toward_the_size() {
    let rig = Rig::start().await;
    rig.model.facts.lock().accepts = vec!["image/png".into()];
    let mut wordy = tool("wordy");
    wordy.schema.description = filler(900);
    rig.chat.offers(wordy);
    settle().await;
    let with_tool = rig.status().await.context.estimated_tokens;
    assert!(with_tool > 900);

    rig.chat.push(NewEvent { attachments: vec![picture(b"whiskers")], ..message("look") }).await;
    pass(MINUTE).await;
    assert!(rig.status().await.context.estimated_tokens > with_tool + 300);
}

#[tokio::test(start_paused = true)]
async fn past_reasoning_is_neither_sent_nor_counted_when_it_is_not_kept() {
    let rig = Rig::start().await;
    rig.configure(|settings| settings.keep_past_thinking = false).await;
    rig.model.will([reply().thinks("musing").says("ok").uses(Meters { reasoning: Some(30), ..meters(1000, 50) })]);
    rig.hear("one").await;
    assert_eq!(rig.status().await.context.estimated_tokens, 1020);

    rig.hear("two").await;
    assert_eq!(rig.model.last().mentions("musing"), 0);
}

#[tokio::test(start_paused = true)]
async fn a_clear_waits_for_a_boundary_and_the_transcript_keeps_everything() {
    let rig = Rig::start().await;
    rig.persona.offers(tool("forget")).does(|host, _| async move {
        host.request_clear()?;
        Ok(ToolOutput::text("soon"))
    });
    rig.model.will([calls("forget")]);
    rig.hear("a secret").await;
    assert_eq!(rig.model.last().last_line(), "result: soon");
    rig.hear("hello").await;

    assert_eq!(rig.model.last().story(), ["frame: [1 new events]\n[chat] hello"]);
    assert!(format!("{:?}", rig.transcript().await).contains("a secret"));
}
