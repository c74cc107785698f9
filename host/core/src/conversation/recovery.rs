//! Finishes on paper the round that a crash or a shutdown has cut off.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use super::answers;
use super::change::Change;
use super::place::Place;
use super::progress::{Owed, Progress};
use crate::context::pairing::repair_pairing;
use crate::ports::{Clock, RoundNote, SavedSession, SystemClock, ToolOutcome, Write};
use crate::types::{ConversationId, Millis, Record, Role, keys, markers};

/// The writes that move a round from its notes into the session, with a result for each call. Nothing runs.
pub(crate) fn close_round(
    id: &ConversationId,
    saved: SavedSession,
    progress: Progress,
    run: &Arc<str>,
    now: Millis,
) -> Vec<Write> {
    let mut change =
        Change::new(id.clone(), Progress { seen: saved.last_transcript_id, ..progress }, saved.last_transcript_id, now);
    let (mut calls, mut text) = (Vec::new(), String::new());
    let (mut started, mut results) = (HashSet::new(), HashMap::new());
    for entry in saved.open_round {
        match entry {
            RoundNote::Output(record) => {
                calls.extend(record.as_call().cloned());
                text.extend(record.has_role(Role::Assistant).then(|| record.text()));
                change.append(record);
            }
            RoundNote::Started(id) => drop(started.insert(id)),
            RoundNote::Finished { result, ends_turn } => {
                if ends_turn {
                    change.progress.owed = Owed::Nothing;
                    change.progress.waiting.close(now);
                }
                results.insert(result.answers().unwrap_or_default().to_owned(), result);
            }
        }
    }
    let Progress { turn, round, session, .. } = &change.progress;
    let session = session.as_deref().unwrap_or("main").into();
    let place =
        Place { conversation: id.clone(), session, turn: Some(*turn), round: Some(round + 1), ..Place::default() };
    for call in calls {
        let result = results.remove(&call.id).unwrap_or_else(|| {
            let (outcome, why) = match started.contains(&call.id) {
                true => (ToolOutcome::Unknown, markers::OUTCOME_UNKNOWN),
                false => (ToolOutcome::NotExecuted, markers::HOST_STOPPED),
            };
            let result = Record { ts: Some(now), ..Record::result(&call.id, why, true) };
            change.writes.push(Write::LogTool(place.log_row(&call, None, Duration::ZERO, outcome, &result)));
            result
        });
        change.append(result);
    }
    change.progress.round += 1;
    if change.progress.text_is_reply && change.progress.owed == Owed::Nothing && !text.is_empty() {
        answers::reply(run, now, &text, &mut change);
    }
    change.writes.push(Write::CloseRound(id.clone()));
    change.into_writes()
}

/// Gives an empty store a session from elsewhere, as one that the model has seen and owes nothing.
pub fn adopt_session(records: Vec<Record>, last_handoff: Option<Millis>, hidden: &BTreeSet<String>) -> Vec<Write> {
    let began = records.iter().find_map(|record| record.ts).unwrap_or_else(|| SystemClock.now());
    let progress = Progress { opened: !records.is_empty(), last_handoff, ..Progress::default() };
    let mut change = Change::new(ConversationId::MAIN, progress, 0, began);
    repair_pairing(records).into_iter().for_each(|record| change.append(record));
    change.progress.seen = change.last_id;
    change.writes.push(Write::save(keys::HIDDEN, hidden));
    change.into_writes()
}
