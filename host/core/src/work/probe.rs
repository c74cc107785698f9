//! A test of a model with what a real turn sends: a frame, the bot's tools and a picture.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::json;
use tokio::time::Instant;

use super::attempt::Attempt;
use super::tool_blame::blame_tools;
use crate::context::estimate::estimate_request;
use crate::context::frame::delivery_records;
use crate::conversation::job::Purpose;
use crate::ports::Model;
use crate::state::link::Link;
use crate::types::usage::Meters;
use crate::types::{Attachment, Error, Event, Halted, OPERATOR, Record, Request, Result, Role, ToolSchema};

const TOOL: &str = "echo";
const WORD: &str = "hello";
/// A blue square, large enough for vendors that refuse tiny pictures.
const PICTURE: &[u8] = include_bytes!("probe.png");
const PICTURE_TYPE: &str = "image/png";

/// What one metered test call found.
#[derive(Clone, Debug)]
pub struct Probe {
    /// The model made the call that it was asked to make.
    pub calls_tools: bool,
    /// That call held the word that an outside event asked for.
    pub heeds_events: bool,
    /// How many of the bot's own tools the request held.
    pub tools_sent: usize,
    pub picture_sent: bool,
    pub text: String,
    pub elapsed_ms: u64,
    pub usage: Meters,
}

/// Makes one call to a model, on this bot's ledger and under its caps. No tool is run.
pub(crate) async fn probe_model(link: &Arc<Link>, model: Arc<dyn Model>) -> Result<Probe> {
    let own = link.clone();
    // A client that hangs up ends the call, which still gets its row in the ledger.
    let cancelled = link.stay.closing.child_token();
    let _cancel_when_dropped = cancelled.clone().drop_guard();
    let task = link.spawn(async move {
        let mut request = probe_request(&own, &*model);
        let (began, response) = loop {
            let purpose = Purpose { diagnostic: true, ..Purpose::of(OPERATOR, estimate_request(&request)) };
            let began = Instant::now();
            let attempt = Attempt::begin(&own, &model, request.clone(), purpose).await?;
            let response = attempt.run_to_end(&cancelled).await?;
            let Err(failure) = &response.result else { break (began, response) };
            // A real turn would go on without a tool that is refused.
            let is_blamed = blame_tools(&own, &model, &request.tools, failure, &cancelled).await;
            let next = probe_request(&own, &*model);
            if !is_blamed || next.tools == request.tools {
                break (began, response);
            }
            request = next;
        };
        response.result.clone().map_err(|why| Error::unavailable(why.message))?;
        let call = response.draft.closed_call(TOOL);
        Ok(Probe {
            calls_tools: call.is_some(),
            heeds_events: call.is_some_and(|call| call.arguments.to_lowercase().contains(WORD)),
            tools_sent: request.tools.len() - 1,
            picture_sent: !request.blobs.is_empty(),
            text: response.draft.text(),
            elapsed_ms: began.elapsed().as_millis() as u64,
            usage: response.meters,
        })
    });
    task.await.map_err(|_| Halted)?
}

fn probe_request(link: &Link, model: &dyn Model) -> Request {
    let parameters = json!({"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]});
    let echo = ToolSchema { name: TOOL.into(), description: "Repeats a word.".into(), parameters };
    let prefix = link.read(|bot| bot.main.session().context.prefix.clone());
    let (kept, _) = link.read(|bot| bot.commons.models.refusals.choose_tools(model, &prefix.table, 1));
    let own = kept.into_iter().map(|offered| offered.schema.clone());
    let tools = [echo].into_iter().chain(own.filter(|tool| tool.name != TOOL)).collect();
    let mut request = Request { tools, ..Request::default() };

    let message = format!("Please repeat the word \"{WORD}\".");
    let mut event = Event::new(link.run.clone(), link.now().wall, "test", "test", message);
    if model.facts().accepts.iter().any(|mime| mime == PICTURE_TYPE) {
        let (handle, fallback_text) = ("test-picture".to_owned(), "[a blue square]".to_owned());
        request.blobs.insert(handle.clone(), Bytes::from_static(PICTURE));
        event.blobs.push(Attachment { handle, mime: PICTURE_TYPE.into(), name: None, fallback_text });
    }
    let ask =
        Record::message(Role::User, format!("Call the tool `{TOOL}` with the word that the next event asks for."));
    let records = [ask].into_iter().chain(delivery_records(&[event], false, "evf_1".into()));
    Request { records: records.map(Arc::new).collect(), ..request }
}
