//! What waits for the operator: approvals and questions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::types::{Answer, Approval, ConversationId, Error, Now, Question, Result, limits};

const APPROVALS_AT_ONCE: usize = 64;
const QUESTIONS_OF_A_MOUNT: usize = 32;
const QUESTIONS_OF_A_GUEST: usize = 4;
const QUESTIONS_OF_ALL_GUESTS: usize = 256;

/// A question as it is stored, since nobody waits for its answer.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Posted {
    pub question: Question,
    /// The answer is an internal event, so it repeats the question only if its asker may speak as the operator.
    /// Only then does silence wake the bot, too.
    pub vouched: bool,
}

pub(crate) enum AnswerGoes {
    /// To a call that waits. Dropping the sender tells it that there is none.
    ToCall(oneshot::Sender<Answer>),
    ToBus {
        vouched: bool,
    },
}

pub(crate) struct OpenQuestion {
    pub question: Question,
    pub way: AnswerGoes,
    /// None while its expiry is being stored.
    until: Option<Instant>,
}

struct OpenApproval {
    approval: Approval,
    /// Dropping it is silence.
    answer: oneshot::Sender<bool>,
    until: Instant,
}

#[derive(Default)]
pub(crate) struct Desk {
    /// Oldest first.
    approvals: Vec<OpenApproval>,
    questions: BTreeMap<String, OpenQuestion>,
}

impl Desk {
    pub fn approvals(&self) -> Vec<Approval> {
        self.approvals.iter().map(|open| open.approval.clone()).collect()
    }

    pub fn has_approvals(&self) -> bool {
        !self.approvals.is_empty()
    }

    pub fn add_approval(&mut self, approval: Approval, answer: oneshot::Sender<bool>, now: Now) -> Result<()> {
        // Guests are counted apart, so that they cannot take the owner's places.
        let is_alike = |open: &&OpenApproval| open.approval.conversation.is_main() == approval.conversation.is_main();
        limits::at_most("approvals waiting", self.approvals.iter().filter(is_alike).count() + 1, APPROVALS_AT_ONCE)?;
        self.approvals.push(OpenApproval { until: now.instant_at(approval.expires), approval, answer });
        Ok(())
    }

    pub fn withdraw_approval(&mut self, id: &str) {
        self.approvals.retain(|open| open.approval.id != id);
    }

    pub fn decide(&mut self, id: &str, allow: bool) -> Result<()> {
        let decided = self.approvals.extract_if(.., |open| open.approval.id == id).next();
        decided.and_then(|open| open.answer.send(allow).ok()).ok_or_else(|| {
            Error::not_found(format!("no approval {id:?} is waiting; it was answered, or its time ran out"))
        })
    }

    /// Oldest first.
    pub fn questions(&self) -> Vec<Question> {
        let mut open: Vec<_> = self.questions.values().map(|open| open.question.clone()).collect();
        open.sort_by_key(|question| question.asked);
        open
    }

    pub fn question(&self, id: &str) -> Option<&OpenQuestion> {
        self.questions.get(id)
    }

    pub fn questions_where(&self, is_meant: impl Fn(&Question) -> bool) -> impl Iterator<Item = &Question> {
        self.questions.values().map(|open| &open.question).filter(move |question| is_meant(question))
    }

    pub fn has_room_for(&self, new: &Question) -> Result<()> {
        let fits = |is_alike: &dyn Fn(&Question) -> bool, most| {
            limits::at_most("open questions", self.questions_where(is_alike).count() + 1, most)
        };
        if new.conversation.is_main() {
            return fits(&|open| open.mount == new.mount && open.conversation.is_main(), QUESTIONS_OF_A_MOUNT);
        }
        fits(&|open| open.conversation == new.conversation, QUESTIONS_OF_A_GUEST)?;
        fits(&|open| !open.conversation.is_main(), QUESTIONS_OF_ALL_GUESTS)
    }

    /// Whether a call of that conversation waits for the operator.
    pub fn holds_up(&self, conversation: &ConversationId) -> bool {
        let mut waiting = self.questions.values().filter(|open| matches!(open.way, AnswerGoes::ToCall(_)));
        waiting.any(|open| open.question.conversation == *conversation)
            || self.approvals.iter().any(|open| open.approval.conversation == *conversation)
    }

    pub fn add_question(&mut self, question: Question, way: AnswerGoes, now: Now) {
        let until = Some(now.instant_at(question.expires));
        self.questions.insert(question.id.clone(), OpenQuestion { question, way, until });
    }

    pub fn remove_question(&mut self, id: &str) -> Option<OpenQuestion> {
        self.questions.remove(id)
    }

    /// For a question whose expiry could not be stored.
    pub fn expire_again(&mut self, id: &str, at: Instant) {
        self.questions.get_mut(id).into_iter().for_each(|open| open.until = Some(at));
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.approvals.iter().map(|open| open.until).chain(self.questions.values().filter_map(|open| open.until)).min()
    }

    /// Returns the questions whose time is over, each once, for the caller to close. In a shutdown no call waits on.
    pub fn expire(&mut self, now: Instant, is_closing: bool) -> Vec<String> {
        self.approvals.retain(|open| open.until > now && !is_closing);
        let mut over = Vec::new();
        for (id, open) in &mut self.questions {
            let is_cut_short = is_closing && matches!(open.way, AnswerGoes::ToCall(_));
            over.extend(open.until.take_if(|until| *until <= now || is_cut_short).map(|_| id.clone()));
        }
        over
    }
}
