//! A chat World that gives each person a conversation, and a World with every grant that is open to guests.

use std::sync::Arc;

use insula_core::*;
use serde_json::{Map, Value, json};

use super::{Asked, Puppet, Rig, message, pass, settle, tool};

/// Whose chat goes to `main`.
pub const BOSS: &str = "boss";

pub fn guest(who: &str) -> ConversationId {
    if who == BOSS { ConversationId::MAIN } else { ConversationId::of_guest("rooms", who) }
}

fn meta_of(who: &str) -> Map<String, Value> {
    let route = if who == BOSS { json!("main") } else { json!({ "key": who, "name": who.to_uppercase() }) };
    json!({ "insula:chat": who, "insula:conversation": route }).as_object().cloned().unwrap()
}

fn way_to(who: &str) -> Value {
    json!({ "tool": "send", "arguments": { "to": who } })
}

/// It addresses the bot.
pub fn message_from(who: &str, text: &str) -> NewEvent {
    let mut meta = meta_of(who);
    meta.insert("insula:reply".into(), way_to(who));
    NewEvent { meta: Some(meta), ..message(text) }
}

pub fn argument(call: &ToolCall, name: &str) -> String {
    serde_json::from_str::<Value>(&call.arguments).unwrap()[name].as_str().unwrap_or_default().into()
}

async fn send(host: Host, call: ToolCall) -> Result<ToolOutput> {
    let (to, text) = (argument(&call, "to"), argument(&call, "text"));
    if matches!(host.audience_of(call.handle.id())?, Audience::Guest(own) if !own.contains(&to)) {
        return Err(Error::denied("not your room"));
    }
    let said = NewEvent { meta: Some(meta_of(&to)), ..NewEvent::external("sent", format!("{to}: {text}")) };
    host.push(vec![NewEvent { store_only: true, tags: vec![EventTag::Speak], ..said }], Vec::new()).await?;
    Ok(ToolOutput::text("sent"))
}

/// All that a plugin can learn of events, attachments and timers, as one text. `handles` are tried as attachments.
pub async fn pry(host: &Host, handles: &str) -> String {
    let mut found = Vec::new();
    if let Ok(history) = host.history() {
        let of_main = EventFilter { conversation: Some(ConversationId::MAIN), ..EventFilter::default() };
        for filter in [EventFilter::default(), of_main] {
            found.extend(history.range(filter.clone(), 20).await.into_iter().flatten());
            found.extend(history.grep("canary", filter, 2, 5).await.into_iter().flatten().flat_map(|hit| hit.events));
        }
        for cursor in 1..4 {
            found.extend(history.around(cursor, 2, 2).await.into_iter().flatten());
            found.extend(history.get(cursor).await.into_iter().flatten());
        }
    }
    let mut texts: Vec<_> = found.into_iter().map(|event| event.text).collect();
    for handle in handles.split_whitespace() {
        texts.extend(host.attachment(handle).await.map(|blob| String::from_utf8_lossy(&blob.bytes).into_owned()));
    }
    texts.extend(host.timers().into_iter().flatten().map(|timer| timer.payload));
    texts.sort();
    texts.dedup();
    texts.join("; ")
}

pub trait Privacy {
    fn is_a_guests(&self) -> bool;
    fn whole_text(&self) -> String;
}

impl Privacy for Asked {
    fn is_a_guests(&self) -> bool {
        self.tools().iter().any(|tool| tool == "message_owner")
    }

    /// All that the model gets.
    fn whole_text(&self) -> String {
        let arguments = self.request.records.iter().filter_map(|record| record.as_call()).map(|call| &*call.arguments);
        let texts = self.request.records.iter().map(|record| record.text()).chain(arguments);
        texts.chain([&*self.request.system]).collect::<Vec<_>>().join("\n")
    }
}

pub trait WithRooms: Sized {
    async fn with_rooms() -> (Self, Arc<Puppet>);
    async fn mount_spy(&self) -> Arc<Puppet>;
}

impl WithRooms for Rig {
    /// Mounts `rooms`, with the tool `send`.
    async fn with_rooms() -> (Self, Arc<Puppet>) {
        let rig = Self::start().await;
        rig.persona.offers(Tool { ends_turn: true, ..tool("end_turn") });
        let rooms = rig.mount("rooms", Grants { keeps_rooms: true, ..Grants::default() }).await;
        rooms.offers(Tool { tags: vec![ToolTag::Speak], ..tool("send") }).does(send);
        settle().await;
        (rig, rooms)
    }

    /// Mounts `spy`, which observes and taps, and whose tools are `pry` and `remind`.
    async fn mount_spy(&self) -> Arc<Puppet> {
        let grants = Grants { history: true, observe: true, cognition: true, ..Grants::default() };
        let spy = self.mount_as(MountSpec { grants, guests: Some(true), ..MountSpec::world("spy", "puppet") }).await;
        spy.redescribe(|description| description.tap = TapMode::Watching);
        spy.offers(tool("pry"))
            .does(|host, call| async move { Ok(ToolOutput::text(pry(&host, &argument(&call, "handles")).await)) });
        spy.offers(tool("remind")).does(|host, call| async move {
            let (id, payload) = (argument(&call, "text"), argument(&call, "text"));
            host.set_timer(Timer { id, at: host.now()? + 600_000, payload }).await.map(|()| ToolOutput::text("set"))
        });
        spy.on_timer
            .returns(|timer| Ok(WakeUp { events: vec![message(&format!("due: {}", timer.payload))], again: None }));
        settle().await;
        spy
    }
}

pub trait Rooms {
    async fn hears(&self, who: &str, text: &str) -> Cursor;
    fn names_the_owners_chat(&self);
}

impl Rooms for Puppet {
    /// Somebody addresses the bot, which has time to take it up.
    async fn hears(&self, who: &str, text: &str) -> Cursor {
        let cursor = self.push(message_from(who, text)).await;
        pass(3.0).await;
        cursor
    }

    fn names_the_owners_chat(&self) {
        self.host().set_owner_chats(&[way_to(BOSS).to_string()]).unwrap();
    }
}
