//! Sends a reply part by part, and stores what was said.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use futures::channel::oneshot;
use futures::future::pending;
use insula_sdk::conversations::{self, Audience};
use insula_sdk::history::{self, Filter};
use insula_sdk::{
    CallId, Cursor, Error, NewEvent, Result, ToolCall, ToolResult, Trigger, calls, quote, spawn, timeout, unless,
};
use serde_json::json;

use crate::chat::{Chat, for_caller};
use crate::message::token;
use crate::part::Part;
use crate::receipt::Receipt;
use crate::{Room, Unsent};

const PARTS: usize = 20;
/// After this, files go on without the call, whose deadline a slow line would pass.
const FOREGROUND: Duration = Duration::from_secs(60);
/// Each holds its files in memory. The last place is kept for the owner.
const UPLOADS: usize = 3;
const WAIT_FOR_A_PLACE: Duration = Duration::from_secs(30);

/// One call's parts on their way.
struct Speech {
    chat: &'static Chat,
    call: CallId,
    audience: Audience,
    room: Room,
    parts: Vec<Part>,
    outlives_call: Cell<bool>,
    /// For a guest's upload: an event of their conversation. Once that is erased, a push would bring them back.
    witness: Option<Cursor>,
}

/// Fails if [`say`] would refuse these before it sends anything.
pub fn check_reply(chat: &Chat, audience: &Audience, room: &Room, parts: &[Part]) -> Result<()> {
    chat.check_room(audience, room)?;
    if parts.is_empty() {
        return Err(Error::Invalid("the text is empty, so nothing was sent".into()));
    }
    let total = parts.len();
    if total > PARTS {
        return Err(Error::Limit(format!("that makes {total} messages and the limit is {PARTS}, so nothing was sent")));
    }
    Ok(())
}

/// Sends the parts in order to a room that the caller may write to, and stops at the first that fails.
///
/// `send` gets each part with its index. It returns `Ok` only once the platform has confirmed the part, with the
/// message's id if the platform gives one. It is dropped if the call is cancelled.
pub async fn say(
    chat: &'static Chat,
    call: &ToolCall,
    room: Room,
    parts: Vec<Part>,
    send: impl AsyncFnMut(usize, &Part) -> Result<Option<String>, Unsent> + 'static,
) -> Result<ToolResult> {
    let audience = conversations::of_call(call.id)?;
    check_reply(chat, &audience, &room, &parts)?;
    let _alone = chat.voice.floor_of(chat.key_of(&room)).await;
    chat.typing.end(&room);
    let places = if audience == Audience::Owner { UPLOADS } else { UPLOADS - 1 };
    let has_files = parts.iter().any(|part| !part.files.is_empty());
    let witness = if has_files && audience != Audience::Owner { Some(witness(chat, &room).await?) } else { None };
    let outlives_call = Cell::new(false);
    let speech = Rc::new(Speech { chat, call: call.id, audience, room, parts, outlives_call, witness });
    if !has_files {
        return Ok(speech.deliver(send).await);
    }
    let has_a_place = chat.voice.changed.until(|| (chat.voice.uploads.get() < places).then_some(()));
    if timeout(WAIT_FOR_A_PLACE, has_a_place).await.is_err() {
        return Err(Error::Limit(format!("{places} uploads are still under way, so nothing was sent")));
    }
    let (report, reported) = oneshot::channel();
    chat.voice.uploads.update(|count| count + 1);
    spawn(speech.clone().upload(send, report));
    let outcome = timeout(FOREGROUND, reported).await.ok().and_then(|reported| reported.ok());
    Ok(outcome.unwrap_or_else(|| {
        speech.outlives_call.set(true);
        "The upload is slow, and goes on. Do not send it again: an event will say how it ended.".into()
    }))
}

/// Within a call, history has only the caller's conversation, and an event without a route goes there.
async fn witness(chat: &Chat, room: &Room) -> Result<Cursor> {
    if let Some(newest) = history::range(Filter::default(), 1).await?.pop() {
        return Ok(newest.cursor);
    }
    let line = format!("You began an upload to {}.", room.label());
    let event = NewEvent { store_only: true, ..NewEvent::external(format!("{}.upload", chat.dialect.name), line) };
    event.push().await
}

impl Speech {
    async fn upload(
        self: Rc<Self>,
        send: impl AsyncFnMut(usize, &Part) -> Result<Option<String>, Unsent>,
        report: oneshot::Sender<ToolResult>,
    ) {
        if let Err(ToolResult { text, failed, .. }) = report.send(self.deliver(send).await) {
            let line = format!("Your upload to {} has ended. {text}", self.room.label());
            let event = NewEvent::external(format!("{}.upload", self.chat.dialect.name), line);
            let trigger = if failed { Trigger::Debounce } else { Trigger::Piggyback };
            self.store(for_caller(event.trigger(trigger), &self.audience)).await;
        }
        self.chat.voice.uploads.update(|count| count - 1);
        self.chat.voice.changed.notify();
    }

