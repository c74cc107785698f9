//! The parts of `bot.toml` that are neither providers nor mounts, for the operator to read and change.

use insula_core::usage::Caps;
use insula_core::{Batching, Error, Result};
use serde::Serialize;

use crate::bot::Bot;
use crate::files;
use crate::settings::{self, BotSettings, ContextSettings};
use crate::upkeep::Retention;

#[derive(Clone, Serialize)]
pub struct Preferences {
    /// None follows the system's.
    pub timezone: Option<String>,
    pub batching: Batching,
    pub budget: Caps,
    pub keep_past_thinking: bool,
    pub retention: Retention,
}

impl Preferences {
    fn of(settings: BotSettings) -> Self {
        let BotSettings { timezone, batching, budget, context, retention, .. } = settings;
        let timezone = timezone.map(|zone| zone.name().into());
        Self { timezone, batching, budget, keep_past_thinking: context.keep_past_thinking, retention }
    }

    pub fn revision(&self) -> String {
        files::revision_of(self)
    }

    fn context(&self) -> ContextSettings {
        ContextSettings { keep_past_thinking: self.keep_past_thinking }
    }
}

fn check_waits(Batching { min_age_ms, max_age_ms, .. }: &Batching) -> Result<()> {
    if min_age_ms > max_age_ms {
        let [shortest, longest] = [min_age_ms, max_age_ms].map(|ms| *ms as f64 / 1000.0);
        return Err(Error::invalid(format!("the shortest wait ({shortest} s) is above the longest ({longest} s)")));
    }
    Ok(())
}

impl Bot {
    /// A file with such waits still applies, as it always has, and the longest wait holds.
    pub(crate) fn note_unfit_waits(&self) {
        let located = |why: Error| settings::locate(&self.settings_file(), &["batching"], why.context("in [batching]"));
        self.note("batching", check_waits(&self.settings().batching).map_err(located));
    }

    pub fn preferences(&self) -> Preferences {
        Preferences::of(self.settings())
    }

    /// Writes only the keys that `change` changes.
    pub async fn change_preferences(
        &self,
        revision: Option<&str>,
        change: impl FnOnce(&mut Preferences) -> Result<()>,
    ) -> Result<()> {
        let retention = self.preferences().retention;
        self.save(|document, saved| {
            let old = Preferences::of(saved);
            files::refuse_other_revision("one of the bot's settings", &old.revision(), revision)?;
            let mut new = old.clone();
            change(&mut new)?;
            if new.batching != old.batching {
                check_waits(&new.batching)?;
            }
            if new.timezone != old.timezone {
                settings::set_text(document, "timezone", new.timezone.as_deref());
            }
            settings::set_changes(document, "batching", &old.batching, &new.batching)?;
            settings::set_changes(document, "budget", &old.budget, &new.budget)?;
            settings::set_changes(document, "context", &old.context(), &new.context())?;
            settings::set_changes(document, "retention", &old.retention, &new.retention)
        })?;
        self.follow_retention(&retention).await;
        Ok(())
    }

    /// Sets the bot's provider, or its fallback. Only the fallback can be none.
    pub fn use_provider(&self, provider: Option<&str>, as_fallback: bool) -> Result<()> {
        provider.map(|name| self.shared.providers.get(name)).transpose()?;
        self.save(|document, _| {
            settings::set_text(document, if as_fallback { "fallback_provider" } else { "provider" }, provider);
            Ok(())
        })
    }
}
