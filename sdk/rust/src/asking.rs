use std::time::Duration;

use crate::ask::Question;

/// The arguments of a tool that puts a question to the operator.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Asking {
    /// It must make sense by itself. Up to 2,000 characters.
    pub question: String,
    /// Up to 10 answers to choose from, of 200 characters each, the best first. The operator may also write their own.
    #[serde(default)]
    pub options: Option<Vec<String>>,
}

impl Asking {
    /// With no time, the host's usual one applies.
    pub fn open_for(self, time: Option<Duration>) -> Question {
        let timeout_ms = time.map(|time| time.as_millis().try_into().unwrap_or(u64::MAX));
        Question { text: self.question, options: self.options.unwrap_or_default(), timeout_ms }
    }
}
