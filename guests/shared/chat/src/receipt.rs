//! Tells the model no more than the platform confirmed.

use insula_sdk::text::shorten;
use insula_sdk::{Error, ToolResult, quote};

use crate::Part;
use crate::message::token;

const REASON_CHARS: usize = 300;

/// Why a part has no confirmation.
#[derive(Debug)]
pub enum Unsent {
    /// It certainly did not arrive.
    Refused(String),
    /// It may have arrived, as when the connection broke before the answer.
    Unknown(String),
}

impl From<Error> for Unsent {
    /// For an error of the call that was to carry the message.
    fn from(error: Error) -> Self {
        match error {
            Error::Denied(why) | Error::Invalid(why) | Error::NotFound(why) => Self::Refused(why),
            _ => Self::Unknown(error.message().into()),
        }
    }
}

/// What has come of the parts of one call.
pub(crate) struct Receipt {
    pub platform: &'static str,
    pub total: usize,
    /// For each, the message's id if the platform gives one.
    pub confirmed: Vec<Option<String>>,
}

impl Receipt {
    pub fn confirmation(&self) -> String {
        let count = match self.confirmed.len() {
            1 => "1 message".into(),
            count => format!("{count} messages"),
        };
        let ids: Vec<_> = self.confirmed.iter().flatten().map(|id| token(id)).collect();
        let ids = if ids.is_empty() { String::new() } else { format!(" (id {})", ids.join(", ")) };
        format!("{} accepted {count}{ids}.", self.platform)
    }

    pub fn shortfall(&self, part: &Part, unsent: Unsent) -> ToolResult {
        let mut sentences = Vec::from_iter((!self.confirmed.is_empty()).then(|| self.confirmation()));
        let (place, total) = (self.confirmed.len() + 1, self.total);
        let which = match total {
            1 => "The message".into(),
            _ => format!("Part {place} of {total}, which begins {},", quote(&shorten(&part.words.text, 40))),
        };
        let (fate, why) = match &unsent {
            Unsent::Refused(why) => ("was not sent", why),
            Unsent::Unknown(why) => ("was not confirmed, and may or may not have arrived", why),
        };
        sentences.push(format!("{which} {fate}: {}.", quote(&shorten(why, REASON_CHARS))));
        sentences.extend((place < total).then(|| "The rest was not sent.".into()));
        ToolResult { failed: true, ..sentences.join(" ").into() }
    }
}
