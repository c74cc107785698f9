//! What `bot.toml` holds.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use chrono_tz::Tz;
use insula_core::usage::{Caps, is_currency};
use insula_core::{Batching, MountSpec, PERSONA, Settings};
use serde::{Deserialize, Serialize};

use super::conversations::ConversationSettings;
use super::mount::MountSettings;
use super::mount_limits::MountLimits;
use super::parsing::Checked;
use super::zone;
use crate::defaults::TERMINAL;

pub(crate) fn new_bot(provider: &str, persona: &str) -> String {
    let [provider, persona] = [provider, persona].map(toml::Value::from);
    format!(
        "# Edits to this file apply as you save them. The provider `offline` is a few rules, not a language model.\n\
         # Without a `timezone`, such as \"Europe/Berlin\", the bot follows the system's.\n\
         provider = {provider}\n\n[persona]\nplugin = {persona}\n\n\
         [worlds.{TERMINAL}]\nplugin = \"{TERMINAL}\"\n"
    )
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct BotSettings {
    pub provider: String,
    pub fallback_provider: Option<String>,
    #[serde(default, deserialize_with = "zone::named")]
    pub timezone: Option<Tz>,
    /// A chat World that is newly mounted puts everybody into `main`, unless the request says otherwise.
    #[serde(default)]
    pub one_mind: bool,
    #[serde(default)]
    persona: MountSettings,
    /// By plugin, the settings of Personas that were swapped out.
    #[serde(default)]
    pub personas: BTreeMap<String, MountSettings>,
    #[serde(default = "only_terminal")]
    pub worlds: BTreeMap<String, MountSettings>,
    #[serde(default)]
    pub batching: Batching,
    #[serde(default)]
    pub budget: Caps,
    #[serde(default)]
    pub context: ContextSettings,
    #[serde(default)]
    pub conversations: ConversationSettings,
    #[serde(default)]
    pub retention: Retention,
}

fn only_terminal() -> BTreeMap<String, MountSettings> {
    [(TERMINAL.into(), MountSettings::default())].into()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ContextSettings {
    pub keep_past_thinking: bool,
}

impl Default for ContextSettings {
    fn default() -> Self {
        Self { keep_past_thinking: Settings::default().keep_past_thinking }
    }
}

/// `[retention]` in `bot.toml`. What has no number of days is kept for ever, except Memory's history.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    pub events_days: Option<NonZeroU16>,
    pub attachments_days: Option<NonZeroU16>,
    /// The transcript, the tool log and the requests.
    pub transcript_days: Option<NonZeroU16>,
    /// Earlier versions of Memory's files. None means 90.
    pub memory_days: Option<NonZeroU16>,
    /// Guests who have been idle for longer are forgotten whole.
    pub conversations_days: Option<NonZeroU16>,
}

impl BotSettings {
    pub fn zone(&self) -> Tz {
        self.timezone.unwrap_or_else(zone::of_system)
    }

    /// `[persona]`, with what it leaves out taken from that Persona's table in `[personas]`.
    pub fn persona_in_full(&self) -> MountSettings {
        let mut persona = self.persona.clone();
        let Some(kept) = self.personas.get(persona.plugin_of(PERSONA)).cloned() else { return persona };
        MountLimits::of(&kept).fill_in(&mut persona);
        if persona.tool_prefix.is_empty() {
            persona.tool_prefix = kept.tool_prefix;
        }
        persona.revoked.retain(|grant| !kept.revoked.contains(grant));
        persona.revoked.extend(kept.revoked);
        persona.tools = kept.tools.into_iter().chain(persona.tools).collect();
        persona.config = kept.config.into_iter().chain(persona.config).collect();
        persona
    }

    /// Makes `persona_in_full` give this.
    pub fn set_persona_in_full(&mut self, persona: MountSettings) {
        self.personas.remove(persona.plugin_of(PERSONA));
        self.persona = persona;
    }

    /// A World's table, or the Persona's.
    pub fn mount(&self, id: &str) -> Option<MountSettings> {
        if id == PERSONA { Some(self.persona_in_full()) } else { self.worlds.get(id).cloned() }
    }

    pub fn for_core(&self) -> Settings {
        let caps = Caps { currency: self.budget.currency.trim().to_uppercase(), ..self.budget.clone() };
        Settings {
            zone: self.zone(),
            batching: self.batching,
            keep_past_thinking: self.context.keep_past_thinking,
            caps,
            guests: self.conversations.for_core(),
        }
    }
}

impl Checked for BotSettings {
    fn check(&self) -> Result<(), (Vec<&str>, String)> {
        if [self.budget.daily_cost, self.budget.monthly_cost].iter().flatten().any(|cap| cap.is_sign_negative()) {
            return Err((vec!["budget"], "a cap on cost cannot be below 0".into()));
        }
        if !is_currency(self.budget.currency.trim()) {
            return Err((vec!["budget", "currency"], "a cap on cost needs a currency, such as \"USD\"".into()));
        }
        self.conversations.check().map_err(|(key, why)| (vec!["conversations", key], why))?;
        self.persona.check_as_persona().map_err(|(key, why)| (vec![PERSONA, key], why))?;
        for (section, mounts) in [("worlds", &self.worlds), ("personas", &self.personas)] {
            for (id, mount) in mounts {
                MountSpec::check_id(id).map_err(|why| (vec![section, id.as_str()], why.message))?;
                let checked = if section == "worlds" { mount.check() } else { mount.check_as_persona() };
                checked.map_err(|(key, why)| (vec![section, id.as_str(), key], why))?;
            }
        }
        Ok(())
    }
}
