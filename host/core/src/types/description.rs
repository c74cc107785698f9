//! What a plugin says that it offers, and what would make that unusable.

use std::collections::HashSet;

use super::error::{Error, Result};
use super::limits;
use super::record::FRAME_TOOL;
use super::template::placeholders;
use super::tool::{Tool, ToolSchema, is_tool_name};

/// The key of the prompt that a World contributes to the prefix.
pub const WORLD_PROMPT: &str = "world";
/// The same for a guest's prefix.
pub const GUEST_PROMPT: &str = "guest";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Description {
    pub tools: Vec<Tool>,
    pub prompts: Vec<Prompt>,
    pub variables: Option<Vec<(String, String)>>,
    pub tap: TapMode,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prompt {
    pub key: String,
    pub title: String,
    pub description: String,
    pub template: String,
    pub variables: Vec<PromptVariable>,
}

impl Prompt {
    /// Whether its plugin means it to have this one.
    pub(crate) fn has_placeholder(&self, name: &str) -> bool {
        self.variables.iter().any(|variable| variable.name == name)
            || placeholders(&self.template).any(|known| known == name)
    }

    /// The placeholders in the operator's version that nothing fills in. Other text in braces is not meant as one.
    pub fn unknown_placeholders<'t>(&self, template: &'t str) -> Vec<&'t str> {
        let declared = self.variables.iter().map(|variable| variable.name.as_str());
        let mut known: Vec<&str> = declared.chain(placeholders(&self.template)).collect();
        let mut unknown = Vec::new();
        for name in placeholders(template) {
            let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
            if is_name && !known.contains(&name) {
                known.push(name);
                unknown.push(name);
            }
        }
        unknown
    }
}

/// A placeholder that a prompt may use.
#[derive(Clone, Debug, PartialEq)]
pub struct PromptVariable {
    pub name: String,
    pub description: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TapMode {
    #[default]
    Off,
    Watching,
    /// The fields say which kinds of output have left the bot once the tap has them.
    Acting {
        text: bool,
        refusal: bool,
        calls: bool,
    },
}

impl Description {
    pub(crate) fn check(&self, tool_prefix: &str) -> Result<()> {
        self.faults(tool_prefix).into_iter().next().map_or(Ok(()), Err)
    }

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
