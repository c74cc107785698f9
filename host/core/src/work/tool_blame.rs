//! Finds out whether a provider refused a request for its tools, and for which.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::attempt::Attempt;
use crate::context::estimate::estimate_request;
use crate::context::prefix::fingerprint;
use crate::conversation::job::Purpose;
use crate::ports::Model;
use crate::state::link::Link;
use crate::types::{CORE, Failure, ModelError, Record, Request, Role, ToolSchema, markers};

/// The lowest limit of any vendor known. Above it, a refusal that gives no reason may be about the number.
const FEW_TOOLS: usize = 128;

enum Blame {
    Tool(usize),
    MoreThan(usize),
}

/// Whether these tools made the request fail. If so, the next is made without those to blame.
pub(super) async fn blame_tools(
    link: &Arc<Link>,
    model: &Arc<dyn Model>,
    sent: &[ToolSchema],
    failure: &ModelError,
    cancel: &CancellationToken,
) -> bool {
    if sent.is_empty() || !is_refusal(failure) {
        return false;
    }
    let (provider, said) = (model.facts().maker.provider, failure.message.to_ascii_lowercase());
    let mut blame = tool_named(&said, sent).map(Blame::Tool).or_else(|| limit_named(&said, sent.len()));
    let hints = ["schema", "grammar", "function_declarations", "function declaration", "invalid argument"];
    let is_suspect =
        hints.iter().any(|hint| said.contains(hint)) || (sent.len() > FEW_TOOLS && failure.failure == Failure::Refused);
    let all = fingerprint(&sent);
    if blame.is_none() && is_suspect && !link.read(|bot| bot.commons.models.refusals.is_cleared(&provider, &all)) {
        let Some(found) = Search { link, model, cancel }.among(sent).await else { return false };
        let (provider, cleared) = (provider.clone(), found.is_none().then_some(all));
        link.remote.tell_quietly(|bot| bot.commons.models.refusals.set_cleared(provider, cleared));
        blame = found;
    }
    let learnt = match blame {
        Some(Blame::Tool(index)) => {
            let (tool, why) = (sent[index].clone(), failure.message.clone());
            link.remote.ask(move |bot| bot.commons.models.refusals.refuse_tool(provider, tool, &why)).await
        }
        Some(Blame::MoreThan(most)) => {
            link.remote.ask(move |bot| bot.commons.models.refusals.refuse_more_than(provider, most)).await
        }
        None => return false,
    };
    tracing::warn!("the request is made again with fewer tools, since {failure}");
    learnt.is_ok()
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

fn limit_named(said: &str, sent: usize) -> Option<Blame> {
    let subjects = ["'tools': array too long", "function declarations", "tools limit", "too many tools"];
    subjects.iter().find(|subject| said.contains(**subject))?;
    let after = |words: &str| leading_number(said.split_once(words)?.1);
    let most = ["maximum length ", "at most ", "maximum is "].into_iter().find_map(after)?;
    (1..sent).contains(&most).then_some(Blame::MoreThan(most))
}

/// For a provider that does not say which tool it means: short requests with fewer and fewer of them.
struct Search<'a> {
    link: &'a Arc<Link>,
    model: &'a Arc<dyn Model>,
    cancel: &'a CancellationToken,
}

impl Search<'_> {
    /// None if a request failed for another reason, so that nothing is known.
    async fn among(&self, tools: &[ToolSchema]) -> Option<Option<Blame>> {
        if !self.refuses(tools).await? || self.refuses(&[]).await? {
            return Some(None);
        }
        let (mut taken, mut refused) = (0, tools.len());
        while refused - taken > 1 {
            let middle = taken.midpoint(refused);
            if self.refuses(&tools[..middle]).await? { refused = middle } else { taken = middle }
        }
        let by_itself = taken == 0 || self.refuses(&tools[taken..refused]).await?;
        Some(Some(if by_itself { Blame::Tool(taken) } else { Blame::MoreThan(taken) }))
    }

    async fn refuses(&self, tools: &[ToolSchema]) -> Option<bool> {
        let records = vec![Arc::new(Record::message(Role::User, markers::TRYING_TOOLS))];
        let request = Request { records, tools: tools.into(), ..Request::default() };
        let purpose = Purpose { diagnostic: true, ..Purpose::of(CORE, estimate_request(&request)) };
        let attempt = Attempt::begin(self.link, self.model, request, purpose).await.ok()?;
        let (closing, stop) = (&self.link.stay.closing, self.cancel.child_token());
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
