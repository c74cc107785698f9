//! The terms that a plugin is mounted on, and what Core keeps of the mount while it lasts.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::tenancy::Tenancy;
use super::{Allowance, allowance, incidents};
use crate::approvals::ToolPolicy;
use crate::clock::Clock;
use crate::error::{Error, Result};
use crate::event::{CORE, PERSONA};
use crate::limits;
use crate::plugin::Description;

/// The grants that Core itself enforces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Grants {
    pub operator: bool,
    pub history: bool,
    pub observe: bool,
    pub prompt: bool,
    pub cognition: bool,
}

impl Grants {
    /// Being the Persona brings three of them along.
    pub fn of_persona(self) -> Self {
        Self { operator: true, history: true, observe: true, prompt: self.prompt, cognition: false }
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

type Render = (Vec<(String, String)>, String);

/// What a mount's handle on the host stands on. It holds no reference to the plugin.
pub(crate) struct Lease {
    pub id: Arc<str>,
    pub serial: u64,
    pub owner: String,
    /// As it was mounted. Its grants and policies can change since.
    pub spec: MountSpec,
    pub ended: CancellationToken,
    /// By key, the variables that each prompt was last filled in with, and the result.
    pub renders: Mutex<HashMap<String, Render>>,
    pub(super) description: Mutex<Arc<Description>>,
    /// By tool name, as in `Offered`.
    pub(super) declared: Mutex<HashMap<String, u64>>,
    pub(super) grants: Mutex<Grants>,
    pub(super) policies: Mutex<BTreeMap<String, ToolPolicy>>,
    pub(super) clock: Arc<dyn Clock>,
    pub(super) incidents: Mutex<incidents::Incidents>,
    pub(super) event_bucket: Mutex<allowance::Bucket>,
    pub(super) wake_bucket: Mutex<allowance::Bucket>,
    pub(super) state_sizes: tokio::sync::Mutex<allowance::StateSizes>,
    /// Set before the plugin starts.
    pub(super) tenancy: OnceLock<Tenancy>,
    pub(super) thinking: AtomicU32,
    pub(super) hidden_push_logged: Mutex<Option<Instant>>,
}

impl Lease {
    pub fn is_persona(&self) -> bool {
        *self.id == *PERSONA
    }

    pub fn tenancy(&self) -> &Tenancy {
        self.tenancy.get_or_init(Tenancy::default)
    }

    /// The terms with the grants and policies that it has now.
    pub(super) fn present_spec(&self) -> MountSpec {
        MountSpec { grants: self.grants(), policies: self.policies.lock().clone(), ..self.spec.clone() }
    }

    pub fn grants(&self) -> Grants {
        *self.grants.lock()
    }

    pub fn policy(&self, tool: &str) -> ToolPolicy {
        let policies = self.policies.lock();
        // A restricted tool that has gone may be back under another name.
        let description = self.description();
        let has_gone = |name: &String| !description.tools.iter().any(|tool| tool.schema.name == *name);
        let renamed = || {
            policies
                .iter()
                .any(|(name, policy)| *policy != ToolPolicy::Allow && has_gone(name))
                .then_some(ToolPolicy::Ask)
        };
        policies.get(tool).or(policies.get("*")).copied().or_else(renamed).unwrap_or_default()
    }

    pub fn description(&self) -> Arc<Description> {
        self.description.lock().clone()
    }
}
