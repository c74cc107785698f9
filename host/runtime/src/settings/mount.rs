//! One mount's table in `bot.toml`.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::PathBuf;
use std::time::Duration;

use insula_core::{Allowance, Error, MountSpec, PERSONA, ToolPolicy, Trigger, is_tool_name, limits};
use insula_sandbox::Limits;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::defaults::PERSONA_PLUGIN;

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
    /// Whether all guests are offered its tools, or none. Without it the World's manifest decides.
    pub guests: Option<bool>,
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

/// Makes in `onto` each change from `before` to `after`. A list changes as a whole.
fn repeat_changes(before: &Map<String, Value>, after: &Map<String, Value>, onto: &mut Map<String, Value>) {
    let empty = Map::new();
    let keys = before.keys().chain(after.keys().filter(|key| !before.contains_key(*key)));
    for key in keys.filter(|key| before.get(*key) != after.get(*key)) {
        // An empty table is not written, so one that is missing counts as empty.
        let [was, is] = [before, after].map(|side| side.get(key).map_or(Some(&empty), Value::as_object));
        if let (Some(was), Some(is), Some(inner)) = (was, is, onto.get_mut(key).and_then(Value::as_object_mut)) {
            repeat_changes(was, is, inner);
            if !inner.is_empty() {
                continue;
            }
        }
        match after.get(key) {
            Some(value) => drop(onto.insert(key.clone(), value.clone())),
            None => onto.retain(|other, _| other != key),
        }
    }
}

impl MountSettings {
    /// These, with what has changed in the mount's table since it was `read`. Another plugin's table does not count.
    pub fn with_edits(&self, id: &str, read: Option<&Self>, now: Option<&Self>) -> Result<Self, Error> {
        let is_own = |table: &&Self| table.plugin_of(id) == self.plugin_of(id);
        let Some(now) = now.filter(is_own).filter(|now| Some(*now) != read) else { return Ok(self.clone()) };
        let read = read.filter(is_own).cloned().unwrap_or_default();
        let keys = |table: &Self| serde_json::to_value(table).and_then(serde_json::from_value::<Map<String, Value>>);
        let merged = keys(self).and_then(|mut merged| {
            repeat_changes(&keys(&read)?, &keys(now)?, &mut merged);
            serde_json::from_value::<Self>(merged.into())
        });
        merged.map_err(|why| Error::failed(why.to_string()))
    }

    /// Gives the key that is wrong, and why.
    pub fn check(&self) -> Result<(), (&'static str, String)> {
        let policies = self.tools.keys().filter(|tool| *tool != "*").map(|tool| ("tools", tool));
        let prefix = Some(("tool_prefix", &self.tool_prefix)).filter(|(_, prefix)| !prefix.is_empty());
        match policies.chain(prefix).find(|(_, name)| !is_tool_name(name)) {
            Some((key, name)) => Err((key, format!("{name:?} must be 1 to 64 letters, digits, `_` and `-`"))),
            None => Ok(()),
        }
    }

    pub fn check_as_persona(&self) -> Result<(), (&'static str, String)> {
        if self.guests.is_some() {
            return Err(("guests", "`guests` is for Worlds; every conversation has the Persona's tools".into()));
        }
        self.check()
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
            guests: self.guests,
            hook_deadline,
            tool_deadline,
            allowance,
            policies: self.tools.clone(),
            ..spec
        }
    }

    pub fn plugin_of<'a>(&'a self, id: &'a str) -> &'a str {
        self.plugin.as_deref().unwrap_or(if id == PERSONA { PERSONA_PLUGIN } else { id })
    }

    /// Whether a running mount can go from these settings to the others without being mounted again.
    pub fn can_change_live_to(&self, other: &Self, id: &str) -> bool {
        let fixed = |settings: &Self| {
            let (approved, revoked, guests, tools, config) = Default::default();
            let plugin = Some(settings.plugin_of(id).into());
            Self { plugin, approved, revoked, guests, tools, config, ..settings.clone() }
        };
        fixed(self) == fixed(other)
    }
}
