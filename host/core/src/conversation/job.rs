//! The work that a conversation has to wait for, and what comes back. `work/jobs.rs` does each.

use std::ops::Range;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::session::Edition;
use super::waiting::Letter;
use crate::context::gallery::Gallery;
use crate::context::prefix::Prefix;
use crate::inbox::queued::Queued;
use crate::inbox::taken::Taken;
use crate::ports::{Model, Write};
use crate::subsystems::budget::Bill;
use crate::types::usage::Meters;
use crate::types::{
    Cause, Cursor, Event, ModelError, Moment, Notice, Record, Request, Result, SessionSpec, Step, Tail,
};

pub(crate) enum Job {
    /// Asks the Persona which sessions it has.
    Sessions,
    /// Asks every mount what it offers, and the Persona for the prefix.
    Prefix {
        edition: Edition,
    },
    Head,
    /// Tells the Persona, and waits for its hook.
    Hook(Moment),
    /// Tells the Persona and the visible Worlds, and waits for them.
    Notify(Box<Notice>),
    Gather(Gathering),
    Reread {
        cursors: Vec<Cursor>,
        why: Reason,
    },
    /// Asks the Persona what to keep of these records, and reads the events that the model has not answered.
    Tail {
        snapshot: Vec<Arc<Record>>,
        hard_tokens: Option<u64>,
        unanswered: Vec<Cursor>,
    },
    Illustrate(Box<Illustration>),
    Round(Box<RoundPlan>),
    Send {
        letters: Vec<Letter>,
        turn: u64,
        stop: CancellationToken,
    },
}

/// Only `Notify` and `Hook` have nothing to report.
pub(crate) enum Done {
    Told,
    Sessions(Result<Sessions>),
    Prefix {
        edition: Edition,
        built: Result<BuiltPrefix>,
    },
    Head(Option<Vec<Record>>),
    Gathered(Gathered),
    Reread {
        events: Vec<Event>,
        why: Reason,
    },
    Tail {
        tail: Option<Tail>,
        unanswered: Vec<Event>,
    },
    Illustrated(Illustrated),
    /// None if the caps had no room for the call after all.
    Round(Option<Box<RoundEnd>>),
    /// With the log of the calls, and a line on each reply that did not get through.
    Sent {
        letters: Vec<Letter>,
        writes: Vec<Write>,
        lapses: Vec<String>,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum Reason {
    /// They were taken out of the session, and so many tokens of them are to go back in.
    SetAside { room: u64 },
    /// Their senders are to be told to wait.
    Delay { is_fault: bool },
}

pub(crate) struct Sessions {
    pub all: Vec<SessionSpec>,
    pub main: SessionSpec,
}

pub(crate) struct BuiltPrefix {
    pub sessions: Sessions,
    pub prefix: Arc<Prefix>,
    /// A line on each tool that is left out for its name.
    pub clashes: Vec<String>,
}

/// Turns a batch into events: reads the stored ones, has the others rendered, and adds what plugins say to them.
pub(crate) struct Gathering {
    pub batch: Vec<Queued>,
    pub step: Step,
    /// Observers have yet to be told that the turn has begun.
    pub announces_turn: bool,
    /// And that the session has, with this model and these tools.
    pub introduction: Option<(String, Vec<String>)>,
}

#[derive(Default)]
pub(crate) struct Gathered {
    pub events: Vec<Event>,
    /// Where in `events` the Persona's lines stand, which have no cursors yet.
    pub lines: Range<usize>,
    /// Those lines and their attachments.
    pub writes: Vec<Write>,
    /// The World whose event woke the bot.
    pub cause: Option<String>,
}

/// Gives a request its pictures.
pub(crate) struct Illustration {
    pub request: Request,
    pub accepts: Vec<String>,
    pub gallery: Gallery,
    /// The request's records that the model has not had yet.
    pub unanswered: Vec<Arc<Record>>,
}

pub(crate) struct Illustrated {
    pub request: Request,
    pub gallery: Gallery,
    /// The new events with a picture that the request lacks.
    pub unshown: Vec<Event>,
}

/// What the ledger is to say about why a call was made.
#[derive(Clone, Default)]
pub(crate) struct Purpose {
    pub role: String,
    pub label: String,
    pub session: String,
    pub world: Option<String>,
    pub round: Option<u64>,
    pub fork: Option<u64>,
    pub woken_by: Vec<Cursor>,
    pub prefix_hash: Option<String>,
    pub cause: Option<Cause>,
    pub diagnostic: bool,
    pub estimated_input: u64,
}

impl Purpose {
    pub fn of(role: &str, estimated_input: u64) -> Self {
        Self { role: role.into(), label: role.into(), session: role.into(), estimated_input, ..Self::default() }
    }
}

/// One model call and its tool calls.
pub(crate) struct RoundPlan {
    pub model: Arc<dyn Model>,
    pub request: Request,
    pub purpose: Purpose,
    pub prefix: Arc<Prefix>,
    pub step: Step,
    pub stop: CancellationToken,
}

pub(crate) struct RoundEnd {
    pub stream: Stream,
    pub meters: Meters,
    pub work: Work,
}

/// Why Core cut a round short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Abort {
    Preempted,
    Interrupted,
    Stopped,
    Closing,
}

pub(crate) enum Stream {
    Finished,
    Failed(ModelError),
    Aborted(Abort),
}

#[derive(Default)]
pub(crate) struct Work {
    /// What is kept of the response.
    pub output: Vec<Record>,
    /// One for each call in `output`.
    pub results: Vec<Record>,
    pub tools_run: Vec<String>,
    pub ends_turn: bool,
    pub handed_back: Vec<Taken>,
    /// These three are left for the round's own transaction: the attempt's row, and what goes with the last result.
    pub bill: Option<Bill>,
    pub writes: Vec<Write>,
    pub drained: Vec<Taken>,
}
