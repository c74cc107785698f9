//! Turns HTTP requests into events. The host has checked the bearer token or signature before one gets here.

mod github;
mod messages;
mod page;
#[cfg(test)]
mod tests;

use insula_sdk::events::{self, Receipt};
use insula_sdk::{Language, PageContent, Pair, Plugin, Prompt, Request, Response, Result, mount};
use serde_json::{Value, json};

use crate::messages::{Message, Routing};
use crate::page::Traffic;

const PROMPT: &str = "\
Events labelled `[{{id}}]` are messages that other programs sent you over HTTP. You cannot answer them there. \
{{about}}";

const CHALLENGE_BYTES: usize = 4096;

#[derive(Default)]
struct Webhook {
    traffic: Traffic,
}

fn header<'r>(request: &'r Request, name: &str) -> Option<&'r str> {
    let found = request.headers.iter().find(|header| header.name == name);
    found.map(|header| header.value.trim()).filter(|value| !value.is_empty())
}

async fn store(request: &Request) -> Result<Vec<Receipt>> {
    let text = messages::text_of(&request.body)?;
    let is_shared = insula_sdk::settings::<Value>()?["conversations"] == "shared";
    let routing = if is_shared { Routing::Shared } else { Routing::Separate };
    // No signature covers a header, so one must not take a body out of its conversation.
    let mut all = match header(request, "x-github-event").filter(|_| !messages::names_a_conversation(text, routing)) {
        Some(kind) => vec![github::read(kind, text)?.into()],
        None => messages::read(text, routing)?,
    };
    if let Some(digest) = header(request, "insula-signed-body") {
        // Whoever captures a signed request can send it again with any headers, so its keys come from the body alone.
        let as_messages = messages::read(text, routing).unwrap_or_default();
        for (index, Message { event, .. }) in all.iter_mut().enumerate() {
            let own_id = as_messages.get(index).and_then(|message| message.event.dedupe_key.clone());
            event.dedupe_key = Some(own_id.unwrap_or_else(|| format!("signed:{digest}:{index}")));
        }
    } else if let Some(delivery) = header(request, "x-github-delivery").or_else(|| header(request, "idempotency-key")) {
        for (index, Message { event, .. }) in all.iter_mut().enumerate() {
            event.dedupe_key.get_or_insert_with(|| format!("delivery:{delivery}:{index}"));
        }
    }
    events::push(all.into_iter().map(Message::into_event).collect(), Vec::new()).await
}

/// Slack takes an address only if it repeats a challenge.
fn slack_challenge(request: &Request) -> Option<Value> {
    header(request, "x-slack-request-timestamp").filter(|_| request.body.len() < CHALLENGE_BYTES)?;
    let body: Value = serde_json::from_slice(&request.body).ok()?;
    (body["type"] == "url_verification").then(|| json!({ "challenge": body["challenge"] }))
}

impl Plugin for Webhook {
    fn prompts(&self) -> Vec<Prompt> {
        let with_variables = |prompt: Prompt| {
            prompt.variable("id", "The id that this World is mounted under.").variable("about", "The setting `about`.")
        };
        [Prompt::world(PROMPT), Prompt::guest(PROMPT)].map(with_variables).into()
    }

    async fn variables(&self) -> Option<Vec<Pair>> {
        let settings: Value = insula_sdk::settings().unwrap_or_default();
        Some(vec![Pair::new("id", mount::id()), Pair::new("about", settings["about"].as_str().unwrap_or_default())])
    }

    async fn settings_changed(&self) -> Result<()> {
        mount::description_changed();
        mount::page_changed();
        Ok(())
    }

    async fn page(&self, language: String) -> Result<PageContent> {
        Ok(self.traffic.page(Language::of(&language)))
    }

    async fn inbound(&self, request: Request) -> Result<Response> {
        if request.method != "POST" {
            return Ok(Response { status: 405, headers: vec![Pair::new("allow", "POST")], body: Vec::new() });
        }
        if let Some(challenge) = slack_challenge(&request) {
            return Response::json(200, &challenge);
        }
        let receipts = self.traffic.note(store(&request).await)?;
        let cursors: Vec<_> = receipts.iter().map(|receipt| receipt.cursor).collect();
        match cursors[..] {
            [cursor] => Response::json(202, &json!({ "cursor": cursor })),
            _ => Response::json(202, &json!({ "cursor": cursors.last(), "cursors": cursors })),
        }
    }
}

insula_sdk::export_world!(Webhook, include_str!("../plugin.toml"));
