//! A server's address and key, and all HTTP traffic with it.

use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::Duration;

use insula_core::ModelError;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Certificate, Client, Response, Url, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::time::timeout;

use crate::config::ProviderConfig;
use crate::failure::{self, account, too_large, transient};
use crate::kind::Kind;
use crate::limits;

pub struct Endpoint {
    kind: Kind,
    base: Url,
    headers: HeaderMap,
    key: Option<SecretString>,
}

impl Endpoint {
    pub fn new(config: &ProviderConfig, base: Url, key: Option<SecretString>) -> Result<Self, ModelError> {
        let mut headers = HeaderMap::new();
        if config.kind == Kind::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        for (name, value) in &config.headers {
            let (Ok(name), Ok(value)) = (HeaderName::from_bytes(name.as_bytes()), HeaderValue::from_str(value)) else {
                return Err(account("`headers` holds a name or a value that HTTP does not allow"));
            };
            headers.insert(name, value);
        }
        if let Some(key) = &key {
            let key = key.expose_secret().trim();
            let (name, value) = match config.kind {
                Kind::Anthropic => (HeaderName::from_static("x-api-key"), HeaderValue::from_str(key)),
                _ => (AUTHORIZATION, HeaderValue::from_str(&format!("Bearer {key}"))),
            };
            let mut value = value.map_err(|_| account("the key holds a line break or a control character"))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(Self { kind: config.kind, base, headers, key })
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// A path of the protocol. Anthropic's addresses are commonly given without their `/v1`.
    pub fn api_url(&self, path: &str) -> Url {
        if self.kind == Kind::Anthropic {
            return self.root_url(&format!("v1/{path}"));
        }
        self.url(self.base.path().trim_end_matches('/'), path)
    }

    /// A path of the server's own, beside `/v1`.
    pub fn root_url(&self, path: &str) -> Url {
        let base = self.base.path().trim_end_matches('/');
        self.url(base.strip_suffix("/v1").unwrap_or(base), path)
    }

    fn url(&self, directory: &str, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{directory}/{path}"));
        url
    }

    /// POSTs the body if there is one. Any status but success becomes an error, which is still to be scrubbed.
    pub async fn send(&self, url: Url, body: Option<Vec<u8>>) -> Result<Response, ModelError> {
        let client = client_for(&url)?;
        let origin = url.origin().ascii_serialization();
        let request = match body {
            Some(body) => client.post(url).header(CONTENT_TYPE, "application/json").body(body),
            None => client.get(url),
        };
        let sent = request.headers(self.headers.clone()).send().await;
        let response = sent.map_err(|error| failure::transport(&format!("could not reach {origin}"), error))?;
        if response.status().is_success() { Ok(response) } else { Err(refusal(response).await) }
    }

    /// A short exchange that uses no tokens.
    pub async fn look_up(&self, url: Url, body: Option<Value>) -> Result<Value, ModelError> {
        let exchange = self.fetch_json(url, body.map(|body| body.to_string().into_bytes()));
        let outcome = timeout(limits::LOOKUP, exchange).await.unwrap_or_else(|_| Err(no_answer(limits::LOOKUP)));
        outcome.map_err(|error| self.scrub(error))
    }

    async fn fetch_json(&self, url: Url, body: Option<Vec<u8>>) -> Result<Value, ModelError> {
        let mut response = self.send(url, body).await?;
        let mut bytes = Vec::new();
        read_body(&mut response, &mut bytes, limits::EVENT_BYTES).await?;
        serde_json::from_slice(&bytes).map_err(|_| account("the answer is not JSON; check `base_url`"))
    }

    pub fn redact(&self, text: &str) -> String {
        match self.key.as_ref().map(|key| key.expose_secret().trim()) {
            Some(key) if !key.is_empty() => insula_masking::mask(&text.replace(key, "[key]")),
            _ => insula_masking::mask(text),
        }
    }

    pub fn scrub(&self, error: ModelError) -> ModelError {
        ModelError { message: self.fit_to_show(&error.message), ..error }
    }

    /// The key goes first, so that shortening cannot leave a part of it.
    pub fn fit_to_show(&self, text: &str) -> String {
        let redacted = self.redact(text);
        let shown = redacted.chars().take(limits::ERROR_MESSAGE_CHARS);
        shown.map(|c| if c.is_control() { ' ' } else { c }).collect()
    }
}

pub fn no_answer(waited: Duration) -> ModelError {
    transient(format!("the provider did not answer within {} s", waited.as_secs()))
}

async fn refusal(mut response: Response) -> ModelError {
    let status = Some(response.status().as_u16());
    if response.status().is_redirection() {
        let place = response.headers().get(LOCATION).and_then(|place| place.to_str().ok()).unwrap_or("another address");
        // A query may carry the key in a form that redaction would miss.
        let place = place.split('?').next().unwrap_or(place);
        let message = format!("the provider redirects to {place}, and redirects are not followed; check `base_url`");
        return ModelError { status, ..account(message) };
    }
    let retry_after = failure::retry_after(response.headers());
    let asked = format!("{}{}", response.url().origin().ascii_serialization(), response.url().path());
    let mut body = Vec::new();
    // The status is the news. Whatever part of the body arrives only explains it.
    let _ = timeout(limits::LOOKUP, read_body(&mut response, &mut body, limits::ERROR_BODY_BYTES)).await;
    let mut error = failure::from_text(status, &String::from_utf8_lossy(&body));
    error.retry_after = retry_after.or(error.retry_after);
    if matches!(status, Some(404 | 405)) {
        // At the start, since a long page of HTML is cut from the end.
        error.message = format!("at {asked}, {}", error.message);
    }
    error
}

async fn read_body(response: &mut Response, bytes: &mut Vec<u8>, limit: usize) -> Result<(), ModelError> {
    while let Some(chunk) = response.chunk().await.map_err(|error| failure::transport("the answer broke off", error))? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > limit {
            bytes.truncate(limit);
            return Err(too_large("the answer", limit));
        }
    }
    Ok(())
}

/// Clients are shared, and built at first use because loading the system's certificates is slow.
fn client_for(url: &Url) -> Result<Client, ModelError> {
    static REMOTE: OnceLock<Result<Client, ModelError>> = OnceLock::new();
    static LOOPBACK: OnceLock<Result<Client, ModelError>> = OnceLock::new();
    static LOOPBACK_TLS: OnceLock<Result<Client, ModelError>> = OnceLock::new();
    let client = match (is_local_server(url), url.scheme()) {
        (true, "http") => LOOPBACK.get_or_init(|| build_client(true, false)),
        (true, _) => LOOPBACK_TLS.get_or_init(|| build_client(true, true)),
        (false, _) => REMOTE.get_or_init(|| build_client(false, true)),
    };
    client.clone()
}

/// Must come before any HTTP client in the process is built.
#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds and adds little size")]
pub fn install_tls() {
    // This fails only if a provider is installed already, which serves as well.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

fn build_client(loopback: bool, certificates: bool) -> Result<Client, ModelError> {
    install_tls();
    let mut builder = Client::builder()
        .user_agent(concat!("insula/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .connect_timeout(limits::CONNECT);
    if loopback {
        // Connecting costs nothing here, and local servers drop idle connections within seconds.
        builder = builder.no_proxy().pool_max_idle_per_host(0);
    }
    if !certificates {
        builder = builder.tls_certs_only(Vec::<Certificate>::new());
    }
    builder.build().map_err(|error| account(failure::transport("could not set up HTTPS", error).message))
}

/// Whether the host is surely this machine, so that it needs neither a proxy nor TLS.
pub fn is_loopback(url: &Url) -> bool {
    url.host_str() == Some("localhost") || address_of(url).is_some_and(|address| address.to_canonical().is_loopback())
}

/// Model servers also print the address that they listen on, or take a name under `localhost`.
fn is_local_server(url: &Url) -> bool {
    is_loopback(url)
        || address_of(url).is_some_and(|address| address.is_unspecified())
        || url.host_str().is_some_and(|host| host.ends_with(".localhost"))
}

fn address_of(url: &Url) -> Option<IpAddr> {
    url.host_str()?.trim_matches(['[', ']']).parse().ok()
}
