//! Picks up where the last run stopped.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use tokio::time::Instant;

use super::session::Change;
use super::turn::reply;
use super::{MainLoop, Owed, Progress};
use crate::bot::{Core, keys, load};
use crate::clock::{Clock, Millis, SystemClock};
use crate::context::{Entry, repair_pairing};
use crate::error::Result;
use crate::markers;
use crate::record::{Record, Role};
use crate::round::{Place, resume_delay};
use crate::store::{JournalEntry, SavedSession, ToolOutcome, Write};

/// Moves a journalled round into the session, with a result for each call, and returns the session. Nothing runs.
pub(crate) async fn close_open_round(core: &Core) -> Result<SavedSession> {
    let saved = core.store.session().await?;
    if saved.journal.is_empty() {
        return Ok(saved);
    }
    let progress = Progress { seen: saved.last_transcript_id, ..load(&*core.store, keys::PROGRESS).await? };
    let mut change = Change::new(progress, saved.last_transcript_id, core.now());
    let (mut calls, mut text) = (Vec::new(), String::new());
    let (mut started, mut results) = (HashSet::new(), HashMap::new());
    for entry in saved.journal {
        match entry {
            JournalEntry::Output(record) => {
                calls.extend(record.as_call().cloned());
                text.extend(record.has_role(Role::Assistant).then(|| record.text()));
                change.append(record);
            }
            JournalEntry::Started(id) => drop(started.insert(id)),
            JournalEntry::Finished { result, ends_turn } => {
                if ends_turn {
                    change.progress.owed = Owed::Nothing;
                    change.progress.waiting.close(core.now());
                }
                results.insert(result.answers().unwrap_or_default().to_owned(), result);
            }
        }
    }
    let (turn, round) = (Some(change.progress.turn), Some(change.progress.round + 1));
    let place = Place { session: "main".into(), turn, round, chain: Vec::new(), by_operator: false };
    for call in calls {
        let result = results.remove(&call.id).unwrap_or_else(|| {
            let (outcome, why) = match started.contains(&call.id) {
                true => (ToolOutcome::Unknown, markers::OUTCOME_UNKNOWN),
                false => (ToolOutcome::NotExecuted, markers::HOST_STOPPED),
            };
            let ran = core.ran(&call, &place, None, Instant::now(), outcome, Record::result(&call.id, why, true));
            change.writes.extend(ran.writes);
            ran.result
        });
        change.append(result);
    }
    change.progress.round += 1;
    if change.progress.text_is_reply && change.progress.owed == Owed::Nothing && !text.is_empty() {
        change.writes.push(reply(core, &text));
    }
    change.writes.push(Write::ClearJournal);
    core.store.commit(change.into_writes().into()).await?;
    core.store.session().await
}

/// Gives an empty store a session from elsewhere, as one that the model has seen and owes nothing.
pub fn adopt_session(records: Vec<Record>, last_handoff: Option<Millis>, hidden: &BTreeSet<String>) -> Vec<Write> {
    let began = records.iter().find_map(|record| record.ts).unwrap_or_else(|| SystemClock.now());
    let mut change =
        Change::new(Progress { opened: !records.is_empty(), last_handoff, ..Progress::default() }, 0, began);
    repair_pairing(records).into_iter().for_each(|record| change.append(record));
    change.progress.seen = change.last_id;
    change.writes.push(Write::save(keys::HIDDEN, hidden));
    change.into_writes()
}

impl MainLoop {
    pub async fn recover(core: Arc<Core>) -> Result<Self> {
        let saved = close_open_round(&core).await?;
        let mut progress: Progress = load(&*core.store, keys::PROGRESS).await?;
        core.context.lock().entries = saved.records.into_iter().map(|(id, record)| Entry::new(id, record)).collect();
        core.activity.lock().last_handoff = progress.last_handoff;
        {
            let mut requests = core.requests.lock();
            progress.turn = progress.turn.max(requests.stopped_turn);
            requests.turn = progress.turn;
        }
        // The first try is made at once. The back-off is for a turn that takes the host down each time.
        let mut retry_at = None;
        if progress.owed != Owed::Nothing {
            retry_at = (progress.crashes > 1).then(|| Instant::now() + resume_delay(progress.crashes - 1, None));
            (progress.owed, progress.crashes) = (Owed::Answer, progress.crashes + 1);
        }
        let last_id = saved.last_transcript_id;
        Ok(Self {
            core,
            progress,
            last_id,
            main: None,
            retry_at,
            held: false,
            turn_announced: false,
            prefix_retry: None,
        })
    }
}
