use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::{Journal, Manner};
use crate::ports::Write;
use crate::types::{Error, Event, Receipt, Result};

/// The state is a list of what each entry was told.
type Told = Vec<String>;

fn push(journal: &mut Journal<Told>, name: &'static str, appends: usize, manner: Manner) {
    let event = Event::new("run".into(), 0, "chat", "message", name.into());
    let then = move |told: &mut Told, stored: Result<&[Receipt]>| {
        let cursors = stored.map(|receipts| receipts.iter().map(|receipt| receipt.cursor).collect::<Vec<_>>());
        told.push(cursors.map_or_else(|why| format!("{name}: {why}"), |cursors| format!("{name}: {cursors:?}")));
    };
    journal.push(vec![Write::append(event); appends], manner, Box::new(then));
}

fn stored(writes: &Arc<[Write]>) -> Result<Vec<Receipt>> {
    Ok((1..=writes.len() as u64).map(|cursor| Receipt { cursor, duplicate: false }).collect())
}

fn full() -> Result<Vec<Receipt>> {
    Err(Error::unavailable("full"))
}

fn told(journal: &mut Journal<Told>) -> Told {
    let mut told = Vec::new();
    while let Some((then, answer)) = journal.next_settled() {
        then(&mut told, answer.as_deref().map_err(Error::clone));
    }
    told
}

#[test]
fn what_is_pushed_during_a_commit_shares_the_next_and_each_gets_its_own_receipts() {
    let (mut journal, now) = (Journal::new(), Instant::now());
    push(&mut journal, "first", 1, Manner::Once);
    let first = journal.begin(now).expect("a commit");
    for (name, appends) in [("second", 2), ("empty", 0), ("third", 1)] {
        push(&mut journal, name, appends, Manner::Once);
    }
    assert!(journal.begin(now).is_none());
    journal.finish(&stored(&first), now);
    let rest = journal.begin(now).expect("a commit");
    journal.finish(&stored(&rest), now);
    assert_eq!(told(&mut journal), ["first: [1]", "second: [1, 2]", "empty: []", "third: [3]"]);
}

#[test]
fn a_refused_commit_fails_some_entries_and_has_the_others_tried_again_one_by_one() {
    let (mut journal, now) = (Journal::new(), Instant::now());
    push(&mut journal, "push", 1, Manner::Once);
    push(&mut journal, "hopeless", 1, Manner::Insist);
    push(&mut journal, "round", 2, Manner::Insist);
    push(&mut journal, "empty", 0, Manner::Once);
    journal.begin(now);
    journal.finish(&full(), now);
    assert_eq!(told(&mut journal), ["push: full", "empty: []"]);

    let later = now + Duration::from_secs(1);
    assert_eq!(journal.next_deadline(), Some(later));
    assert!(journal.begin(now).is_none());
    assert_eq!(journal.begin(later).map(|writes| writes.len()), Some(1));
    journal.finish(&full(), later);
    push(&mut journal, "stop", 1, Manner::Once);
    journal.begin(later);
    journal.finish(&full(), later);
    assert_eq!(told(&mut journal), ["stop: full"]);
    let round = journal.begin(later).expect("a commit");
    journal.finish(&stored(&round), later);
    assert_eq!(told(&mut journal), ["round: [1, 2]"]);

    journal.stop_insisting();
    assert_eq!(told(&mut journal), ["hopeless: the bot is shutting down"]);
    assert_eq!(journal.next_deadline(), None);
}

#[test]
fn a_decision_waits_until_the_one_before_it_has_had_its_effect() {
    let (mut journal, now) = (Journal::new(), Instant::now());
    push(&mut journal, "gate", 1, Manner::InTurn);
    journal.wait_for_turn(Box::new(|_| ()));
    assert!(journal.next_turn().is_none());
    let gate = journal.begin(now).expect("a commit");
    assert!(journal.next_turn().is_none());
    journal.finish(&stored(&gate), now);
    assert!(journal.next_turn().is_none());
    assert_eq!(told(&mut journal), ["gate: [1]"]);
    assert!(journal.next_turn().is_some());
}

#[test]
fn a_sealed_journal_takes_only_the_last_writes() {
    let (mut journal, now) = (Journal::new(), Instant::now());
    journal.seal();
    push(&mut journal, "late", 1, Manner::Insist);
    push(&mut journal, "ledger", 1, Manner::Last);
    let last = journal.begin(now).expect("a commit");
    journal.finish(&stored(&last), now);
    assert_eq!(told(&mut journal), ["late: the bot is shutting down", "ledger: [1]"]);
}
