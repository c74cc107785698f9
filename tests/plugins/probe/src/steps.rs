//! A step is `{"op": NAME, ...}`. A list, or `{"steps": [...]}`, runs in order and gives a list of results.
//! With `"try": true` a step's error becomes its result, as `{"error": "Denied(..)"}`.

use std::hint::black_box;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{LocalBoxFuture, join_all};
use insula_sdk::context::{Entry, Role};
use insula_sdk::*;
use serde_json::{Value, json};

use crate::fields::{debug, maybe, number, text, texts};
use crate::notes::{SEEN, note};

fn trigger(step: &Value) -> Option<Trigger> {
    let all = [Trigger::Piggyback, Trigger::Debounce, Trigger::Flush, Trigger::Preempt, Trigger::Interrupt];
    all.into_iter()
        .find(|trigger| format!("{trigger:?}").to_lowercase() == format!("trigger::{}", text(step, "trigger")))
}

/// From `text`, `kind`, `trigger`, `sender`, `meta`, `key`, `image` (its bytes as text), `attach` (a handle), and the flags
/// `internal`, `storeOnly`, `durable`, `ephemeral`, `operatorLine` and `speech`. `conversation` routes it: to `main`,
/// or by that key and `name`.
pub fn event(step: &Value) -> NewEvent {
    let fresh = maybe(step, "image").map(|bytes| NewAttachment::fresh("image/png", bytes.into(), "a picture"));
    let stored = maybe(step, "attach").map(|handle| NewAttachment::stored(handle, "a stored file"));
    let event = NewEvent {
        tags: Vec::from_iter((step["speech"] == true).then_some(EventTag::Speak)),
        origin: if step["internal"] == true { Origin::Internal } else { Origin::External },
        trigger: trigger(step),
        sender: maybe(step, "sender"),
        meta: step.get("meta").map(Value::to_string),
        dedupe_key: maybe(step, "key"),
        attachments: fresh.into_iter().chain(stored).collect(),
        store_only: step["storeOnly"] == true || step["speech"] == true,
        durable: step["durable"] == true,
        ephemeral: step["ephemeral"] == true,
        operator_line: step["operatorLine"] == true,
        ..NewEvent::external(maybe(step, "kind").unwrap_or("probe.event".into()), text(step, "text"))
    };
    match step["conversation"].as_str() {
        Some("main") => event.in_main(),
        Some(key) => event.in_conversation(key, &text(step, "name")),
        None => event,
    }
}

/// A list of texts, as user messages.
pub fn entries(list: &Value) -> Vec<Entry> {
    list.as_array()
        .into_iter()
        .flatten()
        .map(|text| Entry::message(Role::User, text.as_str().unwrap_or_default()))
        .collect()
}

fn shown(events: Vec<Event>) -> Value {
    events.iter().map(|event| json!({ "cursor": event.cursor, "source": event.source, "text": event.text })).collect()
}

fn writes(step: &Value) -> Vec<StateWrite> {
    let write = |(key, value): (&String, &Value)| StateWrite {
        key: key.clone(),
        value: value.as_str().map(|text| text.into()),
    };
    step["state"].as_object().into_iter().flatten().map(write).collect()
}

fn question(step: &Value) -> ask::Question {
    let options = texts(step, "options").unwrap_or_default();
    ask::Question { text: text(step, "text"), options, timeout_ms: step["ms"].as_u64() }
}

pub fn perform(step: &Value, call: Option<u64>) -> LocalBoxFuture<'_, Result<Value>> {
    async move {
        let Some(steps) = step.as_array().or(step["steps"].as_array()) else {
            return match single(step, call).await {
                Err(why) if step["try"] == true => Ok(json!({ "error": format!("{why:?}").replace("Error::", "") })),
                done => done,
            };
        };
        let mut results = Vec::new();
        for step in steps {
            results.push(perform(step, call).await?);
        }
        Ok(results.into())
    }
    .boxed_local()
}

