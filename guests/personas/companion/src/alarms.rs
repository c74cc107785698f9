//! Alarms, one-off and daily. Each is one of the host's timers.

use chrono::NaiveTime;
use futures::lock::Mutex;
use insula_sdk::{Error, Event, Instant, NewEvent, Result, Timer, Tool, ToolTag, WakeUp, clock, mount, timers};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::settings::Settings;
use crate::sources::is_world;
use crate::time::{self, BotZone, Zone};
use crate::{prompts, sleep, text};

const TIMER_PREFIX: &str = "alarm:";
const LAST_NUMBER: &str = "last-alarm";

#[derive(Serialize, Deserialize)]
struct Payload {
    note: String,
    /// The time as it was asked for, which a clock change may move on one day.
    daily: Option<NaiveTime>,
}

/// The `meta` of an alarm's event.
#[derive(Serialize, Deserialize)]
struct Ring {
    alarm: String,
    due: Instant,
}

pub struct Alarm {
    id: String,
    pub at: Instant,
    payload: Payload,
}

impl Alarm {
    pub fn of(timer: &Timer) -> Option<Self> {
        let id = timer.id.strip_prefix(TIMER_PREFIX)?.to_owned();
        Some(Self { id, at: timer.at, payload: serde_json::from_str(&timer.payload).ok()? })
    }

    /// Soonest first.
    pub async fn all() -> Result<Vec<Self>> {
        Ok(timers::all().await?.iter().filter_map(Self::of).collect())
    }

    fn schedule(&self) -> String {
        let daily = self.payload.daily.map(|time| format!(", then daily at {}", time.format("%H:%M")));
        format!("{}{}", time::with_weekday(self.at), daily.unwrap_or_default())
    }

    /// The event is pushed here, not returned, because it must be queued before sleep ends and lets the backlog go.
    /// Its dedupe key makes a second try harmless.
    pub async fn ring(self) -> Result<WakeUp> {
        let after = clock::now().max(self.at);
        let again = self.payload.daily.map(|daily| time::next_daily(&BotZone, daily, after)).transpose()?;
        let (due, note) = (time::with_weekday(self.at), text::quote(&self.payload.note));
        let variables = [("id", self.id.as_str()), ("due", due.as_str()), ("note", note.as_str())];
        if let Some(event) = prompts::ALARM.event(&variables).await? {
            let meta = Some(serde_json::to_string(&Ring { alarm: self.id.clone(), due: self.at })?);
            let dedupe_key = Some(format!("{TIMER_PREFIX}{}:{}", self.id, self.at));
            NewEvent { durable: true, meta, dedupe_key, ..event }.push().await?;
            sleep::wake(sleep::Cause::Alarm).await?;
        }
        Ok(WakeUp { events: Vec::new(), again })
    }
}

/// Lateness is judged at delivery, which covers downtime, a pause and a provider's outage alike.
pub async fn late_lines(events: &[Event], settings: &Settings) -> Result<Vec<NewEvent>> {
    let mut lines = Vec::new();
    for event in events {
        let meta = event.meta.as_deref().filter(|_| !is_world(&event.source));
        let Some(ring) = meta.and_then(|meta| serde_json::from_str::<Ring>(meta).ok()) else { continue };
        let delay = clock::now().saturating_sub(ring.due);
        if delay > i64::from(settings.alarm_late_seconds) * 1000 {
            let delay = time::duration(delay);
            lines.extend(prompts::ALARM_LATE.event(&[("id", ring.alarm.as_str()), ("delay", delay.as_str())]).await?);
        }
    }
    Ok(lines)
}

#[derive(Deserialize, JsonSchema)]
struct Set {
    /// What to do then.
    note: String,
    /// Local HH:MM or YYYY-MM-DD HH:MM.
    at: Option<String>,
    in_minutes: Option<f64>,
    daily: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct List {
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Cancel {
    id: String,
}

#[derive(Default)]
pub struct Alarms {
    numbering: Mutex<()>,
}

impl Alarms {
    pub fn tools(&'static self) -> Vec<Tool> {
        let about_set = "Sets an alarm that wakes you. Give at or in_minutes.";
        vec![
            Tool::new("alarm_set", about_set, move |arguments, _| self.set(arguments)).tag(ToolTag::Flow),
            Tool::new("alarm_list", "Lists your alarms.", |arguments, _| list(arguments))
                .tag(ToolTag::Read)
                .tag(ToolTag::Snapshot),
            Tool::new("alarm_cancel", "Cancels an alarm.", |arguments, _| cancel(arguments)).tag(ToolTag::Flow),
        ]
    }

    async fn set(&self, arguments: Set) -> Result<String> {
        let settings = Settings::now()?;
        if arguments.note.chars().count() > settings.alarm_note_chars {
            let limit = settings.alarm_note_chars;
            return Err(Error::Limit(format!("the note may have {limit} characters; put the details in Memory")));
        }
        let now = clock::now();
        let (at, time_of_day) = first_ring(&arguments, now)?;
        let payload = Payload { note: arguments.note, daily: (arguments.daily == Some(true)).then_some(time_of_day) };

        let _numbering = self.numbering.lock().await;
        if Alarm::all().await?.len() >= settings.max_alarms {
            return Err(Error::Limit(format!("you may have {} alarms; cancel one first", settings.max_alarms)));
        }
        // Ids are never reused, so that one remembered from long ago cannot cancel a newer alarm.
        let number = insula_sdk::load::<u64>(LAST_NUMBER).await?.unwrap_or(0) + 1;
        insula_sdk::save(LAST_NUMBER, &number).await?;
        let alarm = Alarm { id: format!("a{number}"), at, payload };
        let id = format!("{TIMER_PREFIX}{}", alarm.id);
        timers::set(Timer { id, at, payload: serde_json::to_string(&alarm.payload)? }).await?;
        mount::page_changed();
        Ok(format!("Alarm {} rings in {}: {}.", alarm.id, time::duration(at - now), alarm.schedule()))
    }
}

fn first_ring(arguments: &Set, now: Instant) -> Result<(Instant, NaiveTime)> {
    // Some models fill in every argument, with "" or 0 for those that they do not mean.
    let written = arguments.at.as_deref().filter(|at| !at.trim().is_empty());
    let (at, time_of_day) = match (written, arguments.in_minutes.filter(|minutes| *minutes != 0.0)) {
        (Some(written), None) => time::parse(&BotZone, written, now)?,
        (None, Some(minutes)) => {
            let at = time::after_minutes(now, minutes)?;
            (at, BotZone.local(at)?.time())
        }
        _ => return Err(Error::Invalid("give either at or in_minutes".into())),
    };
    if at < now {
        return Err(Error::Invalid(format!("that time has passed: it is {}", time::with_weekday(now))));
    }
    Ok((at, time_of_day))
}

async fn list(List { offset }: List) -> Result<String> {
    let row = |alarm: &Alarm| format!("{} {}: {}", alarm.id, alarm.schedule(), text::quote(&alarm.payload.note));
    let rows: Vec<String> = Alarm::all().await?.iter().map(row).collect();
    Ok(text::page_of_rows(&rows, offset.unwrap_or(0), Settings::now()?.page_chars()))
}

async fn cancel(Cancel { id }: Cancel) -> Result<&'static str> {
    if !timers::cancel(format!("{TIMER_PREFIX}{}", id.trim())).await? {
        return Err(Error::NotFound("there is no alarm with that id; alarm_list shows them".into()));
    }
    mount::page_changed();
    Ok("Cancelled.")
}
