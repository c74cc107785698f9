//! Which tools go to a model: as many as its provider takes, and none that it has refused.
//!
//! What a provider refuses is learnt from its answers, and forgotten when the operator changes the providers.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{Attempt, Purpose};
use crate::bot::Core;
use crate::context::{estimate_request, fingerprint};
use crate::event::CORE;
use crate::markers;
use crate::model::{Failure, Model, ModelError, Request};
use crate::mounts::{Offered, ToolTable};
use crate::record::{Record, Role};
use crate::tool::ToolSchema;

/// The lowest limit of any vendor known. Above it, a refusal that gives no reason may be about the number.
const FEW_TOOLS: usize = 128;
const NAMES_SHOWN: usize = 10;
const REASON_CHARS: usize = 300;

/// By the name of the provider.
pub(crate) type ToolRefusals = HashMap<String, Refused>;

#[derive(Clone, Default)]
pub(crate) struct Refused {
    /// With the provider's reason. A tool whose declaration changes gets another chance.
    tools: Vec<(ToolSchema, String)>,
    most: Option<usize>,
    /// The fingerprint of tools that were tried by themselves, and were not the cause of a refusal.
    cleared: Option<String>,
}

enum Cause {
    Tool(usize),
    MoreThan(usize),
}

impl Core {
    pub(crate) fn tools_for(&self, model: &dyn Model, table: &ToolTable) -> Arc<[ToolSchema]> {
        self.choose_tools(model, table, 0).0.into_iter().map(|offered| offered.schema.clone()).collect()
    }

    /// The tools to send, and for the operator lines on those that are left out. `spare` places stay free.
    pub(crate) fn choose_tools<'t>(
        &self,
        model: &dyn Model,
        table: &'t ToolTable,
        spare: usize,
    ) -> (Vec<&'t Offered>, Vec<String>) {
        let provider = model.facts().maker.provider;
        let refused = self.tool_refusals.lock().get(&provider).cloned().unwrap_or_default();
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

    /// Whether these tools made the request fail. If so, the next is made without those to blame.
    pub(crate) async fn blame_tools(
        self: &Arc<Self>,
        model: &Arc<dyn Model>,
        sent: &[ToolSchema],
        failure: &ModelError,
        cancel: &CancellationToken,
    ) -> bool {
        if sent.is_empty() || !is_refusal(failure) {
            return false;
        }
        let (provider, said) = (model.facts().maker.provider, failure.message.to_ascii_lowercase());
        let mut cause = tool_named(&said, sent).map(Cause::Tool).or_else(|| limit_named(&said, sent.len()));
        let hints = ["schema", "grammar", "function_declarations", "function declaration", "invalid argument"];
        let is_suspect = hints.iter().any(|hint| said.contains(hint))
            || (sent.len() > FEW_TOOLS && failure.failure == Failure::Refused);
        let all = Some(fingerprint(&sent));
        let is_cleared = self.tool_refusals.lock().get(&provider).is_some_and(|refused| refused.cleared == all);
        if cause.is_none() && is_suspect && !is_cleared {
            let search = Search { core: self, model, cancel };
            let Some(found) = search.among(sent).await else { return false };
            self.tool_refusals.lock().entry(provider.clone()).or_default().cleared = all.filter(|_| found.is_none());
            cause = found;
        }
        let mut refusals = self.tool_refusals.lock();
        let refused = refusals.entry(provider).or_default();
        match cause {
            Some(Cause::Tool(index)) => {
                let tool = &sent[index];
                refused.tools.retain(|(known, _)| known.name != tool.name);
                refused.tools.push((tool.clone(), failure.message.chars().take(REASON_CHARS).collect()));
            }
            Some(Cause::MoreThan(most)) => refused.most = Some(most),
            None => return false,
        }
        tracing::warn!("the request is made again with fewer tools, since {failure}");
        true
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

/// llama.cpp answers 500 to a schema that it cannot make a grammar of.
fn is_refusal(failure: &ModelError) -> bool {
    match failure.failure {
        Failure::Refused => true,
        Failure::Overflow | Failure::Transient => matches!(failure.status, Some(400 | 422 | 500)),
        _ => false,
    }
}

fn leading_number(text: &str) -> Option<usize> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// OpenAI gives the name. Others give a path, in which Gemini has all functions under its first tool.
fn tool_named(said: &str, sent: &[ToolSchema]) -> Option<usize> {
    let by_name = || {
        let (_, rest) = said.split_once("schema for function '")?;
        let (name, _) = rest.split_once('\'')?;
        sent.iter().position(|tool| tool.name.eq_ignore_ascii_case(name))
    };
    let by_path = |start: &str| {
        let path = said.split_once(start)?.1.split_whitespace().next()?;
        let is_declaration = ["schema", "parameters", "description", "name"].iter().any(|part| path.contains(part));
        leading_number(path).filter(|index| is_declaration && *index < sent.len())
    };
    by_name().or_else(|| ["function_declarations[", "tools[", "tools."].into_iter().find_map(by_path))
}

fn limit_named(said: &str, sent: usize) -> Option<Cause> {
    let subjects = ["'tools': array too long", "function declarations", "tools limit", "too many tools"];
    subjects.iter().find(|subject| said.contains(**subject))?;
    let after = |words: &str| leading_number(said.split_once(words)?.1);
    let most = ["maximum length ", "at most ", "maximum is "].into_iter().find_map(after)?;
    (1..sent).contains(&most).then_some(Cause::MoreThan(most))
}

/// For a provider that does not say which tool it means: short requests with fewer and fewer of them.
struct Search<'a> {
    core: &'a Arc<Core>,
    model: &'a Arc<dyn Model>,
    cancel: &'a CancellationToken,
}

impl Search<'_> {
    /// None if a request failed for another reason, so that nothing is known.
    async fn among(&self, tools: &[ToolSchema]) -> Option<Option<Cause>> {
        if !self.refuses(tools).await? || self.refuses(&[]).await? {
            return Some(None);
        }
        let (mut taken, mut refused) = (0, tools.len());
        while refused - taken > 1 {
            let middle = taken.midpoint(refused);
            if self.refuses(&tools[..middle]).await? { refused = middle } else { taken = middle }
        }
        let by_itself = taken == 0 || self.refuses(&tools[taken..refused]).await?;
        Some(Some(if by_itself { Cause::Tool(taken) } else { Cause::MoreThan(taken) }))
    }

    async fn refuses(&self, tools: &[ToolSchema]) -> Option<bool> {
        let records = vec![Arc::new(Record::message(Role::User, markers::TRYING_TOOLS))];
        let request = Request { records, tools: tools.into(), ..Request::default() };
        let purpose = Purpose { diagnostic: true, ..Purpose::of(CORE, estimate_request(&request)) };
        let attempt = Attempt::begin(self.core, self.model, request, purpose).await.ok()?;
        let (closing, stop) = (&self.core.closing, self.cancel.child_token());
        let mut running = std::pin::pin!(attempt.run_to_end(&stop));
        let response = match closing.run_until_cancelled(&mut running).await {
            Some(response) => response,
            None => {
                stop.cancel();
                running.await
            }
        };
        match response.ok()?.result {
            Ok(_) => Some(false),
            Err(failure) => is_refusal(&failure).then_some(true),
        }
    }
}
