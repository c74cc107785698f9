//! The World on the fake host, with a server that does what published ones cannot be made to. Those, programs, secrets
//! and the limits of memory are tested in the real host, in `tests/worlds`.

mod server;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use insula_sdk::testing::{FakeHost, Reply};
use insula_sdk::{Error, LampState, Plugin, clock};
use serde_json::{Value, json};
use world_checks::{Checks, assert_matches, json_reply};

use self::server::{Answer, Server, result, saying, stream, tool};
use crate::Mcp;

const ACT: &str = "mcp_act";

fn listening() -> (FakeHost<Mcp>, &'static Server) {
    let server: &Server = Box::leak(Box::default());
    server.state.borrow_mut().tools = vec![tool("act")];
    let host = FakeHost::<Mcp>::new().setting("url", "http://server.test/mcp").secret("token", "a-token");
    let host = host.http_async(move |request| server.serve(request)).start();
    host.online();
    // It lists the tools again once its stream is open.
    host.advance(Duration::from_secs(1));
    assert!(server.is_heard());
    (host, server)
}

/// Waits for a tool, and gives the names of all.
#[track_caller]
fn tools_with(host: &FakeHost<Mcp>, awaited: &str) -> Vec<String> {
    host.until(awaited, || {
        let names: Vec<String> = host.plugin.tools().iter().map(|tool| tool.name().into()).collect();
        names.iter().any(|name| name == awaited).then_some(names)
    })
}

fn plainly(status: u16, body: &str) -> Answer {
    Some(Ok(Reply::new(status, body)))
}

#[test]
fn leaves_out_only_the_unusable_tools() {
    let (host, server) = listening();
    let with_schema = |name: &str, schema: Value| json!({ "name": name, "inputSchema": schema });
    let (a, b) = (json!({ "type": "string" }), json!({ "type": "number" }));
    server.announce(vec![
        tool("act"),
        tool("act"),
        with_schema("either", json!({ "oneOf": [{ "properties": { "a": a } }, { "properties": { "b": b } }] })),
        with_schema("list", json!([])),
        json!(7),
        with_schema("huge", json!({ "description": "x".repeat(70_000) })),
        with_schema("marked", json!({ "properties": { "n": { "type": "number", "x-mcp-header": "N" } } })),
    ]);

    assert_eq!(tools_with(&host, "mcp_either"), [ACT, "mcp_either"]);
    for why in [r#""act".*taken"#, r#""list".*object"#, r#""huge".*64 KiB"#, r#""marked".*x-mcp-header"#] {
        host.badge("Left out", why);
    }
}

