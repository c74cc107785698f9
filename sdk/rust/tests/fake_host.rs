//! The fake host, as a plugin's own tests use it.

use std::time::Duration;

use insula_sdk::testing::{FakeHost, Reply};
use insula_sdk::*;
use serde_json::{Value, json};

const MINUTE: Duration = Duration::from_secs(60);

#[derive(Default)]
struct Sample;

impl Plugin for Sample {
    fn tools(&self) -> Vec<Tool> {
        vec![
            Tool::new("nap", "", async |_: NoArguments, call: ToolCall| {
                cancellable(call.id, sleep(MINUTE)).await.map(|()| clock::now().to_string())
            }),
            Tool::new("fetch", "", async |_: NoArguments, _| {
                let url = settings::<Value>()?["url"].as_str().unwrap_or_default().to_owned();
                http::Request::get(url).send().await?.error_for_status()?.text().await
            }),
        ]
    }

    async fn start(&self) -> Result<()> {
        timers::set(Timer { id: "tick".into(), at: clock::now() + 90_000, payload: "null".into() }).await
    }

    async fn run(&self) -> Result<()> {
        loop {
            let socket = websocket::Options::new("ws://feed").connect().await?;
            while let Some(text) = socket.next_text().await? {
                NewEvent { dedupe_key: Some(text.clone()), ..NewEvent::external("line", quote(&text)) }.push().await?;
                socket.send_text("thanks").await?;
            }
            sleep(MINUTE).await;
        }
    }

    async fn timer_due(&self, timer: Timer) -> Result<WakeUp> {
        Ok(WakeUp { events: vec![NewEvent::external("tick", "")], again: Some(timer.at + 90_000) })
    }
}

export_world!(Sample, "id = 'sample'\nsettings.properties.url.default = 'http://usual'");

#[test]
fn the_clock_moves_only_when_told_or_while_a_call_sleeps() {
    let host = FakeHost::<Sample>::new().start();
    let began = clock::now();
    assert_eq!(host.call("nap", json!({})).text, (began + 60_000).to_string());
    assert_eq!(host.events().len(), 0);
    host.advance(MINUTE * 2);
    assert_eq!((host.events().len(), clock::now() - began), (2, 180_000));
}

#[test]
fn a_cancelled_call_fails_with_no_time_passing() {
    let host = FakeHost::<Sample>::new();
    let began = clock::now();
    assert!(host.cancel(host.begin("nap", json!({}))).failed);
    assert_eq!(clock::now(), began);
}

#[test]
fn requests_reach_the_tests_server_with_the_manifests_defaults() {
    let host = FakeHost::<Sample>::new().http(|request| match request.url.as_str() {
        "http://usual" => Ok(Reply::new(200, "found")),
        _ => Ok(Reply::new(404, "")),
    });
    assert_eq!(host.call("fetch", json!({})).text, "found");
    assert!(host.setting("url", "http://other").call("fetch", json!({})).text.contains("404"));
}

#[test]
fn the_test_chooses_the_tool_prefix_and_reads_the_log() {
    let host = FakeHost::<Sample>::new().tool_prefix("other_");
    log::info!("use {}nap", mount::tool_prefix());
    assert_eq!(host.logs(), ["use other_nap"]);
}

#[test]
fn a_connection_carries_both_ways_and_is_made_again_after_its_delay() {
    let host = FakeHost::<Sample>::new().start();
    let peer = host.accept().expect("it connects");
    ["a\n\"b\"\u{202E}好", "same", "same"].into_iter().for_each(|text| peer.send(text));
    let texts: Vec<_> = host.events().into_iter().map(|event| event.text).collect();
    assert_eq!(texts, ["\"a\\n\\\"b\\\"\\u202e好\"", "\"same\""]);
    assert_eq!(peer.received().len(), 3);

    drop(peer);
    assert!(host.accept().is_none());
    host.advance(MINUTE);
    assert!(host.accept().is_some());
}
