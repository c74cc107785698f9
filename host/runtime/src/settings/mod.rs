//! What `insula.toml` and `bot.toml` hold.

mod document;
mod mount_limits;
mod zone;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::{NonZeroU16, NonZeroU32};
use std::path::PathBuf;
use std::time::Duration;

use chrono_tz::Tz;
use insula_core::usage::{Caps, is_currency};
use insula_core::{Allowance, Batching, MountSpec, PERSONA, Settings, ToolPolicy, Trigger, is_tool_name, limits};
use insula_providers::ProviderConfig;
use insula_sandbox::Limits;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::logs::LogSettings;
use crate::providers::check_provider_name;
use crate::upkeep::Retention;

pub(crate) use document::{
    Checked, closest, edit, locate, read, remove_entry, set_changes, set_entry, set_table, set_text,
};
pub use mount_limits::{LimitChanges, MountLimits, present};

pub(crate) const NEW_HOST: &str = r#"# Edits to this file apply as you save them, except for `listen` and `hooks_listen`.
listen = "127.0.0.1:7788"

# `insula provider add` writes a table like this one.
#
# [providers.local]
# kind = "openai-chat"
# base_url = "http://127.0.0.1:8080/v1"
# model = "some-model"
"#;

pub(crate) fn new_bot(provider: &str, persona: &str) -> String {
    let [provider, persona] = [provider, persona].map(toml::Value::from);
    format!(
        "# Edits to this file apply as you save them. The provider `offline` is a few rules, not a language model.\n\
         # Without a `timezone`, such as \"Europe/Berlin\", the bot follows the system's.\n\
         provider = {provider}\n\n[persona]\nplugin = {persona}\n\n\
         [worlds.terminal]\nplugin = \"terminal\"\n"
    )
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HostSettings {
    pub listen: SocketAddr,
    /// A listener that serves only `/hooks`, so that they can be public while the console is not.
    pub hooks_listen: Option<SocketAddr>,
    /// Names that the console may be reached under, beside `localhost` and any address.
    pub allowed_hosts: Vec<String>,
    pub(crate) logs: LogSettings,
    pub(crate) providers: BTreeMap<String, ProviderConfig>,
}

impl Default for HostSettings {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 7788).into(),
            hooks_listen: None,
            allowed_hosts: Vec::new(),
            logs: LogSettings::default(),
            providers: BTreeMap::new(),
        }
    }
}

impl Checked for HostSettings {
    fn check(&self) -> Result<(), (Vec<&str>, String)> {
        let is_host = |name: &&String| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-:[]".contains(c))
        };
        if let Some(name) = self.allowed_hosts.iter().find(|name| !is_host(name)) {
            return Err((vec!["allowed_hosts"], format!("{name:?} is not a host name, such as \"bots.example.org\"")));
        }
        self.providers.iter().try_for_each(|(name, config)| {
            let named = check_provider_name(name).map_err(|why| why.message);
            named.and_then(|()| config.check()).map_err(|why| (vec!["providers", name], why))
        })
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct BotSettings {
    pub provider: String,
    pub fallback_provider: Option<String>,
    #[serde(default, deserialize_with = "zone::named")]
    pub timezone: Option<Tz>,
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
    pub retention: Retention,
}

fn only_terminal() -> BTreeMap<String, MountSettings> {
    [("terminal".into(), MountSettings::default())].into()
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
        self.persona.check().map_err(|(key, why)| (vec![PERSONA, key], why))?;
        for (section, mounts) in [("worlds", &self.worlds), ("personas", &self.personas)] {
            for (id, mount) in mounts {
                MountSpec::check_id(id).map_err(|why| (vec![section, id.as_str()], why.message))?;
                mount.check().map_err(|(key, why)| (vec![section, id.as_str(), key], why))?;
            }
        }
        Ok(())
    }
}

