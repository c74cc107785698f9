//! One item on the bus.

use std::sync::Arc;

use tokio::time::Instant;

use crate::context::estimate::estimate_event;
use crate::types::{Address, Cursor, Event, Origin, Trigger, lane_of, limits};

/// `mount` is the serial of the mount that queued the item, so that a successor under its id is not asked about it.
#[derive(Clone, Debug)]
pub(crate) enum Payload {
    Event(Cursor),
    Deferred { mount: u64, key: String, payload: String },
    Candidate { mount: u64, projector: String, sources: Vec<Cursor>, value: String },
}

/// Who waits for an answer to an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Asker {
    Operator,
    Person,
    Nobody,
}

#[derive(Clone, Debug)]
pub(crate) struct Queued {
    pub source: Arc<str>,
    pub lane: Arc<str>,
    pub asker: Asker,
    pub bytes: usize,
    pub origin: Origin,
    pub trigger: Trigger,
    pub tokens: u64,
    pub arrived: Instant,
    /// It has leave to pass the gate, and takes the rest of the queue with it.
    pub passes: bool,
    pub payload: Payload,
}

impl Queued {
    pub fn of(event: &Event, source: Arc<str>, trigger: Trigger, arrived: Instant) -> Self {
        let address = Address::of(event);
        Self {
            source,
            lane: address.as_ref().map_or_else(|| lane_of(event), Address::lane).into(),
            asker: match address {
                _ if event.operator_line => Asker::Operator,
                Some(_) => Asker::Person,
                None => Asker::Nobody,
            },
            bytes: event.bytes(),
            origin: event.origin,
            trigger: if event.operator_line { trigger.max(Trigger::Flush) } else { trigger },
            tokens: estimate_event(event),
            arrived,
            passes: event.operator_line,
            payload: Payload::Event(event.cursor),
        }
    }

    pub fn cursors(&self) -> &[Cursor] {
        match &self.payload {
            Payload::Event(cursor) => std::slice::from_ref(cursor),
            Payload::Deferred { .. } => &[],
            Payload::Candidate { sources, .. } => sources,
        }
    }

    pub fn event(&self) -> Option<Cursor> {
        match self.payload {
            Payload::Event(cursor) => Some(cursor),
            _ => None,
        }
    }

    pub fn wakes(&self) -> bool {
        self.trigger > Trigger::Piggyback
    }

    pub fn is_immediate(&self) -> bool {
        self.wakes() && !self.cursors().is_empty()
    }

    pub fn counts(&self) -> bool {
        self.is_immediate() && self.origin == Origin::External
    }
}

/// Of candidates' sources that nobody can project, each with whether it addresses the bot: those to deliver as they
/// are, in order, and those to pass over.
pub(crate) fn spare_sources(mut sources: Vec<(bool, Cursor)>) -> (Vec<Cursor>, Vec<Cursor>) {
    sources.sort_unstable();
    let mut passed_over: Vec<Cursor> = sources.into_iter().map(|(_, cursor)| cursor).collect();
    let mut spared = passed_over.split_off(passed_over.len().saturating_sub(limits::RAW_SOURCES));
    spared.sort_unstable();
    (spared, passed_over)
}
