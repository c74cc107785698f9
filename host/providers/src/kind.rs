//! The protocols, and the other kinds of provider.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    OpenaiChat,
    OpenaiResponses,
    Anthropic,
    /// A `llama-server` that the host runs itself.
    Llamacpp,
    /// Rules, not a language model.
    #[default]
    Offline,
}

impl Kind {
    pub const ALL: [Kind; 5] =
        [Self::OpenaiChat, Self::OpenaiResponses, Self::Anthropic, Self::Llamacpp, Self::Offline];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::OpenaiChat => "openai-chat",
            Self::OpenaiResponses => "openai-responses",
            Self::Anthropic => "anthropic",
            Self::Llamacpp => "llamacpp",
            Self::Offline => "offline",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|kind| kind.as_str() == name);
        known.ok_or_else(|| format!("`kind` must be one of {}", Self::ALL.map(Self::as_str).join(", ")))
    }
}
