//! Tools that show whose conversation a call is for.

use insula_sdk::conversations::{self, Audience};
use insula_sdk::history::{self, Filter};
use insula_sdk::{NewEvent, NoArguments, Result, Timer, Tool, ToolTag, clock, timers};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::common::event;
use crate::waiting::Board;

const HOUR_MS: i64 = 3_600_000;

#[derive(Deserialize, JsonSchema)]
struct Route {
    text: String,
    key: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Survey {
    mark: String,
    until: String,
}

#[derive(Deserialize, JsonSchema)]
struct Tell {
    room: String,
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Own {
    room: Option<String>,
}

pub async fn survey() -> Result<String> {
    let timers: Vec<_> = timers::all().await?.into_iter().map(|timer| timer.id).collect();
    let history: Vec<_> = history::range(Filter::default(), 10).await?.into_iter().map(|event| event.text).collect();
    Ok(json!({ "timers": timers, "history": history }).to_string())
}

async fn mark_and_survey(board: &Board, Survey { mark, until }: Survey) -> Result<String> {
    board.note(format!("waiting {until}"));
    board.wait(&until).await;
    NewEvent { store_only: true, ..event(&mark) }.push().await?;
    timers::set(Timer { id: mark, at: clock::now() + HOUR_MS, payload: "null".into() }).await?;
    survey().await
}

async fn route(Route { text, key }: Route) -> Result<&'static str> {
    let routed = match key {
        Some(key) => event(text).in_conversation(&key, &format!("Room {key}")),
        None => event(text).in_main(),
    };
    routed.push().await.map(|_| "ok")
}

pub fn tools(board: &'static Board) -> Vec<Tool> {
    vec![
        Tool::new("route", "Pushes an event to a conversation.", |arguments, _| route(arguments)),
        Tool::new("survey", "Leaves a mark, and looks around.", move |arguments, _| mark_and_survey(board, arguments)),
        Tool::new("audience", "Tells whom the call is for.", async |NoArguments {}, call| {
            Ok(match conversations::of_call(call.id)? {
                Audience::Owner => "owner".into(),
                Audience::Guest(keys) => serde_json::to_string(&keys)?,
            })
        }),
        Tool::new("tell", "Speaks in a room.", move |Tell { room, text }, _| {
            board.note(format!("told {room}: {text}"));
            async { Ok("ok") }
        })
        .tag(ToolTag::Speak),
        Tool::new("own", "Names the owner's chat.", async |Own { room }, _| {
            let chats = Vec::from_iter(room.map(|room| ("tell", json!({ "room": room }))));
            conversations::set_owner_chats(&chats).map(|()| "ok")
        }),
    ]
}
