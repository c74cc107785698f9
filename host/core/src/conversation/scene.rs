//! All of a conversation but its phase: what every decision in it looks at.

use std::collections::VecDeque;

use tokio_util::sync::CancellationToken;

use super::progress::Owed;
use super::session::Session;
use crate::inbox::bus::Bus;
use crate::subsystems::commons::Commons;
use crate::types::usage::Meters;
use crate::types::{Activity, Call, Cursor, EndedTurn, Observation, Step, TurnReport};

const ENDED_TURNS_KEPT: usize = 100;

/// What others have asked of the conversation. Each is done at the next boundary that suits it.
#[derive(Default)]
pub(crate) struct Orders {
    /// Stays set until that handoff is over.
    pub handoff: bool,
    pub clear: bool,
    /// The models or the caps changed, so whatever held the bot may be gone.
    pub try_again: bool,
    /// The last turn that the operator has stopped.
    pub stopped_turn: u64,
    /// That of the last turn.
    pub stop: CancellationToken,
    /// It was only asleep, so its Persona is told of no opening.
    pub is_waking: bool,
    /// A guest is to begin no other turn before it has slept.
    pub leave: bool,
    /// A guest is to end as in a shutdown.
    pub is_dismissed: bool,
}

/// What the operator, observers and the logs are shown.
#[derive(Default)]
pub(crate) struct Shown {
    pub activity: Activity,
    pub step: Step,
    pub call: Option<Call>,
    pub batches: u64,
    /// Those of the last turn.
    pub rounds: u32,
    pub last_usage: Option<Meters>,
    pub last_turn: Option<TurnReport>,
    pub ended_turns: VecDeque<EndedTurn>,
}

#[derive(Default)]
pub(crate) struct Scene {
    pub bus: Bus,
    pub session: Session,
    pub orders: Orders,
    pub shown: Shown,
    /// The events whose senders were last to be told of a delay. Trying the same again would come to the same.
    pub told_of_delay: Vec<Cursor>,
}

impl Scene {
    /// The operator has stopped a turn that would otherwise be taken up again.
    pub fn owes_a_stopped_turn(&self) -> bool {
        let progress = &self.session.progress;
        self.orders.stopped_turn >= progress.turn && progress.owed != Owed::Nothing
    }

    pub fn is_closing(&self, commons: &Commons) -> bool {
        commons.is_closing || self.orders.is_dismissed
    }

    pub fn observe(&self, commons: &Commons, observation: Observation) {
        self.session.company(commons).observe(self.shown.step.clone(), observation);
    }

    pub fn note_ended(&mut self, turn: EndedTurn) {
        self.shown.ended_turns.push_back(turn);
        if self.shown.ended_turns.len() > ENDED_TURNS_KEPT {
            self.shown.ended_turns.pop_front();
        }
    }
}
