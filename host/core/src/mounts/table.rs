//! The tool table: whose tool each name is.

use std::collections::HashMap;
use std::sync::Arc;

use super::terms::Terms;
use crate::schema::portable::{Aliases, portable};
use crate::types::{CORE, PERSONA, Tool, ToolChoice, ToolPolicy, ToolSchema};

/// The one tool of a Persona that gives way to a World's of the same name.
const ASK: &str = "ask";

#[derive(Clone, Debug)]
pub(crate) struct Offered {
    pub owner: Arc<str>,
    /// As the model gets it: with the mount's prefix on its name, and parameters that every vendor takes.
    pub schema: ToolSchema,
    pub aliases: Aliases,
    pub tool: Tool,
    /// Orders the moments at which mounts first declared their tools.
    pub declared: u64,
    pub policy: ToolPolicy,
}

impl Offered {
    /// Its seat gives it its order and its policy.
    pub fn new(owner: &Terms, tool: &Tool) -> Self {
        let name = format!("{}{}", owner.spec.tool_prefix, tool.schema.name);
        let (parameters, aliases) = portable(&tool.schema.parameters);
        let schema = ToolSchema { name, description: tool.schema.description.clone(), parameters };
        Self {
            owner: owner.id.clone(),
            schema,
            aliases,
            tool: tool.clone(),
            declared: 0,
            policy: ToolPolicy::default(),
        }
    }

    /// One that Core itself runs. Its name is taken before any mount's.
    pub fn of_core(tool: Tool) -> Self {
        let (schema, aliases, policy) = (tool.schema.clone(), Aliases::default(), ToolPolicy::Allow);
        Self { owner: CORE.into(), schema, aliases, tool, declared: 0, policy }
    }

    /// Whether it keeps another mount from having a tool of this name.
    pub fn clashes_with(&self, name: &str, other: &Terms) -> bool {
        let gives_way = name == ASK && (other.is_persona() || *self.owner == *PERSONA);
        self.schema.name == name && self.policy != ToolPolicy::Off && !gives_way
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ToolTable(Vec<Offered>);

impl ToolTable {
    /// A name that two mounts have come to share stays with the one that declared it first.
    /// Also returns a line on each such clash.
    pub fn of(mounts: &[Arc<Vec<Offered>>]) -> (Self, Vec<String>) {
        let mut all: Vec<&Offered> = mounts
            .iter()
            .flat_map(|offered| offered.iter())
            .filter(|offered| offered.policy != ToolPolicy::Off)
            .collect();
        if all.iter().any(|offered| offered.schema.name == ASK && *offered.owner != *PERSONA) {
            all.retain(|offered| offered.schema.name != ASK || *offered.owner != *PERSONA);
        }
        let mut holders: HashMap<&str, &Offered> = HashMap::new();
        for offered in all.iter().copied() {
            let holder = holders.entry(&offered.schema.name).or_insert(offered);
            *holder = std::cmp::min_by_key(*holder, offered, |offered| offered.declared);
        }
        let mut table = Self::default();
        let mut clashes = Vec::new();
        for offered in all.iter().copied() {
            match holders.get(offered.schema.name.as_str()).filter(|holder| holder.owner != offered.owner) {
                Some(first) => clashes.push(format!(
                    "the tool `{}` of `{}` is left out, because `{}` has one of that name",
                    offered.schema.name, offered.owner, first.owner
                )),
                None => table.0.push(offered.clone()),
            }
        }
        // The order must not depend on which World happened to start first, or a restart would spoil the cache.
        table.0.sort_by_key(|offered| (*offered.owner != *PERSONA, offered.owner.clone()));
        (table, clashes)
    }

    pub fn choose(&self, choice: &ToolChoice) -> Self {
        let chosen = |offered: &&Offered| match choice {
            ToolChoice::All => true,
            ToolChoice::Own => *offered.owner == *PERSONA,
            ToolChoice::Named(names) => names.contains(&offered.schema.name),
            ToolChoice::Tagged(tags) => offered.tool.tags.iter().any(|tag| tags.contains(tag)),
        };
        Self(self.0.iter().filter(chosen).cloned().collect())
    }

    pub fn find(&self, name: &str) -> Option<&Offered> {
        self.0.iter().find(|offered| offered.schema.name == name)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Offered> {
        self.0.iter()
    }

    pub fn schemas(&self) -> Arc<[ToolSchema]> {
        self.0.iter().map(|offered| offered.schema.clone()).collect()
    }
}
