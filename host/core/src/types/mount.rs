//! The terms that a plugin is mounted on, and what the operator is told of a mount.

use std::collections::BTreeMap;
use std::time::Duration;

use super::approval::ToolPolicy;
use super::description::Prompt;
use super::error::{Error, Result};
use super::event::{CORE, PERSONA, Trigger};
use super::hooks::OutsideCheck;
use super::limits;
use super::time::Millis;
use super::tool::Tool;

/// The grants that Core itself enforces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Grants {
    pub operator: bool,
    pub history: bool,
    pub observe: bool,
    pub prompt: bool,
    pub cognition: bool,
    /// It keeps each guest to their own room, so the conversations that it routes are offered its tools.
    pub keeps_rooms: bool,
}

impl Grants {
    /// Being the Persona brings three of them along.
    pub fn of_persona(self) -> Self {
        Self { operator: true, history: true, observe: true, prompt: self.prompt, ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct MountSpec {
    pub id: String,
    /// State and timers belong to the pair of id and plugin, so another plugin under the same id starts afresh.
    pub plugin: String,
    pub tool_prefix: String,
    /// It is the operator's chat. Where the model's text is the reply, the model is not told of it or its tools.
    pub is_chat: bool,
    pub grants: Grants,
    /// Whether all guests are offered its tools, or none. Without the operator's word, `keeps_rooms` decides.
    pub guests: Option<bool>,
    pub hook_deadline: Duration,
    pub tool_deadline: Duration,
    pub allowance: Allowance,
    /// By a tool's own name, or `*` for the rest.
    pub policies: BTreeMap<String, ToolPolicy>,
}

impl MountSpec {
    pub fn world(id: &str, plugin: &str) -> Self {
        Self {
            id: id.into(),
            plugin: plugin.into(),
            tool_prefix: String::new(),
            is_chat: false,
            grants: Grants::default(),
            guests: None,
            hook_deadline: limits::HOOK,
            tool_deadline: limits::TOOL,
            allowance: Allowance::default(),
            policies: BTreeMap::new(),
        }
    }

    pub fn persona(plugin: &str) -> Self {
        Self { grants: Grants::default().of_persona(), ..Self::world(PERSONA, plugin) }
    }

    /// Ids stand in labels before the model, in URLs and in file names.
    pub fn check_id(id: &str) -> Result<()> {
        let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_' || c == '-';
        if !id.starts_with(|c: char| c.is_ascii_lowercase()) || id.len() > limits::ID_CHARS || !id.chars().all(allowed)
        {
            let rule = "up to 32 lower-case letters, digits, `_` and `-`, starting with a letter";
            return Err(Error::invalid(format!("{id:?} cannot be an id: use {rule}")));
        }
        if [PERSONA, CORE, "operator", "system"].contains(&id) {
            return Err(Error::invalid(format!("{id:?} is reserved and cannot be an id")));
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allowance {
    /// A more urgent trigger counts as this one.
    pub most_urgent: Trigger,
    pub events_per_minute: u32,
    /// Past this, triggers that would wake the bot at once are debounced instead.
    pub wakes_per_minute: u32,
    pub state_bytes: usize,
}

impl Default for Allowance {
    fn default() -> Self {
        Self {
            most_urgent: Trigger::Interrupt,
            events_per_minute: 200_000,
            wakes_per_minute: 600,
            state_bytes: 64 << 20,
        }
    }
}

#[derive(Clone, Debug)]
pub struct WorldStatus {
    pub visible: bool,
    pub drifted: bool,
    /// Under the names that the model knows them by.
    pub tools: Vec<(Tool, ToolPolicy)>,
    /// Newest first.
    pub incidents: Vec<Incident>,
    pub prompts: Vec<Prompt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IncidentKind {
    Denial,
    Change,
}

/// Repeats of one message are counted, so that a flood pushes nothing else out.
#[derive(Clone, Debug, PartialEq)]
pub struct Incident {
    pub kind: IncidentKind,
    pub message: String,
    pub count: u64,
    /// The last time.
    pub ts: Millis,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StopReport {
    pub id: String,
    pub failure: Option<String>,
    pub checks: Vec<OutsideCheck>,
}

impl StopReport {
    pub(crate) fn failed(id: &str, why: Error) -> Self {
        Self { id: id.into(), failure: Some(why.message), checks: Vec::new() }
    }
}
