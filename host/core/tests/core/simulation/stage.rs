//! What outlives the bot's process: the database, the dice, and the simulation's own account of what happened.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use fastrand::Rng;
use insula_core::{
    AttachmentContent, Blob, Candidate, Clock, Cursor, Delivery, Host, Millis, NewAttachment, NewEvent, Origin,
    Receipt, Trigger, VirtualClock,
};
use insula_store::BotStore;
use parking_lot::Mutex;
use serde_json::{Map, Value};

use super::scenario::{Reply, Setup, Sort, Who};

/// 2026-01-01, in UTC.
pub const START: Millis = 1_767_225_600_000;
pub const PICTURE: &str = "image/png";

pub type Counts = BTreeMap<&'static str, u64>;

/// An event that a plugin made. Its place in `Books::made` is in its `meta`.
pub struct Made {
    pub who: Who,
    pub sort: Sort,
    pub may_be_hidden: bool,
    pub piggyback: bool,
    pub receipt: Option<Receipt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Wakes,
    /// Its setting was not acknowledged, or its cancelling was not, or that came too late.
    Either,
    Cancelled,
}

pub struct SetTimer {
    pub who: Who,
    pub at: Millis,
    pub called: bool,
    pub fate: Fate,
}

/// What holds for one process only.
#[derive(Default)]
pub struct ThisLife {
    pub started: bool,
    pub requests: usize,
    pub refusing_until: Millis,
    /// The step under way may settle events so. With a cursor, only together with that event.
    pub settling: Option<(Delivery, Option<Cursor>)>,
    /// The operator stopped a turn while it was taking in a batch.
    pub stopped_in_delivery: bool,
}

#[derive(Default)]
pub struct Books {
    pub life: ThisLife,
    /// The faults are over.
    pub calm: bool,
    pub script: VecDeque<Reply>,
    pub fault: Option<String>,
    pub counts: Counts,

    pub made: Vec<Made>,
    pub timers: Vec<SetTimer>,
    pub may_be_hidden: BTreeSet<Who>,
    /// A gate was cleared without delivery, so that any event may be waiting for another.
    pub muted: bool,
    /// Drained by a tool that then answered and did not hand them back.
    pub consumed: BTreeSet<Cursor>,
    /// Sources for which a projector gave nothing usable.
    pub declined: BTreeSet<Cursor>,
    /// Settled by a write that something had asked for.
    pub justified: BTreeMap<Cursor, Delivery>,
    /// What a plugin was told has become of its events.
    pub promised: BTreeMap<Cursor, Delivery>,

    pub delivered: BTreeSet<Cursor>,
    /// The events in the main session's latest request.
    pub asked: Vec<Cursor>,
    /// Answered, or owed no answer after a stop, a clear or a refusal.
    pub dealt_with: BTreeSet<Cursor>,
    /// The main session's latest failure is of a kind that may wait for a change of provider.
    pub needs_operator: bool,

    /// The arguments of the calls that the model completed. No two calls have the same.
    pub runnable: BTreeSet<String>,
    /// The arguments of the calls that ran, and whether that was in the main session.
    pub ran: BTreeMap<String, bool>,
}

pub struct Stage {
    pub setup: Setup,
    pub db: Arc<dyn BotStore>,
    books: Mutex<Books>,
    dice: Mutex<Rng>,
    clock: Mutex<Option<Arc<VirtualClock>>>,
    trace: Option<Mutex<Vec<String>>>,
}

pub fn serial(meta: Option<&Map<String, Value>>) -> Option<usize> {
    meta?.get("n")?.as_u64().map(|serial| serial as usize)
}

impl Stage {
    pub fn new(setup: Setup, tracing: bool) -> Self {
        Self {
            db: insula_store::in_memory().expect("a database in memory"),
            books: Mutex::default(),
            dice: Mutex::new(Rng::with_seed(setup.seed)),
            clock: Mutex::default(),
            trace: tracing.then(Mutex::default),
            setup,
        }
    }

    pub fn books<T>(&self, look: impl FnOnce(&mut Books) -> T) -> T {
        look(&mut self.books.lock())
    }