    async fn interruption(&self) {
        calls::ended(self.call).await;
        if self.outlives_call.get() {
            pending().await
        }
    }

    async fn deliver(&self, mut send: impl AsyncFnMut(usize, &Part) -> Result<Option<String>, Unsent>) -> ToolResult {
        let voice = &self.chat.voice;
        let mut receipt = Receipt { platform: self.chat.dialect.label, total: self.parts.len(), confirmed: Vec::new() };
        for (index, part) in self.parts.iter().enumerate() {
            let outcome = if !self.outlives_call.get() && calls::has_ended(self.call) {
                Err(Unsent::Refused("the call was cancelled".into()))
            } else {
                let stopped = voice.changed.until(|| voice.stopping.get().then_some(()));
                match unless(unless(send(index, part), self.interruption()), stopped).await {
                    Some(Some(outcome)) => outcome,
                    Some(None) => Err(Unsent::Unknown("the call was cancelled".into())),
                    None => Err(Unsent::Unknown("the World was stopped".into())),
                }
            };
            if !matches!(outcome, Err(Unsent::Refused(_))) {
                self.record(part, outcome.as_ref().ok()).await;
            }
            match outcome {
                Ok(id) => receipt.confirmed.push(id),
                Err(unsent) => return receipt.shortfall(part, unsent),
            }
        }
        receipt.confirmation().into()
    }

    async fn record(&self, part: &Part, confirmed: Option<&Option<String>>) {
        let Self { chat, room, .. } = self;
        let id = confirmed.and_then(Option::as_deref);
        let note = match (confirmed, id) {
            (None, _) => ", unconfirmed".into(),
            (_, Some(id)) => format!(", message {}", token(id)),
            _ => String::new(),
        };
        let meta = json!({ "chat": room.id, "room": room, "message": id, "confirmed": confirmed.is_some() });
        let line = format!("You to {}{note}: {}", room.label(), quote(&part.words.with_addresses()));
        let event = NewEvent {
            meta: Some(meta.to_string()),
            attachments: part.files.iter().filter_map(|file| file.attachment(self.outlives_call.get())).collect(),
            ..NewEvent::speech(format!("{}.sent", chat.dialect.name), line)
        };
        let event = event.in_chat(&chat.key_of(room));
        if !self.outlives_call.get() || chat.is_heard_by(&self.audience, room) {
            return self.store(chat.for_room(event, room)).await;
        }
        // The host tells the room's conversation by itself only while the call lasts.
        let copy = NewEvent { store_only: false, ..event.clone() }.trigger(Trigger::Piggyback);
        self.store(for_caller(event, &self.audience)).await;
        self.store(chat.for_room(copy, room)).await;
    }

    async fn push_unless_forgotten(&self, event: NewEvent) -> Result<()> {
        match self.witness {
            Some(cursor) if history::get(cursor).await?.is_none() => Ok(()),
            _ => event.push().await.map(drop),
        }
    }

