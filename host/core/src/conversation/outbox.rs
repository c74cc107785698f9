//! Has replies and notices sent for the bot. Like any call, each runs at most once.

use super::action::Action;
use super::change::Change;
use super::job::Job;
use super::scene::Scene;
use super::session::Session;
use super::waiting::{Content, Letter};
use crate::ports::Write;
use crate::subsystems::commons::Commons;

/// It is stored that the letters are going out before they do.
pub(super) fn send(Scene { session, orders, .. }: &Scene, commons: &mut Commons) -> Option<Action> {
    let waiting = &session.progress.waiting;
    if waiting.outbox.is_empty() {
        return None;
    }
    let letters = waiting.outbox.clone();
    if waiting.sending {
        let replies = letters.iter().filter(|letter| matches!(letter.content, Content::Reply(_)));
        let lapse = |letter: &Letter| {
            format!("the host stopped while it sent the reply to {}, which may not have arrived", letter.to)
        };
        return Some(sent(session, commons, &letters, Vec::new(), replies.map(lapse).collect()).into());
    }
    let mut change = session.change(commons);
    change.progress.waiting.sending = true;
    let job = Job::Send { letters, turn: session.progress.turn, stop: orders.stop.clone() };
    Some(Action::Store(Box::new(change), Some(job)))
}

pub(super) fn sent(
    session: &Session,
    commons: &mut Commons,
    letters: &[Letter],
    writes: Vec<Write>,
    lapses: Vec<String>,
) -> Change {
    let mut change = session.change(commons);
    let waiting = &mut change.progress.waiting;
    (waiting.outbox, waiting.sending) = (Vec::new(), false);
    session.hear(waiting, letters);
    change.writes = writes;
    change.writes.extend(lapses.into_iter().map(|lapse| commons.note_lapse(lapse)));
    change
}
