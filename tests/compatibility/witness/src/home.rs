//! Leaves something in each place where a World can store it, and reads that back under a later host.

use std::cell::Cell;

use crate::bindings::Result;
use crate::bindings::insula::plugin::types::*;
use crate::bindings::insula::plugin::{ask, attachments, clock, events, history, secrets, state, timers};
use crate::inside::{FAR_OFF, candidate, full_event, usage};
use crate::records::{event, put, text};
use crate::thinking::question;

const NOTE: &str = "/private/note.txt";
/// Enough for the search index and the sums by day to be written.
const MANY: usize = 300;

thread_local!(static HAS_REMINDER: Cell<bool> = const { Cell::new(false) });

pub async fn keep() -> Result {
    let archived = |index| NewEvent { store_only: true, ..event("witness.archived", &format!("Archived {index}.")) };
    let full = events::push([full_event()].into_iter().chain((0..MANY).map(archived)).collect(), Vec::new()).await?;
    state::write(put("full", &full[0].cursor.to_string())).await?;
    events::push_candidate(candidate(), put("kept", "a value")).await?;
    timers::set(Timer { id: "far".into(), at: FAR_OFF, payload: r#""far off""#.into() }).await?;
    secrets::store("login".into(), "made-up \"login\"".into()).await?;
    ask::post(question("Which colour next year?")).await?;
    for _ in 0..MANY / 2 {
        usage().await?;
    }
    std::fs::write(NOTE, "a private note").map_err(|why| Error::Failed(why.to_string()))
}

pub async fn recall() -> Result<String> {
    let value = async |key: &str| state::get(key.into()).await.map(|bytes| text(&bytes.unwrap_or_default()));
    let full = history::get(value("full").await?.parse().unwrap_or_default()).await?;
    let full = full.ok_or_else(|| Error::NotFound("the full event".into()))?;
    let picture = text(&attachments::read(full.attachments[0].handle.clone()).await?.bytes);
    let is_known = events::push(vec![full_event()], Vec::new()).await?[0].duplicate;
    let (login, note) = (secrets::open("login")?.reveal()?, std::fs::read_to_string(NOTE).ok());
    Ok(format!("{:?}", (value("kept").await?, picture, is_known, login, note)))
}

/// Sets a timer that is due now, and that only the next instance will take.
pub async fn remind() -> Result {
    HAS_REMINDER.set(true);
    timers::set(Timer { id: "overdue".into(), at: clock::now(), payload: r#""overdue""#.into() }).await
}

pub async fn hold_reminder() {
    while HAS_REMINDER.get() {
        clock::sleep(60_000).await;
    }
}
