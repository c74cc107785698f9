//! Sleep: a gate, and a timer with the same id that ends it. The id holds both times, so there is no other state.

use insula_sdk::{
    Event, Instant, NewEvent, Origin, Result, Timer, Tool, ToolTag, Trigger, clock, conversations, mind, mount, timers,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::settings::Settings;
use crate::sources::is_world;
use crate::{prompts, text, time};

pub const TOOL: &str = "sleep";

#[derive(Clone, Copy)]
pub enum Cause {
    TimeUp,
    WakeWord,
    Alarm,
    Operator,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sleep {
    since: Instant,
    pub until: Instant,
}

impl Sleep {
    pub fn current() -> Option<Self> {
        Self::from_id(&mind::current_gate()?.id)
    }

    fn id(self) -> String {
        format!("sleep:{}:{}", self.since, self.until)
    }

    fn from_id(id: &str) -> Option<Self> {
        let (since, until) = id.strip_prefix("sleep:")?.split_once(':')?;
        Some(Self { since: since.parse().ok()?, until: until.parse().ok()? })
    }

    async fn set_timer(self) -> Result<()> {
        timers::set(Timer { id: self.id(), at: self.until, payload: "null".into() }).await
    }

    async fn notice(self, cause: Cause) -> Result<Option<NewEvent>> {
        let cause = match cause {
            Cause::TimeUp => "time up",
            Cause::WakeWord => "wake word",
            Cause::Alarm => "alarm",
            Cause::Operator => "operator",
        };
        let (slept, until) = (time::duration(clock::now() - self.since), time::with_weekday(self.until));
        prompts::WOKE.event(&[("slept", slept.as_str()), ("cause", cause), ("until", until.as_str())]).await
    }

    /// The timer goes last, so that a crash leaves no gate without one.
    async fn end(self) -> Result<()> {
        mind::clear_gate(self.id(), true).await?;
        mount::page_changed();
        timers::cancel(self.id()).await.map(drop)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    minutes: f64,
    /// Wakes you if an event contains it.
    wake_word: Option<String>,
}

pub fn tool() -> Tool {
    let description = "Ends your turn and holds events back for a time. Alarms and your operator still wake you.";
    Tool::new(TOOL, description, |arguments, _| fall_asleep(arguments)).tag(ToolTag::Flow).ends_turn()
}

async fn fall_asleep(Arguments { minutes, wake_word }: Arguments) -> Result<String> {
    let settings = Settings::now()?;
    let longest = f64::from(settings.sleep_max_minutes);
    let since = clock::now();
    let sleep = Sleep { since, until: time::after_minutes(since, minutes.min(longest))? };
    let keyword = wake_word.map(|word| word.trim().to_owned()).filter(|word| !word.is_empty());

    let mut answer = format!("Asleep until {}.", time::with_weekday(sleep.until));
    if minutes > longest {
        answer.push_str(&format!(" The limit is {longest} minutes."));
    }
    if let Some(word) = &keyword {
        answer.push_str(&format!(" Wake word: {}.", text::quote(word)));
    }
    // Before the gate in case of a crash, and again after it, because a very short sleep's timer may have fired.
    // A timer whose gate is gone or replaced does nothing.
    sleep.set_timer().await?;
    mind::set_gate(mind::Gate { id: sleep.id(), keyword, overflow_limit: settings.sleep_backlog }).await?;
    sleep.set_timer().await?;
    mount::page_changed();
    Ok(answer)
}

/// Makes sure that a sleep from before the start will end.
pub async fn resume() -> Result<()> {
    let Some(sleep) = Sleep::current() else { return Ok(()) };
    let has_timer = timers::all().await?.iter().any(|timer| timer.id == sleep.id());
    if has_timer { Ok(()) } else { sleep.set_timer().await }
}

/// The notice waits behind the gate with the backlog, so that clearing the gate delivers them together.
pub async fn wake(cause: Cause) -> Result<()> {
    let Some(sleep) = Sleep::current() else { return Ok(()) };
    if let Some(notice) = sleep.notice(cause).await? {
        // With a guest, the mere end of a sleep is no reason to pay for a turn.
        let is_quiet = matches!(cause, Cause::TimeUp) && !conversations::is_main();
        let trigger = is_quiet.then_some(Trigger::Piggyback).or(notice.trigger);
        NewEvent { durable: true, dedupe_key: Some(sleep.id()), trigger, ..notice }.push().await?;
    }
    sleep.end().await
}

/// Wakes the bot only if this is the id of its present sleep.
pub async fn wake_from(id: &str, cause: Cause) -> Result<()> {
    if Sleep::current().is_some_and(|sleep| sleep.id() == id) { wake(cause).await } else { Ok(()) }
}

/// The line for a batch that passes the gate. One in which the operator speaks ends the sleep.
pub async fn delivering(events: &[Event]) -> Result<Option<NewEvent>> {
    let Some(sleep) = Sleep::current() else { return Ok(None) };
    if events.iter().any(|event| event.origin == Origin::Internal && is_world(&event.source)) {
        sleep.end().await?;
        return sleep.notice(Cause::Operator).await;
    }
    let until = time::with_weekday(sleep.until);
    prompts::STILL_ASLEEP.event(&[("until", until.as_str())]).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sleep_is_read_back_from_its_id() {
        let sleep = Sleep { since: 5, until: 60_005 };
        assert_eq!(Sleep::from_id(&sleep.id()), Some(sleep));
        assert_eq!(Sleep::from_id("heartbeat"), None);
    }
}
