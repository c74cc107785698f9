//! Picks up where the last run stopped.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::time::Instant;

use super::session::Change;
use super::{MainLoop, Owed, Progress};
use crate::bot::{Core, keys, load};
use crate::context::Entry;
use crate::error::Result;
use crate::markers;
use crate::record::Record;
use crate::round::resume_delay;
use crate::store::{JournalEntry, SavedSession, Write};

/// Moves a journalled round into the session, with a result for each call, and returns the session. Nothing runs.
pub(crate) async fn close_open_round(core: &Core) -> Result<SavedSession> {
    let saved = core.store.session().await?;
    if saved.journal.is_empty() {
        return Ok(saved);
    }
    let progress = Progress { seen: saved.last_transcript_id, ..load(&*core.store, keys::PROGRESS).await? };
    let mut change = Change::new(progress, saved.last_transcript_id, core.now());
    let mut calls = Vec::new();
    let mut results = HashMap::new();
    for entry in saved.journal {
        match entry {
            JournalEntry::Output(record) => {
                calls.extend(record.as_call().map(|call| call.id.clone()));
                change.append(record);
            }
            JournalEntry::Started(id) => {
                drop(results.insert(id.clone(), Record::result(id, markers::OUTCOME_UNKNOWN, true)))
            }
            JournalEntry::Finished { result, ends_turn } => {
                if ends_turn {
                    change.progress.owed = Owed::Nothing;
                }
                results.insert(result.answers().unwrap_or_default().into(), result);
            }
        }
    }
    for id in calls {
        change.append(results.remove(&id).unwrap_or_else(|| Record::result(id, markers::HOST_STOPPED, true)));
    }
    change.writes.push(Write::ClearJournal);
    core.store.commit(change.into_writes().into()).await?;
    core.store.session().await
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
            prefix_retry_at: None,
            blobs: HashMap::new(),
        })
    }
}
