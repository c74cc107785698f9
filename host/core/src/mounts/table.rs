//! The tool table: whose tool each name is.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Lease, Mount};
use crate::approvals::ToolPolicy;
use crate::error::{Error, Result};
use crate::event::PERSONA;
use crate::limits;
use crate::plugin::{Description, Prompt, ToolChoice};
use crate::record::FRAME_TOOL;
use crate::schema::Aliases;
use crate::tool::{Tool, ToolSchema, is_tool_name};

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

#[derive(Clone, Debug, Default)]
pub(crate) struct ToolTable(Vec<Offered>);

impl ToolTable {
    /// A name that two mounts have come to share stays with the one that declared it first.
    /// Also returns a line on each such clash.
    pub fn of(mounts: &[Arc<Mount>]) -> (Self, Vec<String>) {
        let mut all: Vec<Offered> = mounts
            .iter()
            .flat_map(|mount| mount.offered())
            .filter(|offered| offered.policy != ToolPolicy::Off)
            .collect();
        if all.iter().any(|offered| offered.schema.name == ASK && *offered.owner != *PERSONA) {
            all.retain(|offered| offered.schema.name != ASK || *offered.owner != *PERSONA);
        }
        let mut holders: HashMap<&str, &Offered> = HashMap::new();
        for offered in &all {
            let holder = holders.entry(&offered.schema.name).or_insert(offered);
            *holder = std::cmp::min_by_key(*holder, offered, |offered| offered.declared);
        }
        let mut table = Self::default();
        let mut clashes = Vec::new();
        for offered in &all {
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

pub(super) fn refuse_clash(
    newcomer: &Lease,
    names: impl Iterator<Item = String>,
    mounted: &[Arc<Mount>],
) -> Result<()> {
    let (table, _) = ToolTable::of(mounted);
    let gives_way = |taken: &&Offered| taken.schema.name == ASK && (newcomer.is_persona() || *taken.owner == *PERSONA);
    match names.filter_map(|name| table.find(&name)).find(|taken| !gives_way(taken)) {
        Some(taken) => Err(Error::conflict(format!(
            "the tool name `{}` is taken by `{}`; give this mount a `tool_prefix`",
            taken.schema.name, taken.owner
        ))),
        None => Ok(()),
    }
}

/// Generators leave the type to the parts of a schema that is made of parts.
fn describes_an_object(parameters: &serde_json::Value) -> bool {
    let has_parts = || ["$ref", "allOf", "anyOf", "oneOf"].iter().any(|keyword| parameters.get(keyword).is_some());
    parameters.get("type").map_or_else(has_parts, |kind| kind == "object")
}

fn check_tool(schema: &ToolSchema, prefix: &str, is_repeated: bool) -> Result<()> {
    limits::fits("a tool's name", schema.name.len(), limits::NAME_BYTES)?;
    let name = format!("{prefix}{}", schema.name);
    let fault = if !is_tool_name(&name) {
        "its name must be 1 to 64 letters, digits, `_` and `-`"
    } else if name == FRAME_TOOL {
        "that name is reserved"
    } else if is_repeated {
        "it is declared twice"
    } else if !describes_an_object(&schema.parameters) {
        "its parameters must be a JSON Schema with \"type\": \"object\""
    } else {
        let bytes = schema.description.len() + schema.parameters.to_string().len();
        return limits::fits(&format!("the declaration of the tool `{name}`"), bytes, limits::TOOL_SCHEMA_BYTES);
    };
    Err(Error::invalid(format!("the tool {name:?} cannot be used: {fault}")))
}

fn check_prompt(prompt: &Prompt) -> Result<()> {
    limits::fits("a prompt", prompt.template.len(), limits::PROMPT_BYTES)?;
    let fault = || Error::invalid("a prompt's key must be 1 to 64 letters, digits, `_` and `-`");
    is_tool_name(&prompt.key).then_some(()).ok_or_else(fault)
}

impl Description {
    /// What a provider would refuse, or is beyond the limits.
    pub fn faults(&self, tool_prefix: &str) -> Vec<Error> {
        let variables = self.variables.iter().flatten().map(|(name, value)| name.len() + value.len()).sum();
        let sizes = [
            limits::at_most("tools", self.tools.len(), limits::TOOLS),
            limits::at_most("prompts", self.prompts.len(), limits::TOOLS),
            limits::fits("the text of the prompt's variables", variables, limits::PROMPT_BYTES),
        ];
        let mut names = HashSet::new();
        let tools = self.tools.iter().take(limits::TOOLS);
        let tools = tools.map(|Tool { schema, .. }| check_tool(schema, tool_prefix, !names.insert(&schema.name)));
        let prompts = self.prompts.iter().take(limits::TOOLS).map(check_prompt);
        sizes.into_iter().chain(tools).chain(prompts).filter_map(Result::err).collect()
    }
}

pub(super) fn check(description: &Description, tool_prefix: &str) -> Result<()> {
    description.faults(tool_prefix).into_iter().next().map_or(Ok(()), Err)
}
