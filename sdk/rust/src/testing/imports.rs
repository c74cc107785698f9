//! The host's interfaces in a native build. Each has the generated types, and functions that shadow the generated ones.

use super::route::Route;
use super::world::with;
use crate::bindings::host::insula::plugin as real;
use crate::{Error, Result};

pub mod mind;

pub mod log {
    pub use super::real::log::*;

    pub fn write(level: Level, message: &str) {
        eprintln!("{level:?}: {message}");
        super::with(|world| world.logs.push(message.into()));
    }
}

/// The zone is UTC.
pub mod clock {
    use chrono::{DateTime, Datelike, NaiveDate, Timelike};

    pub use super::real::clock::*;
    use super::{Result, with};

    pub fn now() -> Instant {
        with(|world| world.now)
    }

    pub fn time_zone() -> String {
        "UTC".into()
    }

    pub fn to_local(time: Instant) -> Result<ZonedTime> {
        let read = DateTime::from_timestamp_millis(time).ok_or(Error::Invalid("there is no such time".into()))?;
        let [month, day, hour, minute, second] =
            [read.month(), read.day(), read.hour(), read.minute(), read.second()].map(|part| part as u8);
        let local = LocalTime { year: read.year(), month, day, hour, minute, second };
        Ok(ZonedTime { local, weekday: read.weekday().number_from_monday() as u8, offset_seconds: 0 })
    }

    pub fn from_local(time: LocalTime) -> Result<Instant> {
        let date = NaiveDate::from_ymd_opt(time.year, time.month.into(), time.day.into());
        let local = date.and_then(|date| date.and_hms_opt(time.hour.into(), time.minute.into(), time.second.into()));
        Ok(local.ok_or(Error::Invalid("there is no such date or time of day".into()))?.and_utc().timestamp_millis())
    }

    pub async fn sleep(ms: u64) {
        let (sleeper, woken) = futures::channel::oneshot::channel();
        with(|world| world.sleepers.push((world.now.saturating_add_unsigned(ms), sleeper)));
        let _the_host_is_gone = woken.await;
    }
}

pub mod mount {
    pub use super::real::mount::*;
    use super::{Result, with};

    pub fn id() -> String {
        with(|world| world.id.clone())
    }

    pub fn bot() -> String {
        "main".into()
    }

    pub fn tool_prefix() -> String {
        with(|world| world.tool_prefix.clone())
    }

    pub fn settings() -> String {
        with(|world| serde_json::Value::from(world.settings.clone()).to_string())
    }

    pub fn description_changed() {}

    pub fn page_changed() {}

    /// The operator has overridden none.
    pub async fn render_prompt(key: String, variables: Vec<Pair>) -> Result<String> {
        let declared = with(|world| world.prompts.clone()).map(|prompts| prompts()).unwrap_or_default();
        let prompt = declared.into_iter().find(|prompt| prompt.key == key);
        let prompt = prompt.ok_or_else(|| Error::NotFound(format!("the plugin declares no prompt `{key}`")))?;
        let fill = |piece: &str| {
            let (placeholder, rest) = piece.split_once("}}")?;
            let (name, fallback) = placeholder.split_once('|').unwrap_or((placeholder, ""));
            let value = &variables.iter().find(|pair| pair.name == name.trim())?.value;
            Some([if value.is_empty() { fallback.trim() } else { value.as_str() }, rest].concat())
        };
        let mut pieces = prompt.template.split("{{");
        let first = pieces.next().unwrap_or_default().to_owned();
        Ok(pieces.fold(first, |text, piece| text + &fill(piece).unwrap_or_else(|| ["{{", piece].concat())))
    }
}

/// The bot has no provider.
pub mod model {
    use super::Result;
    pub use super::real::model::*;

    pub fn facts() -> Option<ModelFacts> {
        None
    }

    /// A token for every four bytes, which is only near what the real host says.
    pub fn estimate_tokens(text: &str) -> u64 {
        text.len().div_ceil(4) as u64
    }

    pub fn recent_failures(_within_ms: u64) -> u32 {
        0
    }

    pub async fn report_usage(_: UsageReport) -> Result<()> {
        Ok(())
    }
}

pub mod calls {
    pub use super::real::calls::*;
    use super::with;

    pub async fn ended(call: CallId) -> Ending {
        let (waiter, ended) = futures::channel::oneshot::channel();
        with(|world| world.calls.get_mut(&call).map(|open| open.waiters.push(waiter)));
        ended.await.unwrap_or(Ending::Cancelled)
    }

