//! Mounting, hiding and stopping Worlds.

use std::sync::Arc;

use crate::support::*;

fn offering(name: &str) -> Arc<Puppet> {
    let world = Puppet::world();
    world.offers(tool(name));
    world
}

async fn try_mount(rig: &Rig, world: &Arc<Puppet>, id: &str) -> Result<()> {
    rig.core.mount_world(world.clone(), MountSpec::world(id, "puppet")).await
}

#[tokio::test(start_paused = true)]
async fn an_id_that_is_taken_or_reserved_is_refused() {
    let rig = Rig::start().await;
    let world = Puppet::world();
    assert_eq!(try_mount(&rig, &world, "chat").await.unwrap_err().kind, ErrorKind::Conflict);
    for id in ["persona", "operator", "a] b"] {
        assert_eq!(try_mount(&rig, &world, id).await.unwrap_err().kind, ErrorKind::Invalid, "{id}");
    }
    assert_eq!(world.on_start.times(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_tool_name_that_is_taken_is_refused_naming_its_owner_and_a_prefix_resolves_that() {
    let rig = Rig::start().await;
    rig.chat.offers(tool("send"));
    settle().await;
    let mail = offering("send");
    let refusal = try_mount(&rig, &mail, "mail").await.unwrap_err();
    assert!(refusal.message.contains("send") && refusal.message.contains("chat"), "{refusal}");

    let spec = MountSpec { tool_prefix: "mail_".into(), ..MountSpec::world("mail", "puppet") };
    rig.core.mount_world(mail.clone(), spec).await.unwrap();
    rig.model.will([calls("mail_send")]);
    rig.hear("go").await;
    assert_eq!(rig.model.last().tools(), ["send", "mail_send"]);
    assert_eq!(*mail.ran.lock(), ["send"]);
}

#[tokio::test(start_paused = true)]
async fn no_tool_may_take_the_frames_name() {
    let rig = Rig::start().await;
    assert_eq!(try_mount(&rig, &offering(FRAME_TOOL), "forger").await.unwrap_err().kind, ErrorKind::Invalid);
}

#[tokio::test(start_paused = true)]
async fn a_clash_that_arises_later_is_skipped_and_reported() {
    let rig = Rig::start().await;
    rig.chat.offers(tool("send"));
    rig.mount("agenda", Grants::default()).await.offers(tool("send"));
    rig.model.will([calls("send")]);
    rig.hear("go").await;

    assert_eq!(rig.model.last().tools(), ["send"]);
    assert_eq!(*rig.chat.ran.lock(), ["send"]);
    assert_eq!(rig.alarms().await, [AlarmKind::ToolClash]);
}

#[tokio::test(start_paused = true)]
async fn a_later_clash_does_not_take_a_name_from_the_world_that_had_it() {
    let rig = Rig::start().await;
    let mail = offering("send");
    try_mount(&rig, &mail, "mail").await.unwrap();
    settle().await;
    rig.chat.offers(tool("send"));
    rig.model.will([calls("send")]);
    rig.hear("go").await;

    assert_eq!(*mail.ran.lock(), ["send"]);
}

#[tokio::test(start_paused = true)]
async fn a_world_that_fails_to_start_harms_nothing_and_frees_its_id() {
    let rig = Rig::start().await;
    let (trapping, hanging) = (offering("trap"), offering("hang"));
    trapping.on_start.traps();
    hanging.on_start.hangs();
    assert!(try_mount(&rig, &trapping, "new").await.is_err());
    let (mounted, _) = tokio::join!(try_mount(&rig, &hanging, "new"), rig.hear("hello"));

    assert_eq!(mounted.unwrap_err().kind, ErrorKind::TimedOut);
    assert_eq!(rig.model.times(), [0.0]);
    assert!(rig.model.last().tools().is_empty());
    assert!(hanging.host().push(vec![message("still here")], Vec::new()).await.is_err());
    try_mount(&rig, &Puppet::world(), "new").await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_mount_that_its_caller_gives_up_on_does_not_keep_the_id() {
    let rig = Rig::start().await;
    let hanging = Puppet::world();
    hanging.on_start.hangs();
    tokio::select! {
        _ = try_mount(&rig, &hanging, "new") => panic!("it cannot have started"),
        () = pass(1.0) => {}
    }
    pass(MINUTE).await;

    try_mount(&rig, &Puppet::world(), "new").await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn unmounting_allows_twenty_seconds_and_then_the_handle_is_dead() {
    let rig = Rig::start().await;
    rig.chat.on_stop.hangs();
    let began = rig.core.now();
    let report = rig.core.unmount_world("chat").await.unwrap();

    assert_eq!((rig.core.now() - began) / 1000, 20);
    assert!(report.failure.is_some());
    let host = rig.chat.host();
    assert!(host.push(vec![message("from beyond")], Vec::new()).await.is_err());
    assert!(host.write(vec![("key".into(), None)]).await.is_err());
    assert!(host.push_deferred(Deferred::default()).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn a_call_to_an_unmounted_worlds_tool_fails_at_once() {
    let rig = Rig::start().await;
    rig.chat.offers(tool("post"));
    rig.model.will([reply().waits(1.0).calls("post")]);
    rig.hear("go").await;
    rig.core.unmount_world("chat").await.unwrap();
    pass(MINUTE).await;

    assert_eq!(rig.model.times(), [0.0, 1.0]);
    assert!(rig.model.last().last_line().starts_with("failed: "));
    assert!(rig.model.last().tools().is_empty() && rig.chat.ran.lock().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_hidden_world_keeps_running_unseen_and_unheard_even_after_a_restart() {
    let mut rig = Rig::start().await;
    rig.chat.offers(tool("post"));
    rig.chat.prompts("Chat.", Some(Vec::new()));
    rig.core.set_visible("chat", false).await.unwrap();
    assert_eq!(rig.chat.on_stop.times(), 0);
    rig.restart().await;
    let unheard = rig.hear("unheard").await;
    rig.chat.defer("scene").await;
    rig.persona.push(note("hello")).await;
    settle().await;
    rig.core.request_handoff().await;
    settle().await;
    assert!(rig.model.last().tools().is_empty());
    assert_eq!(&*rig.model.last().request.system, "You are Ada.");
    assert!(rig.chat.notices.lock().is_empty());

    rig.core.set_visible("chat", true).await.unwrap();
    rig.restart().await;
    rig.hear("heard").await;
    assert_eq!(rig.model.batches(), ["hello", "heard"]);
    assert_eq!(rig.model.last().tools(), ["post"]);
    assert_eq!((rig.fate(unheard).await, rig.chat.on_render.times()), (Delivery::Hidden, 0));
}

#[tokio::test(start_paused = true)]
async fn the_persona_hears_of_each_change_to_a_world() {
    let rig = Rig::start().await;
    try_mount(&rig, &Puppet::world(), "mail").await.unwrap();
    rig.core.set_visible("mail", false).await.unwrap();
    rig.core.set_visible("mail", true).await.unwrap();
    rig.core.unmount_world("mail").await.unwrap();
    settle().await;

    let changes = [WorldChange::Mounted, WorldChange::Hidden, WorldChange::Shown, WorldChange::Unmounted];
    assert_eq!(
        rig.persona.moments.lock()[1..],
        changes.map(|change| Moment::WorldChanged { id: "mail".into(), change })
    );
}

#[tokio::test(start_paused = true)]
async fn shutdown_stops_worlds_together_and_reports_failures_and_checks() {
    let rig = Rig::start().await;
    rig.chat.on_stop.hangs();
    rig.mount("mail", Grants::default()).await.on_stop.hangs();
    let stream = rig.mount("stream", Grants::default()).await;
    stream.on_stop.returns(|()| {
        let (label, detail, manual_action) = ("broadcast".into(), "still on air".into(), "end it by hand".into());
        Ok(vec![OutsideCheck { label, status: OutsideStatus::StillLive, detail, manual_action }])
    });
    let began = rig.core.now();
    let reports = rig.core.shutdown().await;

    assert!(rig.core.now() - began < 23_000);
    let told: Vec<_> = reports.iter().map(|r| (r.id.as_str(), r.failure.is_some(), r.checks.len())).collect();
    assert_eq!(told, [("chat", true, 0), ("mail", true, 0), ("stream", false, 1)]);
}

#[tokio::test(start_paused = true)]
async fn shutdown_closes_an_open_call_and_its_late_result_writes_nothing() {
    let mut rig = Rig::start().await;
    rig.chat.offers(tool("pay")).does(|_, _| async {
        pass(10.0).await;
        Ok(ToolOutput::text("paid late"))
    });
    rig.model.will([calls("pay")]);
    rig.hear("go").await;
    let began = rig.core.now();
    rig.core.shutdown().await;
    assert!(rig.core.now() - began < 3000);
    let written = rig.transcript().await;
    assert!(written.last().unwrap().record.as_ref().unwrap().text().contains("outcome unknown"));

    pass(MINUTE).await;
    assert_eq!(rig.transcript().await, written);
    rig.reopen().await;
    assert_eq!((rig.model.count(), rig.model.last().mentions("outcome unknown")), (2, 1));
}

#[tokio::test(start_paused = true)]
async fn a_world_can_still_push_while_it_stops() {
    let mut rig = Rig::start().await;
    rig.chat.on_stop.does(|host, ()| async move {
        host.push(vec![message("last words")], Vec::new()).await?;
        Ok(Vec::new())
    });
    rig.restart().await;

    assert_eq!(rig.model.batches(), ["last words"]);
}