async fn single(step: &Value, call: Option<u64>) -> Result<Value> {
    let filter =
        || history::Filter { source: maybe(step, "source"), sender: maybe(step, "sender"), ..Default::default() };
    let NewEvent { origin, .. } = event(step);
    Ok(match text(step, "op").as_str() {
        "" => Value::Null,
        "seen" => SEEN.with_borrow(|seen| json!(seen)),
        "note" => json!(note(text(step, "text"))),
        "echo" => step["value"].clone(),
        "fail" => return Err(Error::Failed(text(step, "text"))),
        "sleep" => json!(sleep(Duration::from_millis(number(step, "ms"))).await),
        "hang" => std::future::pending().await,
        // Waits until a `note` step has noted this text.
        "await" => {
            while !SEEN.with_borrow(|seen| seen.contains(&text(step, "text"))) {
                sleep(Duration::from_millis(5)).await;
            }
            Value::Null
        }
        "repeat" => {
            for _ in 0..step["times"].as_u64().unwrap_or(u64::MAX) {
                perform(&step["step"], call).await?;
            }
            Value::Null
        }
        "together" => join_all((0..number(step, "times")).map(|_| perform(&step["step"], call)))
            .await
            .into_iter()
            .collect::<Result<_>>()?,
        "spawn" => {
            let step = step["step"].clone();
            json!(spawn(async move {
                note(format!("spawned {:?}", perform(&step, None).await.map(|done| done.to_string())))
            }))
        }
        "cancelled" => debug(calls::ended(call.unwrap_or_default()).await),

        "panic" => panic!("{}", text(step, "text")),
        "spin" => loop {
            black_box(());
        },
        "hog" => loop {
            black_box(vec![1_u8; 16 << 20].leak());
        },
        "block" => json!(std::thread::sleep(Duration::from_millis(number(step, "ms")))),
        "log" => json!(log::warn!("{}", text(step, "text"))),
        "print" => json!(println!("{}", text(step, "text"))),
        "read-file" => debug(std::fs::read_to_string(text(step, "path"))),
        "environment" => json!(std::env::vars().count()),

        "push" => json!(events::push(vec![event(step)], writes(step)).await?.pop().map(|receipt| receipt.cursor)),
        "defer" => {
            let deferred =
                events::Deferred { key: text(step, "key"), payload: step.to_string(), origin, trigger: trigger(step) };
            json!(events::push_deferred(deferred).await?)
        }
        "candidate" => {
            let (projector, sources, value, gate_text) =
                ("merge".into(), vec![event(step)], step["keep"].to_string(), text(step, "text"));
            let candidate = events::Candidate { projector, sources, value, gate_text, origin, trigger: trigger(step) };
            json!(events::push_candidate(candidate, writes(step)).await?.pop().map(|receipt| receipt.cursor))
        }
        "drain" => shown(
            events::drain(
                events::DrainFilter { kinds: texts(step, "kinds").unwrap_or_default(), ..Default::default() },
                call,
            )
            .await?,
        ),
        "withdraw" => json!(events::withdraw(number(step, "cursor")).await?),
        "promote" => json!(events::promote(number(step, "cursor"), trigger(step).unwrap_or(Trigger::Flush)).await?),
        "range" => shown(history::range(filter(), 100).await?),
        "get-event" => shown(history::get(number(step, "cursor")).await?.into_iter().collect()),
        "around" => shown(history::around(number(step, "cursor"), 1, 1).await?),
        "grep" => history::grep(text(step, "text"), filter(), 0, 100).await?.iter().map(|hit| hit.cursor).collect(),
        "attachment" => json!(String::from_utf8_lossy(&attachments::read(text(step, "handle")).await?.bytes)),
        "write" => json!(state::write(writes(step)).await?),
        "get" => json!(state::get(text(step, "key")).await?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())),
        "timer" => json!(
            timers::set(Timer {
                id: text(step, "id"),
                at: clock::now() + number(step, "ms") as i64,
                payload: step.to_string()
            })
            .await?
        ),
        "cancel-timer" => json!(timers::cancel(text(step, "id")).await?),
        "timers" => timers::all().await?.into_iter().map(|timer| timer.id).collect(),
        "clear-timers" => json!(timers::clear().await?),
        "of-call" => match conversations::of_call(call.unwrap_or_default())? {
            conversations::Audience::Owner => json!("owner"),
            conversations::Audience::Guest(keys) => json!(keys),
        },
        "is-main" => json!(conversations::is_main()),
        "owner-chats" => {
            let (tool, chats) = (text(step, "tool"), step["chats"].as_array().into_iter().flatten());
            let ways: Vec<_> = chats.map(|arguments| (tool.as_str(), arguments.clone())).collect();
            json!(conversations::set_owner_chats(&ways)?)
        }
        "settings" => settings()?,
        "zone" => json!(clock::time_zone()),
        "changed" => json!(mount::description_changed()),
        "model" => json!({ "facts": debug(model::facts()), "failures": model::recent_failures(3_600_000) }),
        "report-usage" => {
            let (input, output) = (step["input"].as_u64(), step["output"].as_u64());
            let usage =
                Usage { input, cached_input: None, uncached_input: None, cache_write: None, output, reasoning: None };
            let cost = maybe(step, "cost").map(|amount| model::Cost { currency: "USD".into(), amount });
            json!(
                model::report_usage(model::UsageReport { model: text(step, "model"), label: None, usage, cost })
                    .await?
            )
        }
        "secret-is-set" => json!(secrets::open(&text(step, "name"))?.is_set()),
        "reveal" => json!(secrets::open(&text(step, "name"))?.reveal()?),
        "store-secret" => json!(secrets::store(text(step, "name"), text(step, "text")).await?),
        "ask" => debug(ask::wait(question(step), call).await?),
        "post-question" => json!(ask::post(question(step)).await?),
        "think" => {
            let request = cognition::Request {
                brief: text(step, "text"),
                tools: texts(step, "tools").unwrap_or_default(),
                rounds: None,
            };
            json!(cognition::think(request, call).await?)
        }
        _ => return of_a_persona(step, call).await,
    })
}