    pub fn has_ended(call: CallId) -> bool {
        with(|world| !world.calls.contains_key(&call))
    }
}

pub mod conversations {
    use serde_json::Value;

    use super::real::conversations::Audience;
    use super::{Error, Result, with};

    const OWNER_CHATS: usize = 16;

    pub fn of_call(call: crate::CallId) -> Result<Audience> {
        let audience = with(|world| world.calls.get(&call).map(|open| open.audience.clone()));
        audience.ok_or_else(|| Error::NotFound("the call has ended".into()))
    }

    pub fn is_main() -> bool {
        with(|world| !world.serves_a_guest)
    }

    pub fn set_owner_chats(ways: &[String]) -> Result<()> {
        if ways.len() > OWNER_CHATS {
            return Err(Error::Limit(format!("a World can name {OWNER_CHATS} chats of the owner's at most")));
        }
        let read = |way: &String| -> Result<(String, Value)> {
            let way: Value = serde_json::from_str(way)?;
            Ok((way["tool"].as_str().unwrap_or_default().into(), way["arguments"].clone()))
        };
        let ways = ways.iter().map(read).collect::<Result<_>>()?;
        with(|world| world.owner_chats = ways);
        Ok(())
    }
}

pub mod state {
    pub use super::real::state::*;
    use super::{Result, with};

    pub async fn get(key: String) -> Result<Option<Vec<u8>>> {
        Ok(with(|world| world.state.get(&key).cloned()))
    }

    pub async fn keys(prefix: String) -> Result<Vec<String>> {
        Ok(with(|world| world.state.keys().filter(|key| key.starts_with(&prefix)).cloned().collect()))
    }

    pub async fn write(writes: Vec<StateWrite>) -> Result<()> {
        super::events::push(Vec::new(), writes).await.map(drop)
    }
}

pub mod timers {
    pub use super::real::timers::*;
    use super::{Result, with};

    pub async fn set(timer: Timer) -> Result<()> {
        with(|world| world.writing().timers.insert(timer.id.clone(), timer));
        Ok(())
    }

    pub async fn cancel(id: String) -> Result<bool> {
        Ok(with(|world| world.writing().timers.remove(&id).is_some()))
    }

    pub async fn all() -> Result<Vec<Timer>> {
        let mut timers: Vec<_> = with(|world| world.timers.values().cloned().collect());
        timers.sort_by_key(|timer| timer.at);
        Ok(timers)
    }

    pub async fn clear() -> Result<u32> {
        Ok(with(|world| std::mem::take(&mut world.writing().timers).len() as u32))
    }
}

/// An event counts as delivered as soon as it is pushed, so none is ever pending.
pub mod events {
    pub use super::real::events::*;
    use super::{Result, Route, with};

    pub async fn push(events: Vec<NewEvent>, writes: Vec<StateWrite>) -> Result<Vec<Receipt>> {
        events.iter().try_for_each(|event| Route::split_off(event.meta.clone()).map(drop))?;
        Ok(with(|world| world.writing().push(events, writes)))
    }

    pub async fn push_deferred(event: Deferred) -> Result<()> {
        with(|world| world.deferred.push(event));
        Ok(())
    }

    pub async fn push_candidate(candidate: Candidate, writes: Vec<StateWrite>) -> Result<Vec<Receipt>> {
        push(candidate.sources, writes).await
    }

    pub async fn drain(_: DrainFilter, _: Option<CallId>) -> Result<Vec<Event>> {
        Ok(Vec::new())
    }

    pub async fn withdraw(_: Cursor) -> Result<bool> {
        Ok(false)
    }

    pub async fn promote(_: Cursor, _: Trigger) -> Result<bool> {
        Ok(false)
    }
}

/// The log holds the plugin's own events, without their attachments.
pub mod history {
    pub use super::real::history::*;
    use super::{Result, Route, with};
    use crate::NewEvent;

    fn all() -> Vec<Event> {
        let source = super::mount::id();
        let stored = |(cursor, (time, event)): (Cursor, (Instant, NewEvent))| Event {
            cursor,
            run: "test".into(),
            kind: event.kind,
            time,
            source: source.clone(),
            origin: event.origin,
            text: event.text,
            tags: event.tags,
            sender: event.sender,
            meta: Route::split_off(event.meta).ok().and_then(|(_, stored)| stored),
            attachments: Vec::new(),
            archive_only: event.store_only,
            ephemeral: event.ephemeral,
            operator_line: event.operator_line,
        };
        (1..).zip(with(|world| world.events.clone())).map(stored).collect()
    }

