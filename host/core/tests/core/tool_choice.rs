//! No tool, and no number of them, makes every request fail.

use serde_json::json;

use crate::support::*;

fn refuses(message: &str) -> Reply {
    reply().fails(ModelError { status: Some(400), ..ModelError::new(Failure::Refused, message) })
}

/// The chat has `send`, the Persona `end_turn`, and the World `server` so many tools from `t0` on.
async fn with_server(tools: usize) -> (Rig, std::sync::Arc<Puppet>) {
    let rig = Rig::with_chats().await;
    let server = rig.mount("server", Grants::default()).await;
    (0..tools).for_each(|number| drop(server.offers(tool(&format!("t{number}")))));
    settle().await;
    (rig, server)
}

async fn left_out(rig: &Rig) -> String {
    let alarms = rig.status().await.alarms;
    assert_eq!(alarms.iter().map(|alarm| alarm.kind).collect::<Vec<_>>(), [AlarmKind::ToolsLeftOut]);
    alarms[0].message.clone()
}

#[tokio::test(start_paused = true)]
async fn the_tool_that_a_refusal_is_about_is_left_out_until_it_changes() {
    for (message, requests) in [
        ("Invalid schema for function 't3': In context=(), it is odd.", Some(2)),
        ("tools.5.custom.input_schema: JSON schema is invalid.", Some(2)),
        ("Invalid 'tools[5].function.description': string too long.", Some(2)),
        ("Unknown name \"x\" at 'tools[0].function_declarations[5].parameters': Cannot find field.", Some(2)),
        ("JSON schema conversion failed", None),
    ] {
        let (rig, server) = with_server(6).await;
        let is_odd = |tool: &ToolSchema| tool.name == "t3" && tool.description == "A tool.";
        rig.model
            .otherwise(move |asked| if asked.request.tools.iter().any(is_odd) { refuses(message) } else { says("ok") });
        rig.ask("ann", "hello").await;

        assert_eq!(rig.sent().await, ["ann: ok"], "{message}");
        assert_eq!(rig.model.last().tools(), ["end_turn", "send", "t0", "t1", "t2", "t4", "t5"]);
        assert!(requests.is_none_or(|requests| requests == rig.model.count()), "{message}");
        let told = left_out(&rig).await;
        assert!(told.contains("`t3` of `server`") && told.contains(message), "{told}");

        server.redescribe(|description| description.tools[3].schema.description = "Mended.".into());
        settle().await;
        assert_eq!(rig.alarms().await, []);
        rig.ask("ann", "again").await;
        assert_eq!(rig.model.last().tools().len(), 8);
    }
}

#[tokio::test(start_paused = true)]
async fn tools_beyond_a_providers_limit_are_taken_from_the_world_that_has_most() {
    for message in ["Invalid 'tools': array too long. Expected an array with maximum length 128, but got 153.", "No."] {
        let (rig, _) = with_server(150).await;
        let small = rig.mount("weather", Grants::default()).await;
        small.offers(Tool::new("forecast", "Tells it.", json!({ "type": "object" })));
        rig.model.otherwise(move |asked| if asked.tools().len() > 128 { refuses(message) } else { says("ok") });
        rig.ask("ann", "hello").await;

        assert_eq!(rig.sent().await, ["ann: ok"]);
        let tools = rig.model.last().tools();
        assert_eq!(
            (tools.len(), &tools[..2], &tools[126..]),
            (128, &["end_turn", "send"].map(String::from)[..], &["t124", "forecast"].map(String::from)[..])
        );
        let told = left_out(&rig).await;
        assert!(told.contains("128 tools at most, so 25 of `server` are left out (`t125`"), "{told}");

        let before = rig.model.count();
        rig.ask("ann", "again").await;
        assert_eq!(rig.model.count(), before + 1);
        rig.core.set_models(only(&ScriptedModel::named("second"))).await;
        settle().await;
        assert_eq!(rig.alarms().await, []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_with_another_cause_costs_no_tool_and_one_search() {
    let (rig, _) = with_server(3).await;
    rig.model.otherwise(|_| refuses("Request contains an invalid argument."));
    rig.hear("one").await;
    rig.hear("two").await;

    assert_eq!(rig.alarms().await.iter().filter(|kind| **kind == AlarmKind::ToolsLeftOut).count(), 0);
    assert_eq!(rig.model.last().tools().len(), 5);
    assert_eq!(rig.ledger().await.iter().filter(|row| row.diagnostic).count(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_fork_goes_on_without_a_refused_tool() {
    let (rig, _) = with_server(1).await;
    let refusal = "Invalid schema for function 't0'";
    rig.model.otherwise(|asked| if asked.tools().contains(&"t0".into()) { refuses(refusal) } else { says("done") });
    let spec = ForkSpec { tools: Some(vec!["t0".into(), "send".into()]), ..errand("go") };

    assert_eq!(rig.persona.host().fork(spec, None).await.unwrap(), "done");
    assert_eq!(rig.model.last().tools(), ["send"]);
}