#[test]
fn offers_256_tools_at_most() {
    let (host, server) = listening();
    server.announce([tool("act")].into_iter().chain((0..256).map(|index| tool(&format!("t{index}")))).collect());

    assert_eq!(tools_with(&host, "mcp_t0").len(), 256);
    host.badge("Left out", r#""t255".*256 tools"#);
}

#[test]
fn answers_the_servers_own_requests() {
    let (host, server) = listening();
    server.send(json!({ "id": "p", "method": "ping" }));
    server.send(json!({ "id": "s", "method": "sampling/createMessage", "params": {} }));
    host.settle();

    assert_eq!(server.messages("id", "p")[0]["result"], json!({}));
    assert_eq!(server.messages("id", "s")[0]["error"]["code"], -32601);
}

#[test]
fn words_each_kind_of_result() {
    let (host, server) = listening();
    let odd = json!([{ "type": "image", "mimeType": "image/png", "data": "%%%" }, { "type": "hologram" }]);
    for (outcome, words) in [
        (json!({ "content": odd }), r#"not valid base64.*\n.*unknown type "hologram""#),
        (json!({ "content": [], "structuredContent": { "n": 1 } }), r#"^\{"n":1\}$"#),
        (json!({}), "empty"),
    ] {
        server.on_call(outcome);
        assert_matches(&host.works(ACT, json!({})), words);
    }

    server.on_call(saying(&"字".repeat(30_000)));
    let start = format!("{}\n[Cut at character 20000 of 30000", "字".repeat(20_000));
    assert!(host.works(ACT, json!({})).starts_with(&start));
    server.on_call(json!({ "content": [{ "type": "text", "text": "no such file" }], "isError": true }));
    host.fails(ACT, json!({}), "no such file");
}

#[test]
fn keeps_structured_content_unless_the_text_repeats_it() {
    let (host, server) = listening();
    let boats = json!({ "boats": ["Tern", "Gull"] });
    for (structured, texts, expected) in [
        (&boats, vec!["2 boats."], format!("2 boats.\n{boats}")),
        (&boats, vec![""], boats.to_string()),
        (&json!({ "n": 1, "m": 2 }), vec![r#"{ "m": 2, "n": 1 }"#], r#"{ "m": 2, "n": 1 }"#.into()),
        (&json!({ "result": "calm" }), vec!["calm"], "calm".into()),
        (&json!({ "result": ["Tern", 7] }), vec!["Tern", "7"], "Tern\n7".into()),
    ] {
        let content: Value = texts.iter().map(|text| json!({ "type": "text", "text": text })).collect();
        server.on_call(json!({ "content": content, "structuredContent": structured }));
        assert_eq!(host.works(ACT, json!({})), expected);
    }
}

#[test]
fn refuses_an_unknown_type_of_result() {
    let (host, server) = listening();
    server.on_call(json!({ "resultType": "later" }));

    host.fails(ACT, json!({}), r#"unknown type "later""#);
}

#[test]
fn sends_a_state_back_only_if_it_was_given_one() {
    let (host, server) = listening();
    let outcomes = [
        json!({ "resultType": "input_required", "requestState": "r1" }),
        json!({ "resultType": "input_required" }),
        json!({ "resultType": "complete", "content": [{ "type": "text", "text": "done" }] }),
    ];
    let outcomes = RefCell::new(outcomes.into_iter());
    server.on("tools/call", move |message| result(message, outcomes.borrow_mut().next().unwrap()));
    assert_eq!(host.works(ACT, json!({})), "done");

    let calls = server.messages("method", "tools/call");
    let states: Vec<_> = calls.iter().map(|call| call["params"].get("requestState")).collect();
    assert_eq!(states, [None, Some(&json!("r1")), None]);
}

#[test]
fn follows_an_empty_cursor_and_stops_where_that_only_meant_the_end() {
    let (host, server) = listening();
    let first = |name: &str| json!({ "tools": [tool("act"), tool(name)], "nextCursor": "" });
    for (name, member, next, more) in [
        ("paged", "result", json!({ "tools": [tool("second")] }), Some("mcp_second")),
        ("again", "result", first("again"), None),
        ("refused", "error", json!({ "code": -32602, "message": "bad cursor" }), None),
    ] {
        server.on("tools/list", move |message| match message["params"]["cursor"].as_str() {
            Some("") => Some(Ok(json_reply(200, &json!({ "jsonrpc": "2.0", "id": message["id"], member: next })))),
            _ => result(message, first(name)),
        });
        server.announce(Vec::new());

        let own = format!("mcp_{name}");
        assert_eq!(tools_with(&host, &own), [ACT, own.as_str()].into_iter().chain(more).collect::<Vec<_>>());
        assert!(!host.has_badge("Left out", ""), "{name}");
    }
}

#[test]
fn keeps_its_session_through_a_failed_list_and_waits_as_long_as_it_is_asked_to() {
    let (host, server) = listening();
    let asked = Rc::new(RefCell::new(Vec::new()));
    let times = asked.clone();
    server.on("tools/list", move |message| {
        times.borrow_mut().push(clock::now());
        match times.borrow().len() {
            1 => Some(Ok(Reply::new(429, "slow down").header("retry-after", "2"))),
            _ => result(message, json!({ "tools": [tool("act")] })),
        }
    });
    server.announce(Vec::new());
    host.lamp(LampState::Error, r#"429 and "slow down""#);
    server.on_call(saying("meanwhile"));
    assert_eq!(host.works(ACT, json!({})), "meanwhile");

    host.online();
    let times = asked.take();
    assert_eq!((times[1] - times[0], server.state.borrow().session), (2000, 1));
}

#[test]
fn takes_up_a_stream_that_the_server_has_ended_early() {
    let (host, server) = listening();
    server.on("tools/call", |_| stream("id: e1\nretry: 10\ndata:\n\n"));

    assert_eq!(host.works(ACT, json!({})), "e1");
}

#[test]
fn takes_up_no_stream_in_the_stateless_revision() {
    let (host, server) = listening();
    let greeting = json!({ "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {} } });
    server.on("server/discover", move |message| result(message, greeting.clone()));
    server.on("tools/list", |message| result(message, json!({ "tools": [tool("act")] })));
    server.on("tools/call", |_| stream("id: e2\nretry: 10\ndata:\n\n"));
    host.press("reconnect");
    host.badge("Protocol", "2026-07-28");

    host.fails(ACT, json!({}), "the stream ended, so the outcome is unknown");
    assert!(server.state.borrow().resumptions.is_empty());
}

#[test]
fn opens_a_new_session_when_the_old_one_has_expired_and_the_call_runs_once() {
    let (host, server) = listening();
    let runs = Cell::new(0);
    server.on("tools/call", move |message| {
        runs.set(runs.get() + 1);
        result(message, saying(&format!("run {}", runs.get())))
    });
    server.state.borrow_mut().session += 1;

    assert_eq!(host.works(ACT, json!({})), "run 1");
    assert_eq!(server.messages("method", "initialize").len(), 2);
}

#[test]
fn falls_back_to_the_handshake_however_the_probe_fails() {
    let (host, server) = listening();
    let stranger = r#"{"jsonrpc": "2.0", "id": null, "error": {"code": -32601, "message": "unknown"}}"#;
    let (hang_up, silence) = (Some(Err(Error::Unavailable("the connection was reset".into()))), None);
    for answer in [plainly(500, "{}"), plainly(401, ""), plainly(403, ""), plainly(200, stranger), hang_up, silence] {
        let (session, case) = (server.state.borrow().session, format!("{answer:?}"));
        server.on("server/discover", move |_| answer.clone());
        host.press("reconnect");

        host.online();
        assert_eq!(server.state.borrow().session, session + 1, "{case}");
    }
}

#[test]
fn says_what_a_refusal_of_its_token_is_about() {
    let (host, server) = listening();
    for (status, challenge, body, reason) in [
        (401, r#"Bearer resource_metadata="http://server.test/mcp""#, "", "only OAuth sign-in"),
        (403, r#"Bearer error="insufficient_scope", scope="write""#, "", "write.*lacks a permission"),
        (403, "", "Invalid Origin", r#"403 and "Invalid Origin": it does not allow this"#),
    ] {
        server.on("tools/call", move |_| Some(Ok(Reply::new(status, body).header("www-authenticate", challenge))));
        host.fails(ACT, json!({}), reason);
    }
}
