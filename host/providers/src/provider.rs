//! One configured provider, as Core sees it.

use std::fmt;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use futures::{StreamExt, TryStreamExt, stream};
use insula_core::{Finish, Maker, Model, ModelError, ModelFacts, ModelStream, Request, StreamEvent, estimate_request};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};

use crate::attempt::Attempt;
use crate::catalogue::Listing;
use crate::config::{Kind, ProviderConfig};
use crate::discovery::{self, Detected, ModelInfo};
use crate::endpoint::Endpoint;
use crate::failure::account;
use crate::figures::{Figures, Known};
use crate::presets::Switches;
use crate::target::Target;
use crate::{anthropic, chat, llamacpp, offline, responses, usage};

/// Messages requires a limit on output, and thinking counts towards it.
const ANTHROPIC_OUTPUT: u64 = 32_768;
/// The same, for a model whose own limit is not known.
const CAUTIOUS_OUTPUT: u64 = 16_384;
/// However full the window seems, a response may be this long.
const LEAST_OUTPUT: u64 = 4096;

pub struct Provider {
    config: ProviderConfig,
    switches: Switches,
    maker: Maker,
    listing: Listing,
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
        key.iter().for_each(|key| insula_masking::remember(key.expose_secret()));
        config.secret.iter().filter(|_| key.is_none()).for_each(|name| insula_masking::remember_unknown_name(name));
        insula_masking::remember_settings(&config.carriers(), None);
        let server = match config.kind {
            Kind::Offline => None,
            Kind::Llamacpp => Some(Server::Managed(Arc::new(llamacpp::Server::new(config.clone())))),
            _ => Some(Server::Remote(remote_endpoint(&config, key).map(Arc::new))),
        };
        let model = if server.is_some() { config.model_name() } else { offline::MODEL };
        Arc::new(Self {
            switches: Switches::of(&config),
            maker: Maker { provider: name.to_owned(), model: model.to_owned() },
            listing: Listing::of(&config),
            server,
            detected_window: Mutex::new(None),
            config,
        })
    }

    pub fn config(&self) -> &ProviderConfig {
        &self.config
    }

    pub fn figures(&self) -> Figures {
        self.figures_at(Utc::now())
    }

    pub fn figures_at(&self, now: DateTime<Utc>) -> Figures {
        self.known().figures(now)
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
        let max_output = self.max_tokens().or_else(|| self.output_limit(request));
        let target = Target { config: &self.config, switches: &self.switches, maker: &self.maker, max_output };
        match self.config.kind {
            Kind::OpenaiResponses => responses::render(request, &target),
            Kind::Anthropic => anthropic::render(request, &target),
            Kind::OpenaiChat | Kind::Llamacpp | Kind::Offline => chat::render(request, &target),
        }
    }

    fn known(&self) -> Known<'_> {
        let detected_window = *self.detected_window.lock();
        Known { config: &self.config, switches: &self.switches, listing: &self.listing, detected_window }
    }

    fn window(&self) -> Option<u64> {
        self.known().window().map(|window| window.tokens)
    }

    /// The operator's limit. It always leaves room for input, however small the window turns out to be.
    fn max_tokens(&self) -> Option<u64> {
        let window = self.window().unwrap_or(u64::MAX);
        self.config.max_tokens.map(|limit| if limit < window { limit } else { window.div_ceil(2) })
    }

    /// The limit that a cap or the protocol asks for, lowered to one that the server will not refuse.
    fn output_limit(&self, request: &Request) -> Option<u64> {
        let own = self.listing.max_output;
        let required = if own.is_some() { ANTHROPIC_OUTPUT } else { CAUTIOUS_OUTPUT };
        let required = (self.config.kind == Kind::Anthropic).then_some(required);
        let wanted = request.max_output.into_iter().chain(required).min()?;
        // Only half of what is left, since the size of the input is an estimate.
        let room = self.window().map(|window| {
            let left = window.saturating_sub(estimate_request(request));
            (left / 2).max(LEAST_OUTPUT.min(window.div_ceil(4)))
        });
        [wanted].into_iter().chain(own).chain(room).min()
    }
}

impl Model for Provider {
    fn facts(&self) -> ModelFacts {
        let known = self.known();
        let accepts = if known.images().taken { self.switches.image_types } else { &[] };
        ModelFacts {
            maker: self.maker.clone(),
            accepts: accepts.iter().map(|mime| (*mime).to_owned()).collect(),
            window: self.window(),
            max_output: self.max_tokens(),
            prices: known.prices(Utc::now()).collect(),
            billed: known.is_billed(),
            reports_charge: known.reports_charge(),
        }
    }

    fn respond(&self, request: &Request) -> ModelStream {
        let Some(server) = &self.server else {
            return stream::iter(offline::respond(request)).map(Ok::<StreamEvent, ModelError>).boxed();
        };
        let (is_listed, reports_charge) = (self.listing.price_at(Utc::now()).is_some(), self.known().reports_charge());
        let events = stream::once(open(server.clone(), self.render(request))).try_flatten();
        let as_billed = move |event: StreamEvent| match event {
            StreamEvent::Usage(meters) if is_listed => StreamEvent::Usage(usage::uncached_unless_told(meters)),
            // Another server's `cost` may be in any unit.
            StreamEvent::Done(finish) if !reports_charge => StreamEvent::Done(Finish { charged: None, ..finish }),
            other => other,
        };
        events.map_ok(as_billed).boxed()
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