/// `[persona]`, or one of `[worlds]`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct MountSettings {
    /// By default a World's own id, or `companion`.
    pub plugin: Option<String>,
    /// The file in the plugins directory that the approval was given to.
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub approved: Vec<String>,
    /// Grants that it asks for and runs without.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub revoked: Vec<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub tool_prefix: String,
    pub memory_mib: Option<NonZeroU16>,
    pub cpu_seconds: Option<NonZeroU16>,
    pub hook_seconds: Option<NonZeroU16>,
    pub tool_seconds: Option<NonZeroU16>,
    pub most_urgent_trigger: Option<Trigger>,
    pub events_per_minute: Option<u32>,
    pub wakes_per_minute: Option<u32>,
    pub state_mib: Option<u16>,
    pub folder_mib: Option<u32>,
    pub connections: Option<u16>,
    pub silence_seconds: Option<NonZeroU16>,
    pub program_memory_mib: Option<NonZeroU32>,
    pub program_processes: Option<NonZeroU16>,
    pub program_seconds: Option<NonZeroU32>,
    pub program_reads: Option<Vec<PathBuf>>,
    pub program_writes: Option<Vec<PathBuf>>,
    /// By a tool's own name, or `*` for the rest.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tools: BTreeMap<String, ToolPolicy>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub config: Map<String, Value>,
}

fn seconds(setting: Option<NonZeroU16>, default: Duration) -> Duration {
    setting.map_or(default, |seconds| Duration::from_secs(seconds.get().into()))
}

impl MountSettings {
    /// Gives the key that is wrong, and why.
    pub fn check(&self) -> Result<(), (&'static str, String)> {
        let policies = self.tools.keys().filter(|tool| *tool != "*").map(|tool| ("tools", tool));
        let prefix = Some(("tool_prefix", &self.tool_prefix)).filter(|(_, prefix)| !prefix.is_empty());
        match policies.chain(prefix).find(|(_, name)| !is_tool_name(name)) {
            Some((key, name)) => Err((key, format!("{name:?} must be 1 to 64 letters, digits, `_` and `-`"))),
            None => Ok(()),
        }
    }

    pub fn limits(&self) -> Limits {
        let usual = Limits::default();
        let memory_bytes = self.memory_mib.map_or(usual.memory_bytes, |mib| usize::from(mib.get()) << 20);
        Limits {
            memory_bytes,
            cpu: seconds(self.cpu_seconds, usual.cpu),
            connections: self.connections.map_or(usual.connections, usize::from),
            silence: seconds(self.silence_seconds, usual.silence),
            folder_bytes: self.folder_mib.map_or(usual.folder_bytes, |mib| u64::from(mib) << 20),
            program_memory_bytes: self
                .program_memory_mib
                .map_or(usual.program_memory_bytes, |mib| u64::from(mib.get()) << 20),
            program_processes: self.program_processes.map_or(usual.program_processes, |most| most.get().into()),
            program_time: self
                .program_seconds
                .map_or(usual.program_time, |most| Duration::from_secs(most.get().into())),
            program_reads: self.program_reads.clone().unwrap_or_default(),
            program_writes: self.program_writes.clone().unwrap_or_default(),
        }
    }

    pub fn applied_to(&self, spec: MountSpec) -> MountSpec {
        let (hook_deadline, tool_deadline) =
            (seconds(self.hook_seconds, limits::HOOK), seconds(self.tool_seconds, limits::TOOL));
        let usual = spec.allowance;
        let allowance = Allowance {
            most_urgent: self.most_urgent_trigger.unwrap_or(usual.most_urgent),
            events_per_minute: self.events_per_minute.unwrap_or(usual.events_per_minute),
            wakes_per_minute: self.wakes_per_minute.unwrap_or(usual.wakes_per_minute),
            state_bytes: self.state_mib.map_or(usual.state_bytes, |mib| usize::from(mib) << 20),
        };
        MountSpec {
            tool_prefix: self.tool_prefix.clone(),
            hook_deadline,
            tool_deadline,
            allowance,
            policies: self.tools.clone(),
            ..spec
        }
    }

    pub fn plugin_of<'a>(&'a self, id: &'a str) -> &'a str {
        self.plugin.as_deref().unwrap_or(if id == PERSONA { "companion" } else { id })
    }

    /// Whether a running mount can go from these settings to the others without being mounted again.
    pub fn can_change_live_to(&self, other: &Self, id: &str) -> bool {
        let fixed = |settings: &Self| {
            let (approved, revoked, tools, config) = Default::default();
            Self { plugin: Some(settings.plugin_of(id).into()), approved, revoked, tools, config, ..settings.clone() }
        };
        fixed(self) == fixed(other)
    }
}
