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
use crate::config::ProviderConfig;
use crate::detected::Detected;
use crate::discovery::{self, ModelInfo};
use crate::endpoint::Endpoint;
use crate::failure::account;
use crate::figures::{Figures, Known};
use crate::kind::Kind;
use crate::ollama::{self, WindowCheck};
use crate::presets::Switches;
use crate::stream::StartsInThought;
use crate::target::Target;
use crate::thinking::is_given_open_tag;
use crate::wording::Wording;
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
    detected: Arc<Mutex<Detected>>,
    starts_in_thought: StartsInThought,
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
        let key = key.map(|key| bare_key(key.expose_secret()));
        key.iter().for_each(|key| insula_masking::remember(key.expose_secret()));
        config.secret.iter().filter(|_| key.is_none()).for_each(|name| insula_masking::remember_unknown_name(name));
        insula_masking::remember_settings(&config.carriers(), None);
        let server = match config.kind {
            Kind::Offline => None,
            Kind::Llamacpp => Some(Server::Managed(Arc::new(llamacpp::Server::new(config.clone())))),
            _ => Some(Server::Remote(remote_endpoint(&config, key).map(Arc::new))),
        };
        let model = if server.is_some() { config.model_name() } else { offline::MODEL };
        let (switches, starts_in_thought) = (config.switches(), StartsInThought::default());
        starts_in_thought.set(!switches.hosted && config.thinking != Some(false) && is_given_open_tag(model));
        Arc::new(Self {
            switches,
            starts_in_thought,
            maker: Maker { provider: name.to_owned(), model: model.to_owned() },
            listing: Listing::of(&config),
            server,
            detected: Arc::default(),
            config,
        })
    }

    /// One that renders requests as the one did that gave the wording.
    pub fn as_worded(wording: Wording) -> Arc<Self> {
        let provider = Self::new(&wording.name, wording.config, None);
        *provider.detected.lock() = wording.detected;
        provider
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

    /// Asks the server about the model without using tokens, and remembers what it says.
    pub async fn detect(&self) -> Result<Detected, ModelError> {
        let Some(server) = &self.server else {
            return Ok(Detected { tools: Some(true), ..Detected::default() });
        };
        let endpoint = server.endpoint().await?;
        let detected = discovery::detect(&endpoint, &self.maker.model, self.switches.hosted).await?;
        // Ollama forgets a model's window when it unloads it.
        let mut known = self.detected.lock();
        if detected != Detected::default() {
            *known = Detected { window: detected.window.or(known.window), ..detected };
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
        let detected = *self.detected.lock();
        Known { config: &self.config, switches: &self.switches, listing: &self.listing, detected }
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
        let own = self.known().own_output_limit().map(|limit| limit.tokens);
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
        let check = self.detected.lock().ollama.is_some().then(|| WindowCheck {
            detected: self.detected.clone(),
            model: self.maker.model.clone(),
            configured_window: self.config.context_window,
            request_tokens: estimate_request(request),
        });
        let opened = open(server.clone(), self.render(request), check, self.starts_in_thought.clone());
        let events = stream::once(opened).try_flatten();
        let as_billed = move |event: StreamEvent| match event {
            StreamEvent::Usage(meters) if is_listed => StreamEvent::Usage(usage::uncached_unless_told(meters)),
            // Another server's `cost` may be in any unit.
            StreamEvent::Done(finish) if !reports_charge => StreamEvent::Done(Finish { charged: None, ..finish }),
            other => other,
        };
        events.map_ok(as_billed).boxed()
    }

    fn wording(&self) -> Option<serde_json::Value> {
        serde_json::to_value(Wording::of(&self.maker.provider, &self.config, *self.detected.lock())).ok()
    }

    fn most_tools(&self) -> Option<usize> {
        self.switches.most_tools.filter(|_| self.config.kind == Kind::OpenaiChat)
    }

    fn window_advice(&self) -> Option<String> {
        let known = self.known();
        Some(ollama::advice(known.detected.window?, known.ollama_window_to_set()?))
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provider").field("kind", &self.config.kind).field("maker", &self.maker).finish_non_exhaustive()
    }
}

async fn open(
    server: Server,
    body: Result<Vec<u8>, ModelError>,
    check: Option<WindowCheck>,
    starts_in_thought: StartsInThought,
) -> Result<ModelStream, ModelError> {
    let endpoint = server.endpoint().await?;
    if let Some(check) = check {
        check.run(&endpoint).await?;
    }
    let attempt = Attempt::start(endpoint, body?, starts_in_thought).await?;
    let events = stream::unfold(attempt, |mut attempt| async move {
        let event = attempt.next_event().await?;
        Some((event, attempt))
    });
    Ok(events.boxed())
}

/// No key is in quotes, though it may be pasted in them.
fn bare_key(pasted: &str) -> SecretString {
    insula_masking::unwrap_pasted(pasted).trim_matches(['"', '\'', '`']).into()
}

fn remote_endpoint(config: &ProviderConfig, key: Option<SecretString>) -> Result<Endpoint, ModelError> {
    let key = key.filter(|key| !key.expose_secret().trim().is_empty());
    if let (Some(name), None) = (&config.secret, &key) {
        return Err(account(format!("the key is missing; give the provider one, or set the secret `{name}`")));
    }
    let is_odd = |character: &char| !character.is_ascii() || character.is_ascii_control();
    if let Some(odd) = key.as_ref().and_then(|key| key.expose_secret().chars().find(is_odd)) {
        let place = config.secret.as_ref().map_or(String::new(), |name| format!(" in the secret `{name}`"));
        let odd = if odd.is_control() {
            "a line break or a control character".into()
        } else {
            format!("U+{:04X}", u32::from(odd))
        };
        return Err(account(format!("the key{place} holds {odd}, which no key has; copy it again from its source")));
    }
    Endpoint::new(config, config.address().map_err(account)?, key)
}