    /// A failure here must not fail the call, or the model would say it all again.
    async fn store(&self, event: NewEvent) {
        if let Err(why) = self.push_unless_forgotten(event).await {
            let why = why.message();
            self.chat.trouble(crate::text!("A sent message could not be stored: {why}", "已发送的消息未能保存：{why}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use insula_sdk::testing::{FakeHost, Route};
    use insula_sdk::{Exported, Plugin, Tool, sleep};
    use serde_json::Value;

    use super::*;
    use crate::chat::Dialect;
    use crate::roster::Roster;
    use crate::{Down, Message, Platform, Upload, World};

    /// Its one tool sends a file, which takes as many seconds as it is told.
    #[derive(Default)]
    struct SlowLine;

    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Length {
        seconds: u64,
        person: Option<String>,
    }

    impl Platform for SlowLine {
        const NAME: &str = "slow";
        const LABEL: &str = "Slow";
        const GROUPS_SETTING: &str = "groups";
        const PROMPT: &str = "";

        fn tools(&self, chat: &'static Chat) -> Vec<Tool> {
            vec![Tool::new("send", "", move |Length { seconds, person }, call| async move {
                let send = async move |_, _: &Part| {
                    sleep(Duration::from_secs(seconds)).await;
                    Ok(Some("7".into()))
                };
                let room = Room::direct(person.unwrap_or("1".into()), "");
                say(chat, &call, room, Part::ending_with(vec![Upload::made_up()], []), send).await
            })]
        }

        fn reply_to(_: &Message) -> (&'static str, Value) {
            ("send", Value::Null)
        }

        async fn connect(&self, _: &'static Chat) -> Result<Infallible, Down> {
            pending().await
        }
    }

    impl Exported for World<SlowLine> {
        const MANIFEST: &str = r#"id = "slow""#;

        fn get() -> &'static Self {
            unreachable!("the fake host makes its own")
        }
    }

    fn host() -> FakeHost<World<SlowLine>> {
        FakeHost::new().setting("owners", vec!["1"]).setting("people", vec!["2", "3", "4"]).start()
    }

    fn last_event(host: &FakeHost<World<SlowLine>>) -> String {
        host.events().pop().unwrap().text
    }

    #[test]
    fn a_slow_upload_outlives_its_call_and_holds_up_no_other() {
        let host = host();
        assert!(host.call("send", json!({ "seconds": 600 })).text.contains("goes on"));
        assert_eq!(host.call("send", json!({ "seconds": 59 })).text, "Slow accepted 1 message (id 7).");

        host.advance(Duration::from_secs(600));
        assert_eq!(last_event(&host), r#"Your upload to "1" has ended. Slow accepted 1 message (id 7)."#);
        assert_eq!(host.events().iter().filter(|event| event.kind == "slow.sent").count(), 2);
    }

    #[test]
    fn a_slow_upload_is_reported_to_its_caller_and_the_room_learns_what_was_said() {
        let host = host();
        host.call("send", json!({ "seconds": 600, "person": "2" }));
        host.call_as_guest(&["person.3"], "send", json!({ "seconds": 600, "person": "3" }));
        host.advance(Duration::from_secs(600));

        let stored = |event: &NewEvent| (event.kind.clone(), event.store_only, Route::of(event));
        let expected = [
            ("slow.upload", true, Route::Unrouted),
            ("slow.sent", true, Route::Main),
            ("slow.sent", false, Route::guest("person.2", "")),
            ("slow.upload", false, Route::Main),
            ("slow.sent", true, Route::guest("person.3", "")),
            ("slow.upload", false, Route::guest("person.3", "")),
        ];
        let expected = expected.map(|(kind, store_only, route)| (kind.to_owned(), store_only, route));
        assert_eq!(host.events().iter().map(stored).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_guests_upload_stores_nothing_once_their_conversation_is_erased() {
        let host = host();
        host.call("send", json!({ "seconds": 1, "person": "2" }));
        let dialect = Dialect { name: "slow", label: "Slow", fold: SlowLine::fold, reply_to: SlowLine::reply_to };
        let chat: &Chat = Box::leak(Box::new(Chat::new(dialect, Roster::new(SlowLine::fold, SlowLine::groups_in))));
        let events_after_an_upload = |witness| {
            let speech = Speech {
                chat,
                call: 0,
                audience: Audience::Guest(vec!["person.2".into()]),
                room: Room::direct("2", ""),
                parts: Part::ending_with(vec![Upload::made_up()], []),
                outlives_call: Cell::new(true),
                witness: Some(witness),
            };
            chat.voice.uploads.set(1);
            let (unheard_report, _) = oneshot::channel();
            host.wait(Rc::new(speech).upload(async |_, _: &Part| Ok(None), unheard_report));
            host.events().len()
        };
        let (erased, kept) = (99, 1);
        assert_eq!([erased, kept].map(events_after_an_upload), [1, 3]);
    }

    #[test]
    fn guests_that_upload_hold_up_neither_the_owner_nor_for_long_each_other() {
        let host = host();
        let upload = |person: &str| {
            host.begin_as_guest(&[&format!("person.{person}")], "send", json!({ "seconds": 20, "person": person }))
        };
        let (began, uploads) = (insula_sdk::clock::now(), ["2", "3", "4"].map(upload));

        assert!(!host.call("send", json!({ "seconds": 1 })).failed);
        assert_eq!(insula_sdk::clock::now() - began, 1000);
        assert_eq!(uploads.map(|call| host.finish(call).failed), [false; 3]);
        assert_eq!(insula_sdk::clock::now() - began, 40_000);
    }

    #[test]
    fn an_upload_ends_with_a_cancelled_call_or_with_the_world() {
        let host = host();
        let call = host.begin("send", json!({ "seconds": 600 }));
        assert!(host.cancel(call).text.contains("may or may not have arrived"));

        host.call("send", json!({ "seconds": 600 }));
        host.wait(host.plugin.stop()).unwrap();
        assert!(last_event(&host).ends_with(r#"may or may not have arrived: "the World was stopped"."#));
    }
}
