//! What changes about a mount while it lasts.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::allowance::Consumption;
use super::mount::Mount;
use super::table::Offered;
use super::terms::Terms;
use crate::types::{Description, Grants, MountSpec, Origin, ReplyWay, Result, TapMode, ToolPolicy};

const HIDDEN_LOG_GAP: Duration = Duration::from_secs(10 * 60);

/// The variables that a prompt was filled in with, and the result.
pub(crate) type Render = (Vec<(String, String)>, String);

pub(crate) struct Seat {
    pub mount: Arc<Mount>,
    /// A mount that is starting or stopping holds its id, but is not ready.
    pub is_ready: bool,
    pub grants: Grants,
    /// The operator's word on whether guests get its tools.
    pub guests: Option<bool>,
    /// Where the owner is told of trouble.
    pub owner_chats: Vec<ReplyWay>,
    policies: BTreeMap<String, ToolPolicy>,
    pub consumption: Consumption,
    /// By key, each prompt's last.
    pub renders: HashMap<String, Render>,
    /// Its requests for cognition that are under way.
    pub thinking: u32,
    description: Arc<Description>,
    /// Shared, so that nobody copies schemas while the task waits.
    offered: Arc<Vec<Offered>>,
    hidden_push_logged: Option<Instant>,
}

impl Seat {
    pub fn new(mount: Arc<Mount>) -> Self {
        Self {
            is_ready: false,
            grants: mount.terms.spec.grants,
            guests: mount.terms.spec.guests,
            owner_chats: Vec::new(),
            policies: mount.terms.spec.policies.clone(),
            consumption: Consumption::new(mount.terms.clone()),
            renders: HashMap::new(),
            thinking: 0,
            description: Arc::default(),
            offered: Arc::default(),
            hidden_push_logged: None,
            mount,
        }
    }

    pub fn terms(&self) -> &Terms {
        &self.mount.terms
    }

    /// The terms with the grants and policies that it has now.
    pub fn present_spec(&self) -> MountSpec {
        MountSpec { grants: self.grants, policies: self.policies.clone(), ..self.terms().spec.clone() }
    }

    pub fn description(&self) -> &Arc<Description> {
        &self.description
    }

    /// `order` is higher than that of any description before it.
    pub fn set_description(&mut self, mut description: Description, mut offered: Vec<Offered>, order: u64) {
        if !self.grants.observe && std::mem::take(&mut description.tap) != TapMode::Off {
            self.terms().deny("taking the model's output needs the `observe` grant");
        }
        for new in &mut offered {
            let known = self.offered.iter().find(|known| known.schema.name == new.schema.name);
            new.declared = known.map_or(order, |known| known.declared);
        }
        let old = std::mem::replace(&mut self.description, Arc::new(description));
        self.offer(offered);
        if *old != Description::default() {
            self.terms().incidents.note_changes(&old, &self.description);
        }
    }

    pub fn policy(&self, tool: &str) -> ToolPolicy {
        // A restricted tool that has gone may be back under another name.
        let has_gone = |name: &String| !self.description.tools.iter().any(|tool| tool.schema.name == *name);
        let is_lost = |(name, policy): (&String, &ToolPolicy)| *policy != ToolPolicy::Allow && has_gone(name);
        let renamed = || self.policies.iter().any(is_lost).then_some(ToolPolicy::Ask);
        self.policies.get(tool).or(self.policies.get("*")).copied().or_else(renamed).unwrap_or_default()
    }

    /// Returns whether they differ from those that it had.
    pub fn set_policies(&mut self, policies: BTreeMap<String, ToolPolicy>) -> bool {
        let differ = std::mem::replace(&mut self.policies, policies) != self.policies;
        if differ {
            let offered = std::mem::take(&mut self.offered);
            self.offer(Arc::unwrap_or_clone(offered));
        }
        differ
    }

    fn offer(&mut self, mut offered: Vec<Offered>) {
        offered.iter_mut().for_each(|offered| offered.policy = self.policy(&offered.tool.schema.name));
        self.offered = Arc::new(offered);
    }

    pub fn offered(&self) -> Arc<Vec<Offered>> {
        self.offered.clone()
    }

    pub fn may_push(&self, origin: Origin) -> Result<()> {
        if origin == Origin::Internal && !self.grants.operator {
            return Err(self.terms().deny("pushing an internal event needs the `operator` grant"));
        }
        Ok(())
    }

    pub fn log_hidden_push(&mut self, now: Instant) {
        if self.hidden_push_logged.is_none_or(|at| now - at >= HIDDEN_LOG_GAP) {
            self.hidden_push_logged = Some(now);
            tracing::warn!(mount = &*self.terms().id, "it is hidden and still pushes events, which are only archived");
        }
    }
}
