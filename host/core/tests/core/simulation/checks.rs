//! Holds what the database says at the end against the simulation's own books.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use insula_core::usage::{Outcome, UsageRow};
use insula_core::{Activity, ConversationId, Core, Cursor, Delivery, Event, EventFilter, Millis, Page, Record};

use super::scenario::Sort;
use super::stage::{Books, Fate, Made, Stage, serial};

type Check = Result<(), String>;

const ALL: Page = Page { before: None, after: Some(0), limit: usize::MAX };

macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}

/// None for what Core stores itself.
fn made<'b>(books: &'b Books, event: &Event) -> Option<&'b Made> {
    books.made.get(serial(event.meta.as_ref())?)
}

fn tally<K: Ord>(keys: impl IntoIterator<Item = K>) -> BTreeMap<K, usize> {
    let mut counts = BTreeMap::new();
    for key in keys {
        *counts.entry(key).or_default() += 1;
    }
    counts
}

/// Nothing waits that should have woken the bot, and nothing delivered is unanswered.
pub async fn nothing_is_stuck(stage: &Stage) -> Check {
    let waiting = stage.db.waiting(None, 0, usize::MAX).await.expect("the waiting events");
    stage.books(|books| {
        for event in &waiting {
            let may_wait = books.muted || made(books, event).is_some_and(|made| made.piggyback);
            ensure!(may_wait, "event {} still waits, and nothing holds it", event.cursor);
        }
        let unanswered: Vec<&Cursor> = books.delivered.difference(&books.dealt_with).collect();
        ensure!(unanswered.is_empty(), "the events {unanswered:?} were delivered and never answered");
        Ok(())
    })
}

pub async fn at_rest(stage: &Stage, core: &Core, run: &str) -> Check {
    nothing_is_stuck(stage).await?;
    let db = &stage.db;
    let status = core.status().await.expect("the status");
    ensure!(status.activity == Activity::Idle && !status.handoff_requested, "the bot is not idle: {status:?}");
    ensure!(status.forks.is_empty(), "forks still run: {:?}", status.forks);
    let journal = db.session(ConversationId::MAIN).await.expect("the session").open_round;
    ensure!(journal.is_empty(), "a round is still open: {journal:?}");
    let timers = db.timers(ConversationId::MAIN).await.expect("the timers");
    ensure!(timers.is_empty(), "timers are overdue: {timers:?}");

    let events = db.range(EventFilter::default(), usize::MAX).await.expect("the events");
    let transcript = db.transcript(ConversationId::MAIN, ALL).await.expect("the transcript");
    let records: Vec<Arc<Record>> =
        transcript.into_iter().filter(|entry| !entry.carried).filter_map(|entry| entry.record).collect();
    let rows = db.usage_rows(0, Millis::MAX, ALL).await.expect("the ledger");
    let rows: Vec<UsageRow> = rows.into_iter().map(|(_, row)| row).collect();
    stage.books(|books| {
        receipts_hold(books, &events)?;
        events_enter_once_or_are_settled(books, &events, &records, run)?;
        timers_wake_once(books, &events)?;
        calls_that_ran_are_on_record(books, &records)?;
        attempts_have_one_row(books, &rows, run)
    })?;
    count_paths(stage, &events, &records, &rows);
    Ok(())
}

fn receipts_hold(books: &Books, events: &[Event]) -> Check {
    let (mut serials, mut keys) = (BTreeSet::new(), BTreeSet::new());
    for event in events {
        let Some(number) = serial(event.meta.as_ref()) else { continue };
        ensure!(serials.insert(number), "event {} repeats an earlier one", event.cursor);
        if let Sort::Keyed(key) = books.made[number].sort {
            ensure!(keys.insert((&event.source, key)), "event {} repeats a dedupe key", event.cursor);
        }
    }
    for (number, pushed) in books.made.iter().enumerate() {
        let Some(receipt) = pushed.receipt else { continue };
        let stored = events.iter().find(|event| event.cursor == receipt.cursor);
        let right = stored.is_some_and(|event| {
            if !receipt.duplicate {
                return serial(event.meta.as_ref()) == Some(number);
            }
            let same_key = made(books, event).is_some_and(|first| first.who == pushed.who && first.sort == pushed.sort);
            same_key && matches!(pushed.sort, Sort::Keyed(_))
        });
        ensure!(right, "the event of {receipt:?} is missing or is another");
    }
    Ok(())
}

fn source_cursors(event: &Event) -> Vec<Cursor> {
    let listed = event.meta.as_ref().and_then(|meta| meta.get("sourceCursors")).and_then(|list| list.as_array());
    listed.into_iter().flatten().filter_map(|cursor| cursor.as_u64()).collect()
}

