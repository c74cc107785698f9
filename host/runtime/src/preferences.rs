//! The parts of `bot.toml` that are neither providers nor mounts, for the operator to read and change.

use insula_core::usage::Caps;
use insula_core::{Batching, Result};

use crate::bot::Bot;
use crate::runtime::Runtime;
use crate::settings::{self, BotSettings, ContextSettings};
use crate::upkeep::Retention;

/// In a change, a part that is none stays as it is.
#[derive(Default)]
pub struct Preferences {
    pub timezone: Option<String>,
    pub batching: Option<Batching>,
    pub budget: Option<Caps>,
    pub keep_past_thinking: Option<bool>,
    pub retention: Option<Retention>,
}

impl Bot {
    pub fn preferences(&self) -> Preferences {
        let BotSettings { timezone, batching, budget, context, retention, .. } = self.settings();
        Preferences {
            timezone: Some(timezone.name().into()),
            batching: Some(batching),
            budget: Some(budget),
            keep_past_thinking: Some(context.keep_past_thinking),
            retention: Some(retention),
        }
    }
}

impl Runtime {
    pub async fn set_preferences(&self, bot: &str, new: Preferences) -> Result<()> {
        let context = new.keep_past_thinking.map(|keep_past_thinking| ContextSettings { keep_past_thinking });
        self.edit_bot(bot, |document| {
            new.timezone.iter().for_each(|zone| settings::set_text(document, "timezone", Some(zone)));
            let root = document.as_table_mut();
            new.batching.iter().try_for_each(|batching| settings::set_table(root, "batching", batching))?;
            new.budget.iter().try_for_each(|budget| settings::set_table(root, "budget", budget))?;
            context.iter().try_for_each(|context| settings::set_table(root, "context", context))?;
            new.retention.iter().try_for_each(|retention| settings::set_table(root, "retention", retention))
        })
        .await
    }

    /// Sets the bot's provider, or its fallback. Only the fallback can be none.
    pub async fn use_provider(&self, bot: &str, provider: Option<&str>, as_fallback: bool) -> Result<()> {
        provider.map(|name| self.shared.providers.get(name)).transpose()?;
        let key = if as_fallback { "fallback_provider" } else { "provider" };
        self.edit_bot(bot, |document| {
            settings::set_text(document, key, provider);
            Ok(())
        })
        .await
    }

    async fn edit_bot(&self, bot: &str, change: impl FnOnce(&mut toml_edit::DocumentMut) -> Result<()>) -> Result<()> {
        let bot = self.bot(bot)?;
        let changing = bot.changing.lock().await;
        settings::edit::<BotSettings>(&bot.settings_file(), change)?;
        drop(changing);
        self.reload(Some([bot.name.clone()].into())).await;
        Ok(())
    }
}
