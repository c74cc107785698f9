//! The fake host, as a plugin's own tests use it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use insula_sdk::testing::{FakeHost, Reply, Route};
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
            let Ok(socket) = websocket::Options::new("ws://feed").connect().await else {
                sleep(MINUTE).await;
                continue;
            };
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

#[test]
fn a_server_can_take_its_time_and_keep_a_body_open() {
    let open = Rc::new(RefCell::new(None));
    let slot = open.clone();
    let host = FakeHost::<Sample>::new().http_async(move |_| {
        let (reply, body) = Reply::new(200, "one").keep_open();
        slot.replace(Some(body));
        async {
            sleep(MINUTE).await;
            Ok(reply)
        }
    });
    let (began, call) = (clock::now(), host.begin("fetch", json!({})));
    open.take().expect("it has asked").send(" two");

    assert_eq!((host.finish(call).text.as_str(), clock::now() - began), ("one two", 60_000));
}

#[test]
fn a_listener_refuses_or_serves_each_connection() {
    let (attempts, answers) = (Cell::new(0), Rc::new(RefCell::new(Vec::new())));
    let heard = answers.clone();
    let host = FakeHost::<Sample>::new().listen(move |peer| {
        if attempts.replace(attempts.get() + 1) == 0 {
            return Err(Error::Unavailable("not yet".into()));
        }
        let heard = heard.clone();
        Ok(async move {
            peer.send("hello");
            let answer = peer.receive().await;
            heard.borrow_mut().extend(answer);
        })
    });
    let host = host.start();
    assert!(answers.borrow().is_empty());

    host.advance(MINUTE);
    assert_eq!(*answers.borrow(), ["thanks"]);
}

#[test]
fn a_kill_ends_the_instances_tasks_and_keeps_what_it_stored() {
    let host = FakeHost::<Sample>::new().start();
    let first = host.accept().expect("it connects");
    first.send("once");

    let host = host.kill();
    assert!(!first.is_open());
    host.advance(MINUTE);
    assert!(host.accept().is_none());

    let host = host.start();
    let second = host.accept().expect("it connects again");
    second.send("once");
    assert_eq!((host.events().len(), second.received().len()), (1, 1));
}

#[test]
fn history_holds_what_the_plugin_pushed() {
    let host = FakeHost::<Sample>::new();
    let began = clock::now();
    for (kind, text) in [("a", "one"), ("b", "two"), ("a", "three")] {
        host.wait(NewEvent::external(kind, text).push()).expect("it is stored");
        host.advance(MINUTE);
    }

    let any = history::Filter::default;
    for (filter, limit, expected) in [
        (any(), 2, ["two", "three"]),
        (history::Filter { keep: history::End::Oldest, ..any() }, 2, ["one", "two"]),
        (history::Filter { kind: Some("a".into()), ..any() }, 9, ["one", "three"]),
        (history::Filter { from_cursor: Some(2), ..any() }, 9, ["two", "three"]),
        (history::Filter { to_time: Some(began + 60_000), ..any() }, 9, ["one", "two"]),
    ] {
        let found = host.wait(history::range(filter, limit)).expect("it can be read");
        assert_eq!(found.into_iter().map(|event| event.text).collect::<Vec<_>>(), expected);
    }
    assert_eq!(host.wait(history::latest()), Ok(3));
    assert_eq!(host.wait(history::get(2)).map(|event| event.map(|event| event.text)), Ok(Some("two".into())));
}

#[derive(Default)]
struct Rooms;

impl Plugin for Rooms {
    fn tools(&self) -> Vec<Tool> {
        vec![Tool::new("say", "", async |arguments: serde_json::Map<String, Value>, call: ToolCall| {
            let room = arguments["room"].as_str().unwrap_or_default();
            if !conversations::of_call(call.id)?.may_use(room) {
                return Err(Error::Denied("that room is not yours".into()));
            }
            let said = NewEvent::speech("said", "").in_chat(room);
            let said = if room == "office" { said.in_main() } else { said.in_conversation(room, "A room") };
            said.push().await.map(|_| "Said.")
        })]
    }

    async fn start(&self) -> Result<()> {
        conversations::set_owner_chats(&[("say", json!({ "room": "office" }))])
    }
}

export_world!(Rooms, "id = 'rooms'\nguests = 'own'");

#[test]
fn a_call_can_be_a_guests_and_each_event_shows_its_route() {
    let host = FakeHost::<Rooms>::new().start();
    let into = |room: &str| json!({ "room": room });
    assert!(!host.call("say", into("office")).failed);
    assert!(!host.call_as_guest(&["hall", "porch"], "say", into("porch")).failed);
    assert!(host.call_as_guest(&["hall", "porch"], "say", into("office")).failed);
    assert!(host.call_as_guest(&[], "say", into("porch")).failed);
    assert!(host.call("say", into("")).text.contains("1 to 256 bytes"));

    assert_eq!(host.routes(), [Route::Main, Route::guest("porch", "A room")]);
    let stored = host.wait(history::get(2)).unwrap().unwrap();
    assert_eq!(stored.meta.as_deref(), Some(r#"{"insula:chat":"porch"}"#));
}

#[test]
fn the_owners_chats_last_as_long_as_the_instance() {
    let host = FakeHost::<Rooms>::new().start();
    assert_eq!(host.owner_chats(), [("say".to_owned(), json!({ "room": "office" }))]);
    assert!(conversations::set_owner_chats(&vec![("say", json!({})); 17]).is_err());
    assert!(conversations::is_main());

    let host = host.kill().as_guest();
    assert!(host.owner_chats().is_empty() && !conversations::is_main());
}
