//! A line of the log, and the query that finds it.

use insula_core::{ConversationId, Millis};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::settings::{LogArea, LogLevel};

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct LogLine {
    /// Rises with each line, across restarts.
    pub id: u64,
    pub ts: Millis,
    pub level: LogLevel,
    pub area: LogArea,
    pub run: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bot: Option<String>,
    /// A guest's. The lines of `main` have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mount: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub round: Option<u64>,
    /// The model's id for the tool call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    pub message: String,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct LogQuery {
    /// This level and those above it.
    pub level: Option<LogLevel>,
    pub area: Option<LogArea>,
    pub run: Option<String>,
    pub bot: Option<String>,
    /// `main` gives all the lines that are no guest's.
    pub conversation: Option<String>,
    #[serde(skip)]
    #[param(ignore)]
    pub without_guests: bool,
    pub mount: Option<String>,
    pub round: Option<u64>,
    pub call: Option<String>,
    /// Part of the message, in any letter case.
    pub text: Option<String>,
    /// Only ids below this.
    pub before: Option<u64>,
    /// Only ids above this, and then the oldest in place of the newest.
    pub after: Option<u64>,
    /// 100 by default, and 1000 at most.
    pub limit: Option<usize>,
}

impl LogQuery {
    pub(super) fn matches(&self, line: &LogLine) -> bool {
        fn same<T: PartialEq>(wanted: Option<&T>, found: Option<&T>) -> bool {
            wanted.is_none() || wanted == found
        }
        let main = ConversationId::MAIN;
        let conversation = line.conversation.as_deref().unwrap_or(main.as_str());
        Some(line.level) >= self.level
            && self.before.is_none_or(|before| line.id < before)
            && same(self.area.as_ref(), Some(&line.area))
            && same(self.run.as_ref(), Some(&line.run))
            && same(self.bot.as_ref(), line.bot.as_ref())
            && self.conversation.as_ref().is_none_or(|wanted| wanted == conversation)
            && !(self.without_guests && line.conversation.is_some())
            && same(self.mount.as_ref(), line.mount.as_ref())
            && same(self.round.as_ref(), line.round.as_ref())
            && same(self.call.as_ref(), line.call.as_ref())
            && self.text.as_ref().is_none_or(|text| line.message.to_lowercase().contains(&text.to_lowercase()))
    }
}
