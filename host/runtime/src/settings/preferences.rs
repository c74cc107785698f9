//! The parts of `bot.toml` that are neither providers nor mounts, for the operator to read and change.

use insula_core::usage::Caps;
use insula_core::{Batching, Error, Result};
use serde::Serialize;
use toml_edit::DocumentMut;

use super::bot::{BotSettings, ContextSettings, Retention};
use super::conversations::ConversationSettings;
use super::editing::{set_changes, set_text};
use crate::files;

#[derive(Clone, Serialize)]
pub struct Preferences {
    /// None follows the system's.
    pub timezone: Option<String>,
    pub batching: Batching,
    pub budget: Caps,
    pub keep_past_thinking: bool,
    pub conversations: ConversationSettings,
    pub retention: Retention,
}

impl Preferences {
    pub(crate) fn of(settings: BotSettings) -> Self {
        let BotSettings { timezone, batching, budget, context, conversations, retention, .. } = settings;
        let timezone = timezone.map(|zone| zone.name().into());
        Self { timezone, batching, budget, keep_past_thinking: context.keep_past_thinking, conversations, retention }
    }

    pub fn revision(&self) -> String {
        files::revision_of(self)
    }

    /// Writes only the keys in which `new` differs from these.
    pub(crate) fn write_changes(&self, new: &Self, document: &mut DocumentMut) -> Result<()> {
        if new.batching != self.batching {
            check_waits(&new.batching)?;
        }
        new.conversations.check().map_err(|(_, why)| Error::invalid(why))?;
        if new.timezone != self.timezone {
            set_text(document, "timezone", new.timezone.as_deref());
        }
        set_changes(document, "batching", &self.batching, &new.batching)?;
        set_changes(document, "budget", &self.budget, &new.budget)?;
        set_changes(document, "context", &self.context(), &new.context())?;
        set_changes(document, "conversations", &self.conversations, &new.conversations)?;
        set_changes(document, "retention", &self.retention, &new.retention)
    }

    fn context(&self) -> ContextSettings {
        ContextSettings { keep_past_thinking: self.keep_past_thinking }
    }
}

pub(crate) fn check_waits(Batching { min_age_ms, max_age_ms, .. }: &Batching) -> Result<()> {
    if min_age_ms > max_age_ms {
        let [shortest, longest] = [min_age_ms, max_age_ms].map(|ms| *ms as f64 / 1000.0);
        return Err(Error::invalid(format!("the shortest wait ({shortest} s) is above the longest ({longest} s)")));
    }
    Ok(())
}