async fn of_a_persona(step: &Value, call: Option<u64>) -> Result<Value> {
    Ok(match text(step, "op").as_str() {
        "handoff" => json!(mind::request_handoff()),
        "clear" => json!(mind::request_clear()),
        "session" => debug(mind::session(&text(step, "id"))?),
        "snapshot" => json!(mind::snapshot().len()),
        "tagged" => json!(mind::tools_tagged(ToolTag::Act)),
        "fork" => {
            let fork = mind::Fork {
                tools: texts(step, "tools"),
                stop_test: step["stopTest"] == true,
                nudge: step["nudge"] == true,
                cap_note: maybe(step, "capNote"),
                ..mind::Fork::new("side", entries(&json!([step["text"]])))
            };
            json!(mind::run_fork(fork, call).await?)
        }
        "cancel-fork" => json!(mind::cancel_fork("side")),
        "complete" => json!(mind::complete("side".into(), entries(&json!([step["text"]])), call).await?),
        "gate" => {
            let overflow_limit = step["limit"].as_u64().unwrap_or(1000) as u32;
            json!(
                mind::set_gate(mind::Gate { id: text(step, "id"), keyword: maybe(step, "keyword"), overflow_limit })
                    .await?
            )
        }
        "clear-gate" => json!(mind::clear_gate(text(step, "id"), step["deliver"] != false).await?),
        "memory-files" => memory::files().await?.into_iter().map(|file| file.path).collect(),
        "memory-read" => json!(memory::read_text(text(step, "path")).await?),
        "memory-write" => json!(memory::write(text(step, "path"), text(step, "text").into()).await?),
        "memory-delete" => json!(memory::delete(text(step, "path")).await?),
        _ => return crate::outside::perform(step, call).await,
    })
}
