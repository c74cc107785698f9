use std::sync::Arc;

use axum::Router;
use futures::StreamExt;
use insula_core::{Finish, Meters, Model, ModelError, Record, Request, StreamEvent, ToolSchema};
use insula_providers::{Kind, Provider, ProviderConfig, decode};
use serde_json::{Value, json};

pub const PROTOCOLS: [Kind; 3] = [Kind::OpenaiChat, Kind::OpenaiResponses, Kind::Anthropic];
pub const KEY: &str = "sk-made-up-for-tests";

/// A stream of events, put together.
#[derive(Debug, Default)]
pub struct Outcome {
    pub text: String,
    pub reasoning: String,
    pub seals: Vec<Value>,
    pub phases: Vec<String>,
    /// Text went out that proved to be reasoning.
    pub took_back: bool,
    pub calls: Vec<SeenCall>,
    pub meters: Meters,
    pub finish: Option<Finish>,
    pub error: Option<ModelError>,
}

#[derive(Debug, Default)]
pub struct SeenCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
    pub opaque: Option<Value>,
    pub closed: bool,
}

impl Outcome {
    /// Also checks what holds for every stream: one ending, at the end, and nothing for a call that is not open.
    pub fn of(events: Vec<Result<StreamEvent, ModelError>>) -> Self {
        let mut outcome = Self::default();
        let mut calls = std::collections::BTreeMap::<usize, SeenCall>::new();
        for event in events {
            assert!(outcome.finish.is_none() && outcome.error.is_none(), "{event:?} came after the end");
            match event {
                Ok(StreamEvent::Text(text) | StreamEvent::Refusal(text)) => outcome.text.push_str(&text),
                Ok(StreamEvent::Reasoning(text)) => outcome.reasoning.push_str(&text),
                Ok(StreamEvent::ReasoningSealed(seal)) => outcome.seals.push(seal),
                Ok(StreamEvent::TextWasReasoning) => {
                    outcome.reasoning.push_str(&std::mem::take(&mut outcome.text));
                    outcome.took_back = true;
                }
                Ok(StreamEvent::Phase(phase)) => outcome.phases.push(phase),
                Ok(StreamEvent::CallBegan { slot, id, name }) => {
                    assert!(calls.insert(slot, SeenCall { id, name, ..SeenCall::default() }).is_none());
                }
                Ok(StreamEvent::CallArguments { slot, text }) => {
                    calls.get_mut(&slot).filter(|call| !call.closed).unwrap().arguments.push_str(&text);
                }
                Ok(StreamEvent::CallClosed { slot, opaque }) => {
                    let call = calls.get_mut(&slot).filter(|call| !call.closed).unwrap();
                    call.closed = true;
                    call.opaque = opaque;
                }
                Ok(StreamEvent::Usage(meters)) => outcome.meters = meters,
                Ok(StreamEvent::Done(finish)) => outcome.finish = Some(finish),
                Err(error) => outcome.error = Some(error),
            }
        }
        assert!(outcome.finish.is_some() || outcome.error.is_some(), "the stream has no ending");
        outcome.calls = calls.into_values().collect();
        outcome
    }

    pub fn decoded(kind: Kind, body: impl AsRef<[u8]>) -> Self {
        Self::of(decode(kind, [body]))
    }

    /// The name and arguments of the calls that would run.
    pub fn runs(&self) -> Vec<(&str, &str)> {
        let closed = self.calls.iter().filter(|call| call.closed);
        closed.map(|call| (call.name.as_str(), call.arguments.as_str())).collect()
    }

    pub fn incomplete(&self) -> bool {
        self.finish.as_ref().unwrap().incomplete
    }
}

pub async fn ask(provider: &Provider, request: Request) -> Outcome {
    Outcome::of(provider.respond(&request).collect().await)
}

pub fn sse(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect::<Vec<_>>().concat()
}

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/providers/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn request(records: &[Record], tools: &[&str]) -> Request {
    let tool = |name: &&str| ToolSchema {
        name: (*name).to_owned(),
        description: "A tool.".into(),
        parameters: json!({"type": "object"}),
    };
    Request {
        system: "You are a bot.".into(),
        records: records.iter().cloned().map(Arc::new).collect(),
        tools: tools.iter().map(tool).collect(),
        ..Request::default()
    }
}

pub fn config(kind: Kind, base_url: &str) -> ProviderConfig {
    ProviderConfig { kind, base_url: Some(base_url.into()), model: Some("m".into()), ..ProviderConfig::default() }
}

/// Serves on a free loopback port until the test ends, and returns the base URL.
pub async fn serve(router: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move { axum::serve(listener, router).await.unwrap() });
    format!("http://{address}/v1")
}

pub async fn served_by(kind: Kind, router: Router) -> Arc<Provider> {
    Provider::new("p", config(kind, &serve(router).await), Some(KEY.into()))
}
