//! What a plugin's file offers, and what is wrong with it, told without mounting it.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use insula_core::{Description, Result, WORLD_PROMPT, estimate_text, estimate_tool, fill, placeholders};
use insula_sandbox::{Engine, Manifest, PluginFile};

/// What a plugin would put before the model.
pub struct Offer {
    pub description: Description,
    pub prompt: Option<String>,
    /// About what its prompt and tools add to each request.
    pub tokens: u64,
}

impl Offer {
    pub async fn of(file: &PluginFile) -> Result<Self> {
        let description = file.preview().await?;
        let template = description.prompts.iter().find(|prompt| prompt.key == WORLD_PROMPT);
        let prompt =
            template.map(|prompt| fill(&prompt.template, description.variables.as_deref().unwrap_or_default()));
        let tools = description.tools.iter().map(|tool| estimate_tool(&tool.schema));
        Ok(Self { tokens: tools.chain(prompt.as_deref().map(estimate_text)).sum(), description, prompt })
    }
}

pub struct Checked {
    pub manifest: Arc<Manifest>,
    pub offer: Offer,
    /// Each would keep it from being mounted, or its tools from being called.
    pub faults: Vec<String>,
    pub warnings: Vec<String>,
}

fn schema_fault(what: &str, schema: &serde_json::Value) -> Option<String> {
    let why = jsonschema::validator_for(schema).err()?;
    Some(format!("{what} is not a valid JSON Schema, at `{}`: {why}", why.instance_path()))
}

/// Fails if the file cannot even be asked what it offers.
pub async fn check_plugin(cache: &Path, name: &str, bytes: Bytes) -> Result<Checked> {
    let file = PluginFile::loose(&Engine::new(cache)?, name, bytes);
    let manifest = file.manifest.clone().map_err(|why| why.context(name))?;
    let offer = Offer::of(&file).await?;
    let Description { tools, prompts, .. } = &offer.description;

    let mut faults: Vec<String> = offer.description.faults("").into_iter().map(|why| why.message).collect();
    faults.extend(manifest.empty_grants());
    let mut warnings = Vec::new();
    for tool in tools.iter().map(|tool| &tool.schema) {
        faults.extend(schema_fault(&format!("the schema of the tool {:?}", tool.name), &tool.parameters));
        if tool.description.trim().is_empty() {
            warnings.push(format!("the tool {:?} has no description, so the model must guess", tool.name));
        }
    }
    if let Some(schema) = &manifest.settings {
        faults.extend(schema_fault("the schema of its settings", schema));
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let fits = |default| jsonschema::validator_for(property).ok().is_none_or(|check| check.is_valid(default));
            faults.extend(
                property.get("default").filter(|default| !fits(default)).map(|default| {
                    format!("the default {default} of the setting `{name}` does not fit its own schema")
                }),
            );
        }
    }
    for prompt in prompts {
        for name in placeholders(&prompt.template)
            .filter(|name| !prompt.variables.iter().any(|declared| declared.name == *name))
        {
            warnings.push(format!("the prompt {:?} uses {{{{{name}}}}} without declaring it", prompt.key));
        }
    }
    Ok(Checked { manifest, offer, faults, warnings })
}
