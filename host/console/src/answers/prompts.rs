//! Prompts, and the prefix that is made from them.

use serde::Serialize;
use utoipa::ToSchema;

use super::mirror::each;

/// A placeholder that a prompt may use.
#[derive(Serialize, ToSchema)]
pub struct PromptVariable {
    name: String,
    description: String,
}

impl From<insula_core::PromptVariable> for PromptVariable {
    fn from(variable: insula_core::PromptVariable) -> Self {
        Self { name: variable.name, description: variable.description }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Prompt {
    key: String,
    title: String,
    description: String,
    template: String,
    variables: Vec<PromptVariable>,
}

impl From<insula_core::Prompt> for Prompt {
    fn from(prompt: insula_core::Prompt) -> Self {
        Self {
            key: prompt.key,
            title: prompt.title,
            description: prompt.description,
            template: prompt.template,
            variables: each(prompt.variables),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct PromptView {
    mount: String,
    #[serde(flatten)]
    prompt: Prompt,
    /// The operator's version, which replaces `template`.
    overridden: Option<String>,
    /// The placeholders in that version which the plugin does not have. They reach the model as typed.
    unknown: Vec<String>,
    /// Where that is, or would go.
    file: String,
    /// Of `overridden`, or `none`. A save that gives it is refused if the prompt has changed since.
    revision: String,
}

impl From<insula_runtime::PromptView> for PromptView {
    fn from(view: insula_runtime::PromptView) -> Self {
        Self {
            mount: view.mount,
            prompt: view.prompt.into(),
            overridden: view.overridden,
            unknown: view.unknown,
            file: view.file,
            revision: view.revision,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Segment {
    title: String,
    text: String,
    prompt: Option<String>,
}

impl From<insula_core::Segment> for Segment {
    fn from(segment: insula_core::Segment) -> Self {
        Self { title: segment.title, text: segment.text, prompt: segment.prompt }
    }
}