    fn admits(filter: &Filter, event: &Event) -> bool {
        (filter.from_cursor.unwrap_or(0)..=filter.to_cursor.unwrap_or(Cursor::MAX)).contains(&event.cursor)
            && (filter.from_time.unwrap_or(Instant::MIN)..=filter.to_time.unwrap_or(Instant::MAX)).contains(&event.time)
            && (filter.sender.is_none() || filter.sender == event.sender)
            && filter.source.as_ref().is_none_or(|source| *source == event.source)
            && filter.origin.is_none_or(|origin| origin == event.origin)
            && filter.kind.as_ref().is_none_or(|kind| *kind == event.kind)
    }

    pub async fn get(cursor: Cursor) -> Result<Option<Event>> {
        Ok(all().into_iter().find(|event| event.cursor == cursor))
    }

    pub async fn latest() -> Result<Cursor> {
        Ok(with(|world| world.events.len() as Cursor))
    }

    pub async fn range(filter: Filter, limit: u32) -> Result<Vec<Event>> {
        let found: Vec<_> = all().into_iter().filter(|event| admits(&filter, event)).collect();
        let skipped = if filter.keep == End::Newest { found.len().saturating_sub(limit as usize) } else { 0 };
        Ok(found.into_iter().skip(skipped).take(limit as usize).collect())
    }
}

pub mod ask {
    pub use super::real::ask::*;
    use super::{Result, with};

    pub async fn wait(question: Question, _: Option<CallId>) -> Result<Answer> {
        Ok(with(|world| world.operator.clone()).map_or(Answer::Unanswered, |answer| answer(&question)))
    }

    pub async fn post(question: Question) -> Result<String> {
        Ok(with(|world| {
            world.posted_questions.push(question);
            world.posted_questions.len().to_string()
        }))
    }
}

pub mod secrets {
    use super::{Error, Result, with};

    pub struct Secret(pub(crate) String);

    impl Secret {
        pub fn is_set(&self) -> bool {
            self.reveal().is_ok()
        }

        pub fn reveal(&self) -> Result<String> {
            let unset = || Error::NotFound(format!("the secret `{}` has no value", self.0));
            with(|world| world.secrets.get(&self.0).cloned()).ok_or_else(unset)
        }
    }

    pub fn open(name: &str) -> Result<Secret> {
        Ok(Secret(name.into()))
    }

    pub async fn store(name: String, value: String) -> Result<()> {
        with(|world| world.secrets.insert(name, value));
        Ok(())
    }
}

/// No program starts. This lets a plugin that gives one a secret be built natively.
pub mod process {
    use super::Result;
    pub use super::real::process::*;

    pub async fn spawn(_: Command, _: Vec<&super::secrets::Secret>, _: Option<CallId>) -> Result<Child> {
        Err(Error::Unavailable("the fake host starts no programs".into()))
    }
}

pub mod memory {
    pub use super::real::memory::*;
    use super::{Result, with};

    fn missing(path: &str) -> Error {
        Error::NotFound(format!("there is no file {path}"))
    }

    pub async fn files() -> Result<Vec<File>> {
        let modified = super::clock::now();
        let file = |(path, bytes): (&String, &Vec<u8>)| File { path: path.clone(), size: bytes.len() as u64, modified };
        Ok(with(|world| world.memory.iter().map(file).collect()))
    }

    pub async fn read(path: String) -> Result<Vec<u8>> {
        with(|world| world.memory.get(&path).cloned()).ok_or_else(|| missing(&path))
    }

    pub async fn read_text(path: String) -> Result<String> {
        Ok(String::from_utf8_lossy(&read(path).await?).into())
    }

    pub async fn write(path: String, bytes: Vec<u8>) -> Result<()> {
        with(|world| world.writing().memory.insert(path, bytes));
        Ok(())
    }

    pub async fn rename(path: String, to: String) -> Result<()> {
        write(to, with(|world| world.memory.remove(&path)).ok_or_else(|| missing(&path))?).await
    }

    pub async fn delete(path: String) -> Result<()> {
        with(|world| world.writing().memory.remove(&path)).map(drop).ok_or_else(|| missing(&path))
    }
}