fn events_enter_once_or_are_settled(books: &Books, events: &[Event], records: &[Arc<Record>], run: &str) -> Check {
    let entered = tally(records.iter().flat_map(|record| &record.events).map(|span| span.cursor));
    let projected = tally(events.iter().flat_map(source_cursors));
    for event in events {
        let (cursor, state) = (event.cursor, event.delivery);
        let times = entered.get(&cursor).copied().unwrap_or(0);
        let wanted = usize::from(state == Delivery::Delivered);
        ensure!(times == wanted, "event {cursor} is {state:?} and entered the context {times} times");
        let promised = books.promised.get(&cursor).copied().unwrap_or(state);
        ensure!(promised == state, "event {cursor} is {state:?}, and its owner was told {promised:?}");
        let projections = projected.get(&cursor).copied().unwrap_or(0);
        let most = usize::from(state == Delivery::Projected);
        ensure!(projections <= most, "event {cursor} is {state:?} and stands in {projections} projections");

        let sort = made(books, event).map_or(Sort::StoreOnly, |made| made.sort);
        let justified = match state {
            _ if sort == Sort::StoreOnly => state == Delivery::StoreOnly,
            Delivery::Delivered => true,
            Delivery::Pending | Delivery::Candidate | Delivery::StoreOnly => false,
            Delivery::Hidden => made(books, event).is_some_and(|made| made.may_be_hidden),
            Delivery::Drained | Delivery::Withdrawn | Delivery::Discarded => {
                books.justified.get(&cursor) == Some(&state)
            }
            Delivery::Projected => projections == 1 || books.declined.contains(&cursor),
            Delivery::PassedOver => matches!(sort, Sort::Fleeting | Sort::Ephemeral) && &*event.run != run,
        };
        ensure!(justified, "event {cursor} ({sort:?}) is {state:?}, and nothing explains that");
    }
    Ok(())
}

fn timers_wake_once(books: &Books, events: &[Event]) -> Check {
    for (number, timer) in books.timers.iter().enumerate() {
        let own = events.iter().filter(|event| made(books, event).is_some_and(|made| made.sort == Sort::Wake(number)));
        let times: Vec<Millis> = own.map(|event| event.ts).collect();
        let allowed = match timer.fate {
            Fate::Wakes => 1..=1,
            Fate::Either => 0..=1,
            Fate::Cancelled => 0..=0,
        };
        ensure!(allowed.contains(&times.len()), "timer {number} ({:?}) woke {} times", timer.fate, times.len());
        ensure!(times.iter().all(|ts| *ts >= timer.at), "timer {number} woke early");
    }
    Ok(())
}

fn calls_that_ran_are_on_record(books: &Books, records: &[Arc<Record>]) -> Check {
    let calls = tally(records.iter().filter_map(|record| record.as_call()).map(|call| call.arguments.as_str()));
    for (arguments, main) in &books.ran {
        let times = calls.get(arguments.as_str()).copied().unwrap_or(0);
        ensure!(times == usize::from(*main), "the call {arguments} ran, and is in the transcript {times} times");
    }
    for (position, record) in records.iter().enumerate() {
        let Some(call) = record.as_call().filter(|call| books.ran.contains_key(&call.arguments)) else { continue };
        let result = records[position..].iter().find(|later| later.answers() == Some(call.id.as_str()));
        let result = result.map(|result| result.text());
        let truthful = result.is_some_and(|text| !text.starts_with("[not executed"));
        ensure!(truthful, "the call {} ran, and its result is {result:?}", call.arguments);
    }
    Ok(())
}

/// Cancelled while it was put on record. Any other cancelled attempt counts against the caps.
fn was_never_sent(row: &UsageRow) -> bool {
    row.outcome == Outcome::Aborted && row.counted.tokens == 0
}

/// An attempt is on record before it is made, so a process that ends in between leaves a row with no request.
fn attempts_have_one_row(books: &Books, rows: &[UsageRow], run: &str) -> Check {
    let count = |what: &str| books.counts.get(what).copied().unwrap_or(0) as usize;
    let (attempts, requests, all) = (count("attempts"), count("requests"), rows.len());
    ensure!(all == attempts && all >= requests, "{attempts} attempts and {requests} requests left {all} rows");
    let sent_now = rows.iter().filter(|row| row.run == run && !was_never_sent(row));
    let (made_now, rows_now) = (books.life.requests, sent_now.count());
    ensure!(rows_now == made_now, "the last run's {made_now} requests left {rows_now} rows");
    let repeated = tally(rows.iter().filter_map(|row| row.meters.cache_write)).into_iter().find(|(_, rows)| *rows > 1);
    ensure!(repeated.is_none(), "a request has several rows: {repeated:?}");
    Ok(())
}

fn count_paths(stage: &Stage, events: &[Event], records: &[Arc<Record>], rows: &[UsageRow]) {
    let mut paths: Vec<_> = rows.iter().filter(|row| was_never_sent(row)).map(|_| "unsent attempts").collect();
    stage.books(|books| {
        let receipts = books.made.iter().filter_map(|made| made.receipt);
        paths.extend(receipts.filter(|receipt| receipt.duplicate).map(|_| "duplicates"));
        let stored = events.iter().filter_map(|event| made(books, event));
        paths.extend(stored.filter(|made| matches!(made.sort, Sort::Wake(_))).map(|_| "wake-ups"));
    });
    let unknown = records.iter().filter(|record| record.text().starts_with("[outcome unknown"));
    paths.extend(unknown.map(|_| "calls cut off by a crash"));
    paths.extend(events.iter().map(|event| match event.delivery {
        Delivery::Delivered => "delivered",
        Delivery::Hidden => "hidden",
        Delivery::Drained => "drained",
        Delivery::Withdrawn => "withdrawn",
        Delivery::Discarded => "discarded",
        Delivery::Projected => "projected",
        Delivery::PassedOver => "passed over",
        Delivery::StoreOnly | Delivery::Pending | Delivery::Candidate => "only stored",
    }));
    for path in paths {
        stage.count(path);
    }
}
