//! The time from one request's bytes to the next one's, when the model and the tool answer at once.

use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, stream};
use insula_core::{Finish, Model, ModelFacts, ModelStream, Models, Request, StreamEvent};
use insula_providers::Provider;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use crate::bot;
use crate::samples::median_micros;

const PATIENCE: Duration = Duration::from_secs(60);
const SAMPLES: usize = 101;
const SENTENCE: &str = "We talked about the \"weekend\", and whether the rain would hold off until the game is over.\n";

/// A request that is ready to be sent.
struct Rendered {
    at: Instant,
    body: Vec<u8>,
    records: usize,
}

/// Renders each request as Chat Completions. It then says something and rolls the dice, and after that ends the turn.
struct InstantModel {
    provider: Arc<Provider>,
    rendered: mpsc::UnboundedSender<Rendered>,
}

impl Model for InstantModel {
    fn facts(&self) -> ModelFacts {
        self.provider.facts()
    }

    fn respond(&self, request: &Request) -> ModelStream {
        let (body, records) = (self.provider.render(request), request.records.len());
        let mut events = vec![StreamEvent::Done(Finish::default())];
        if !request.records.last().is_some_and(|last| last.text().starts_with("Rolled")) {
            let call = [
                StreamEvent::Text(SENTENCE.repeat(3)),
                StreamEvent::CallBegan { slot: 0, id: format!("call_{records}"), name: "roll".into() },
                StreamEvent::CallArguments { slot: 0, text: r#"{"count":2,"sides":6}"#.into() },
                StreamEvent::CallClosed { slot: 0, opaque: None },
            ];
            events.splice(..0, call);
        }
        let rendered = self.rendered.clone();
        let sent = async move {
            let body = body.unwrap_or_default();
            let _measured_enough = rendered.send(Rendered { at: Instant::now(), body, records });
            stream::iter(events).map(Ok)
        };
        stream::once(sent).flatten().boxed()
    }
}

fn serialising(request: &Value) -> Duration {
    let began = Instant::now();
    black_box(serde_json::to_vec(black_box(request)).ok());
    began.elapsed()
}

pub async fn measure(scratch: &Path, plugins: &Path, tokens: u64) -> Result<Value> {
    let (runtime, bot) = bot::start(scratch, plugins, &["terminal", "dice"]).await?;
    let config = toml::from_str("kind = 'openai-chat'\nbase_url = 'http://127.0.0.1:1/v1'\nmodel = 'instant'")?;
    let (rendered, mut requests) = mpsc::unbounded_channel();
    let model = InstantModel { provider: Provider::new("instant", config, None), rendered };
    bot.core().set_models(Models { primary: Ok(Arc::new(model)), fallback: None }).await;

    // The context grows by real turns, and the last of them are the samples.
    let (mut rounds, mut serialisings) = (Vec::new(), Vec::new());
    let last = loop {
        let cursor = bot.chat(None, SENTENCE.repeat(4), Vec::new()).await?;
        // Asking for the status only afterwards keeps that work out of the round.
        let both = timeout(PATIENCE, async { requests.recv().await.zip(requests.recv().await) }).await;
        let (first, second) = both.ok().flatten().context("a round is missing")?;
        let status = loop {
            let status = bot.core().status().await?;
            if status.last_turn.as_ref().is_some_and(|turn| turn.cursors.contains(&cursor)) {
                break status;
            }
            sleep(Duration::from_millis(5)).await;
        };
        ensure!(second.records == first.records + 3, "the second request must add a text, a call and its result");
        if status.context.estimated_tokens >= tokens {
            rounds.push(second.at - first.at);
            let request = serde_json::from_slice(&second.body)?;
            serialisings.push(serialising(&request).min(serialising(&request)));
        }
        if rounds.len() == SAMPLES {
            break second;
        }
    };
    runtime.stop_bots().await;
    Ok(json!({
        "tokens": tokens,
        "records": last.records,
        "requestBytes": last.body.len(),
        "serialiseMicros": median_micros(serialisings),
        "roundMicros": median_micros(rounds),
    }))
}