    pub fn begin_life(&self, clock: Arc<VirtualClock>) {
        *self.clock.lock() = Some(clock);
        self.books(|books| books.life = ThisLife::default());
    }

    pub fn now(&self) -> Millis {
        self.clock.lock().as_ref().map_or(START, |clock| clock.now())
    }

    pub fn roll(&self, sides: u64) -> u64 {
        self.dice.lock().u64(..sides)
    }

    /// True that often for each degree of trouble, and never while the bot starts or once the faults are over.
    pub fn mischief(&self, percent: u32) -> bool {
        self.books(|books| books.life.started && !books.calm)
            && self.roll(100) < u64::from(percent * self.setup.trouble)
    }

    /// Returns the new count. It panics at a livelock, because nothing else gets a task out of a loop that never waits.
    pub fn count(&self, what: &'static str) -> u64 {
        let count = self.books(|books| {
            let count = books.counts.entry(what).or_default();
            *count += 1;
            *count
        });
        let limit = match what {
            "requests" => 1500,
            "writes" => 10_000,
            _ => 100_000,
        };
        assert!(count <= limit, "a livelock: over {limit} {what}");
        count
    }

    pub fn fail(&self, fault: String) {
        self.note(|| format!("FAULT: {fault}"));
        self.books(|books| books.fault = books.fault.take().or(Some(fault)));
    }

    pub fn note(&self, line: impl FnOnce() -> String) {
        if let Some(trace) = &self.trace {
            let line = format!("{:>9} {}", self.now() - START, line());
            trace.lock().push(line);
        }
    }

    pub fn take_trace(&self) -> Vec<String> {
        self.trace.as_ref().map(|trace| std::mem::take(&mut *trace.lock())).unwrap_or_default()
    }

    pub fn event(&self, who: Who, sort: Sort, trigger: Option<Trigger>) -> NewEvent {
        let number = self.books(|books| {
            let (may_be_hidden, piggyback) = (books.may_be_hidden.contains(who), trigger == Some(Trigger::Piggyback));
            books.made.push(Made { who, sort, may_be_hidden, piggyback, receipt: None });
            books.made.len() - 1
        });
        let meta = Some(Map::from_iter([("n".to_owned(), Value::from(number))]));
        let event = NewEvent { trigger, meta, ..NewEvent::external("message", format!("line {number}")) };
        match sort {
            Sort::Plain => event,
            Sort::Keyed(key) => NewEvent { dedupe_key: Some(key.to_string()), ..event },
            Sort::StoreOnly => NewEvent { store_only: true, ..event },
            Sort::Fleeting | Sort::Wake(_) => NewEvent { origin: Origin::Internal, ..event },
            Sort::Ephemeral => NewEvent { origin: Origin::Internal, ephemeral: true, ..event },
            Sort::Durable => NewEvent { origin: Origin::Internal, durable: true, ..event },
            Sort::OperatorLine => NewEvent { operator_line: true, ..event },
            Sort::Oversized => NewEvent { text: "very long ".repeat(750), ..event },
            Sort::Picture => {
                let content = AttachmentContent::Fresh(Blob { mime: PICTURE.into(), bytes: vec![7_u8; 4].into() });
                let picture = NewAttachment { content, name: None, fallback_text: "a picture".into() };
                NewEvent { attachments: vec![picture], ..event }
            }
        }
    }

    /// Pushes events, as they are or as a candidate's sources, and keeps their receipts.
    pub async fn push(&self, who: Who, host: &Host, sorts: &[Sort], trigger: Option<Trigger>, as_candidate: bool) {
        let events: Vec<NewEvent> = sorts.iter().map(|sort| self.event(who, *sort, trigger)).collect();
        let serials: Vec<usize> = events.iter().filter_map(|event| serial(event.meta.as_ref())).collect();
        let pushed = if as_candidate {
            host.push_candidate(Candidate { sources: events, trigger, ..Candidate::default() }, Vec::new()).await
        } else {
            host.push(events, Vec::new()).await
        };
        self.note(|| format!("{who} pushed: {pushed:?}"));
        for (number, receipt) in serials.into_iter().zip(pushed.unwrap_or_default()) {
            self.books(|books| books.made[number].receipt = Some(receipt));
        }
    }
}
