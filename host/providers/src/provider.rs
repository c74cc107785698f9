//! One configured provider, as Core sees it.

use std::fmt;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use insula_core::{Maker, Model, ModelError, ModelFacts, ModelStream, Price, Request, StreamEvent};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};

use crate::attempt::Attempt;
use crate::config::{Kind, ProviderConfig};
use crate::discovery::{self, Detected, ModelInfo};
use crate::endpoint::Endpoint;
use crate::failure::account;
use crate::presets::Switches;
use crate::target::Target;
use crate::{anthropic, chat, llamacpp, offline, responses};

/// Messages requires a cap, and thinking counts towards it.
const ANTHROPIC_MAX_TOKENS: u64 = 16_384;

pub struct Provider {
    config: ProviderConfig,
    switches: Switches,
    maker: Maker,
    prices: Arc<[Price]>,
    /// None for `offline`.
    server: Option<Server>,
    detected_window: Mutex<Option<u64>>,
}

#[derive(Clone)]
enum Server {
    /// Settings that cannot work fail each attempt, which is where the operator sees the reason.
    Remote(Result<Arc<Endpoint>, ModelError>),
    Managed(Arc<llamacpp::Server>),
}

impl Server {
    async fn endpoint(&self) -> Result<Arc<Endpoint>, ModelError> {
        match self {
            Self::Remote(endpoint) => endpoint.clone(),
            Self::Managed(server) => server.endpoint().await,
        }
    }
}

impl Provider {
    /// Does no I/O.
    pub fn new(name: &str, config: ProviderConfig, key: Option<SecretString>) -> Arc<Self> {
        let server = match config.kind {
            Kind::Offline => None,
            Kind::Llamacpp => Some(Server::Managed(Arc::new(llamacpp::Server::new(config.clone())))),
            _ => Some(Server::Remote(remote_endpoint(&config, key).map(Arc::new))),
        };
        let model = if server.is_some() { config.model_name() } else { offline::MODEL };
        let nothing = Some(0.into());
        let free = server.is_none().then(|| Price {
            currency: "USD".into(),
            input: nothing,
            output: nothing,
            ..Price::default()
        });
        Arc::new(Self {
            switches: Switches::of(&config),
            maker: Maker { provider: name.to_owned(), model: model.to_owned() },
            prices: free.into_iter().chain(config.prices.iter().cloned()).collect(),
            server,
            detected_window: Mutex::new(None),
            config,
        })
    }

    pub fn config(&self) -> &ProviderConfig {
        &self.config
    }

    /// Sorted by id. `llamacpp` and `offline` have only their one model, and are not asked.
    pub async fn models(&self) -> Result<Vec<ModelInfo>, ModelError> {
        let Some(Server::Remote(endpoint)) = &self.server else {
            return Ok(vec![ModelInfo { id: self.maker.model.clone(), window: self.window() }]);
        };
        let endpoint = endpoint.clone()?;
        discovery::models(&endpoint).await
    }

    /// Asks the server about the model without using tokens, and remembers the window for `facts`.
    pub async fn detect(&self) -> Result<Detected, ModelError> {
        let Some(server) = &self.server else {
            return Ok(Detected { window: None, tools: Some(true) });
        };
        let endpoint = server.endpoint().await?;
        let detected = discovery::detect(&endpoint, &self.maker.model, self.switches.hosted).await?;
        if detected.window.is_some() {
            *self.detected_window.lock() = detected.window;
        }
        Ok(detected)
    }

    /// Stops the `llama-server` that this provider started, if any.
    pub async fn stop(&self) {
        if let Some(Server::Managed(server)) = &self.server {
            server.stop().await;
        }
    }

    /// The JSON that an attempt would send.
    pub fn render(&self, request: &Request) -> Result<Vec<u8>, ModelError> {
        let max_output =
            self.max_output().or(request.max_output.map(|cap| cap.min(self.window().unwrap_or(u64::MAX).div_ceil(4))));
        let target = Target { config: &self.config, switches: &self.switches, maker: &self.maker, max_output };
        match self.config.kind {
            Kind::OpenaiResponses => responses::render(request, &target),
            Kind::Anthropic => anthropic::render(request, &target),
            Kind::OpenaiChat | Kind::Llamacpp | Kind::Offline => chat::render(request, &target),
        }
    }

    fn window(&self) -> Option<u64> {
        let detected = *self.detected_window.lock();
        detected.into_iter().chain(self.config.context_window).min()
    }

    /// Always leaves room for input, however small the window turns out to be.
    fn max_output(&self) -> Option<u64> {
        let window = self.window().unwrap_or(u64::MAX);
        match self.config.max_tokens {
            Some(cap) if cap < window => Some(cap),
            Some(_) => Some(window.div_ceil(2)),
            None => (self.config.kind == Kind::Anthropic).then_some(ANTHROPIC_MAX_TOKENS.min(window.div_ceil(4))),
        }
    }
}

impl Model for Provider {
    fn facts(&self) -> ModelFacts {
        let sees = self.server.is_some() && self.config.multimodal.unwrap_or(self.switches.multimodal);
        let accepts = if sees { self.switches.image_types } else { &[] };
        ModelFacts {
            maker: self.maker.clone(),
            accepts: accepts.iter().map(|mime| (*mime).to_owned()).collect(),
            window: self.window(),
            max_output: self.max_output(),
            prices: Arc::clone(&self.prices),
        }
    }

    fn respond(&self, request: &Request) -> ModelStream {
        match &self.server {
            None => stream::iter(offline::respond(request)).map(Ok::<StreamEvent, ModelError>).boxed(),
            Some(server) => stream::once(open(server.clone(), self.render(request))).try_flatten().boxed(),
        }
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provider").field("kind", &self.config.kind).field("maker", &self.maker).finish_non_exhaustive()
    }
}

async fn open(server: Server, body: Result<Vec<u8>, ModelError>) -> Result<ModelStream, ModelError> {
    let endpoint = server.endpoint().await?;
    let attempt = Attempt::start(endpoint, body?).await?;
    let events = stream::unfold(attempt, |mut attempt| async move {
        let event = attempt.next_event().await?;
        Some((event, attempt))
    });
    Ok(events.boxed())
}

fn remote_endpoint(config: &ProviderConfig, key: Option<SecretString>) -> Result<Endpoint, ModelError> {
    let key = key.filter(|key| !key.expose_secret().trim().is_empty());
    if let (Some(name), None) = (&config.secret, &key) {
        return Err(account(format!("the key is missing; run `insula secret set {name}`")));
    }
    Endpoint::new(config, config.address().map_err(account)?, key)
}
