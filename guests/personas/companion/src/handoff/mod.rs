//! Decides when to hand off, and what the new session starts with.

mod digest;
pub mod frame;
mod note;

use std::cell::Cell;

use insula_sdk::model::estimate_tokens;
use insula_sdk::{Event, HandoffRequest, Instant, NewEvent, Result, Tail, ToolTag, Turn, TurnOutcome, clock, mind};
use serde::{Deserialize, Serialize};

use self::digest::{Digest, Reader};
use self::frame::{FRAME_TOOL, NOTE_ID, framed};
use crate::budget::{self, Budget};
use crate::settings::Settings;
use crate::{prompts, sessions, text};

pub struct Condensed {
    pub tail: Option<Tail>,
    /// Longer than the note, so that tidying can save some of what that leaves out.
    pub for_tidying: String,
}

/// A crash may lose this: the next instance warns again, and then hands off.
#[derive(Default)]
pub struct Handoff {
    progress: Cell<Progress>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub warned: bool,
    /// When the last turn ended, unless another has begun.
    resting_since: Option<Instant>,
}

impl Handoff {
    pub fn progress(&self) -> Progress {
        self.progress.get()
    }

    pub fn resume(&self, progress: Progress) {
        self.progress.set(progress);
    }

    /// The warning rides with a batch, so it costs no model call of its own.
    pub async fn delivering(&self, events: &[Event], settings: &Settings) -> Result<Option<NewEvent>> {
        self.progress.update(|progress| Progress { resting_since: None, ..progress });
        if self.progress().warned || !budget::fills_up(events, settings)? {
            return Ok(None);
        }
        self.progress.update(|progress| Progress { warned: true, ..progress });
        prompts::CONTEXT_WARNING.event(&[]).await
    }

    /// A turn that failed has not acted on the warning, and one that is reminded still needs its unsent text.
    pub fn turn_ended(&self, turn: &Turn, reminded: bool) {
        let is_over = turn.outcome != TurnOutcome::Failed;
        self.progress.update(|progress| Progress { resting_since: is_over.then(clock::now), ..progress });
        if is_over && self.progress().warned && !reminded {
            mind::request_handoff();
        }
    }

    pub fn session_replaced(&self) {
        self.progress.update(|progress| Progress { warned: false, ..progress });
    }

    pub async fn condense(&self, request: &HandoffRequest, settings: &Settings) -> Result<Condensed> {
        let budget = Budget::measure(&mind::session(sessions::MAIN)?, settings);
        let unseen = budget.history.saturating_sub(budget::history_tokens(&request.snapshot));
        let allowance = budget.note_tokens(unseen, settings);

        let now = clock::now();
        let reader = Reader {
            speaking: &mind::tools_tagged(ToolTag::Speak),
            snapshots: &mind::tools_tagged(ToolTag::Snapshot),
            stamp: &|at| text::stamp(at.unwrap_or(now)),
        };
        // After a crash the time may be that of an earlier turn, which the entries since then show.
        let has_nothing_after = |time| request.snapshot.iter().all(|entry| entry.time <= Some(time));
        let between_turns = self.progress().resting_since.is_some_and(has_nothing_after);
        let Digest { lines, unfinished } = reader.read(&request.snapshot, between_turns);

        let longest = introduction(lines.len(), unfinished).await?.unwrap_or_default();
        let overhead =
            3 * budget::PER_ENTRY + estimate_tokens(FRAME_TOOL) + estimate_tokens("{}") + estimate_tokens(&longest);
        let kept = note::fit(&lines, allowance.saturating_sub(overhead), settings);
        let mut tail = None;
        if !kept.is_empty() {
            let introduction = introduction(lines.len() - kept.len(), unfinished).await?;
            tail = Some(Tail { entries: framed(introduction, NOTE_ID, kept.join("\n")), trim: true });
        }
        Ok(Condensed { tail, for_tidying: note::fit(&lines, allowance * 3 / 2, settings).join("\n") })
    }
}

async fn introduction(left_out: usize, unfinished: bool) -> Result<Option<String>> {
    let left_out = left_out.to_string();
    let mut parts = Vec::from_iter(prompts::HANDOFF.render(&[("left_out", left_out.as_str())]).await?);
    if unfinished {
        parts.extend(prompts::HANDOFF_UNFINISHED.render(&[]).await?);
    }
    Ok(Some(parts.join(" ")).filter(|text| !text.is_empty()))
}
