//! Which tools go to a model: as many as its provider takes, and none that it has refused.
//!
//! What a provider refuses is learnt from its answers, and forgotten when the operator changes the providers.

use std::collections::{BTreeMap, HashMap};

use crate::mounts::table::{Offered, ToolTable};
use crate::ports::Model;
use crate::types::ToolSchema;

const NAMES_SHOWN: usize = 10;
const REASON_CHARS: usize = 300;

/// By the name of the provider.
#[derive(Default)]
pub(crate) struct ToolRefusals(HashMap<String, Refused>);

#[derive(Clone, Default)]
struct Refused {
    /// With the provider's reason. A tool whose declaration changes gets another chance.
    tools: Vec<(ToolSchema, String)>,
    most: Option<usize>,
    /// The fingerprint of tools that were tried by themselves, and were not the cause of a refusal.
    cleared: Option<String>,
}

impl ToolRefusals {
    /// The tools to send, and for the operator lines on those that are left out. `spare` places stay free.
    pub fn choose_tools<'t>(
        &self,
        model: &dyn Model,
        table: &'t ToolTable,
        spare: usize,
    ) -> (Vec<&'t Offered>, Vec<String>) {
        let provider = model.facts().maker.provider;
        let refused = self.0.get(&provider).cloned().unwrap_or_default();
        let (mut kept, mut lines) = (Vec::new(), Vec::new());
        for offered in table.iter() {
            match refused.tools.iter().find(|(schema, _)| *schema == offered.schema) {
                Some((ToolSchema { name, .. }, why)) => lines.push(format!(
                    "the tool `{name}` of `{}` is left out, because `{provider}` refuses it: {why}",
                    offered.owner
                )),
                None => kept.push(offered),
            }
        }
        let most = refused.most.into_iter().chain(model.most_tools()).min().unwrap_or(usize::MAX);
        for (owner, names) in take_excess(&mut kept, most.saturating_sub(spare)) {
            let shown: Vec<_> = names.iter().take(NAMES_SHOWN).map(|name| format!("`{name}`")).collect();
            let more = if names.len() > NAMES_SHOWN { ", …" } else { "" };
            lines.push(format!(
                "`{provider}` takes {most} tools at most, so {} of `{owner}` are left out ({}{more}); turn off tools that the bot does not need",
                names.len(),
                shown.join(", ")
            ));
        }
        (kept, lines)
    }

    pub fn is_cleared(&self, provider: &str, fingerprint: &str) -> bool {
        self.0.get(provider).is_some_and(|refused| refused.cleared.as_deref() == Some(fingerprint))
    }

    pub fn set_cleared(&mut self, provider: String, fingerprint: Option<String>) {
        self.0.entry(provider).or_default().cleared = fingerprint;
    }

    pub fn refuse_tool(&mut self, provider: String, tool: ToolSchema, why: &str) {
        let refused = self.0.entry(provider).or_default();
        refused.tools.retain(|(known, _)| known.name != tool.name);
        refused.tools.push((tool, why.chars().take(REASON_CHARS).collect()));
    }

    pub fn refuse_more_than(&mut self, provider: String, most: usize) {
        self.0.entry(provider).or_default().most = Some(most);
    }
}

/// Always from the mount that has most, so that one large server cannot push out the means to answer.
fn take_excess<'t>(kept: &mut Vec<&'t Offered>, most: usize) -> BTreeMap<&'t str, Vec<&'t str>> {
    let mut left_out: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    while kept.len() > most {
        let mut by_owner: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
        for (index, offered) in kept.iter().enumerate() {
            let (count, last) = by_owner.entry(&offered.owner).or_default();
            (*count, *last) = (*count + 1, index);
        }
        let offered = kept.remove(by_owner.into_values().max().map_or(0, |(_, last)| last));
        left_out.entry(&offered.owner).or_default().insert(0, &offered.schema.name);
    }
    left_out
}
