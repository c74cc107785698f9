//! What waits for the operator.

use insula_core::Millis;
use serde::Serialize;
use utoipa::ToSchema;

use super::mirror::mirror;

mirror! {
    #[serde(rename_all = "lowercase")]
    pub enum ApprovalKind for insula_core::ApprovalKind {
        Tool,
        /// A program that would run with more than its mount is granted.
        Process,
    }
}

#[derive(Serialize, ToSchema)]
pub struct Approval {
    id: String,
    mount: String,
    conversation: String,
    kind: ApprovalKind,
    /// The tool or the program.
    name: String,
    /// Exactly what would run, as JSON.
    arguments: String,
    /// When silence becomes a no.
    expires: Millis,
}

impl From<insula_core::Approval> for Approval {
    fn from(approval: insula_core::Approval) -> Self {
        Self {
            id: approval.id,
            mount: approval.mount,
            conversation: approval.conversation.into(),
            kind: approval.kind.into(),
            name: approval.name,
            arguments: approval.arguments,
            expires: approval.expires,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Question {
    id: String,
    mount: String,
    /// The one that gets the answer.
    conversation: String,
    text: String,
    /// Suggestions. Any text is an answer.
    options: Vec<String>,
    asked: Millis,
    /// When it counts as unanswered.
    expires: Millis,
    /// A call is waiting for the answer. Otherwise the bot gets it as an event.
    waiting: bool,
}

impl From<insula_core::Question> for Question {
    fn from(question: insula_core::Question) -> Self {
        Self {
            id: question.id,
            mount: question.mount,
            conversation: question.conversation.into(),
            text: question.text,
            options: question.options,
            asked: question.asked,
            expires: question.expires,
            waiting: question.waiting,
        }
    }
}
