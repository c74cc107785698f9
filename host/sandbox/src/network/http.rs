//! HTTP requests: pooled, streamed, checked on every redirect, and through a proxy if one is set.

use std::net::IpAddr;
use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::{Method, StatusCode};
use hyper_util::client::proxy::matcher::Matcher;
use insula_core::{Error, Result};
use reqwest::{Body, Url};
use secrecy::ExposeSecret;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use super::Network;
use super::hidden::Hidden;
use super::peer::{Peer, silence_limit, silent};
use super::policy::is_public;
use super::pools::Route;
use super::upload::Progress;
use crate::grants::Place;

pub(super) const USUAL_SILENCE: Duration = Duration::from_secs(60);
/// The Fetch Standard's number.
const REDIRECTS: usize = 20;
/// With these a request could be addressed to one host and meant for another, or smuggle a second one.
const HOST_ONLY: [&str; 8] = [
    "connection",
    "content-length",
    "host",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
];

pub(crate) struct Request {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    pub timeout_ms: Option<u32>,
    pub follow_redirects: bool,
}

pub(super) struct Outgoing {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Body,
    pub silence: Duration,
    /// Headers that the host adds to make it a WebSocket handshake.
    pub upgrade: Option<HeaderMap>,
}

pub(super) struct Sent {
    pub response: reqwest::Response,
    pub peer: Peer,
    pub hidden: Hidden,
}

pub struct Response {
    pub(crate) status: u16,
    pub(crate) url: String,
    pub(crate) headers: Vec<(String, String)>,
    body: tokio::sync::Mutex<Option<(reqwest::Response, OwnedSemaphorePermit)>>,
    silence: Duration,
    hidden: Hidden,
}

impl Response {
    /// The connection is given back at the body's end, and after an error.
    pub(crate) async fn read(&self) -> Result<Option<Bytes>> {
        let mut body = self.body.lock().await;
        let Some((response, _)) = &mut *body else { return Ok(None) };
        let read = timeout(self.silence, response.chunk()).await.map_err(|_| silent(self.silence));
        let read = read.and_then(|chunk| chunk.map_err(|why| self.hidden.explain(why)));
        body.take_if(|_| !matches!(read, Ok(Some(_))));
        read
    }
}

pub(super) fn parse_url(text: &str) -> Result<Url> {
    Url::parse(text).map_err(|why| Error::invalid(format!("that is not a URL: {why}")))
}

pub(super) fn parse_headers(pairs: Vec<(String, String)>) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        let added = parsed.and_then(|(name, value)| headers.try_append(name, value).ok());
        added.ok_or_else(|| Error::invalid("a header's name or value is not allowed in HTTP"))?;
    }
    Ok(headers)
}

fn is_proxied(url: &Url, host: &str) -> bool {
    static PROXIES: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);
    let is_near = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| !is_public(address));
    !is_near && url.as_str().parse().is_ok_and(|uri| PROXIES.intercept(&uri).is_some())
}

pub(crate) async fn fetch(network: &Network, request: Request, mut secrets: Vec<String>) -> Result<Response> {
    let slot = network.open_slot()?;
    let mut method =
        Method::try_from(request.method.as_str()).map_err(|_| Error::invalid("that is not an HTTP method"))?;
    let (mut url, mut headers, mut body) =
        (parse_url(&request.url)?, parse_headers(request.headers)?, Bytes::from(request.body));
    let silence = silence_limit(request.timeout_ms, USUAL_SILENCE);
    for _ in 0..=REDIRECTS {
        let outgoing = Outgoing {
            method: method.clone(),
            url: url.clone(),
            headers: headers.clone(),
            body: body.clone().into(),
            silence,
            upgrade: None,
        };
        let Sent { response, hidden, .. } = send(network, outgoing, &secrets).await?;
        let status = response.status();
        let location = response
            .headers()
            .get(header::LOCATION)
            .filter(|_| request.follow_redirects && matches!(status.as_u16(), 301..=303 | 307 | 308));
        let Some(location) = location.map(|location| String::from_utf8_lossy(location.as_bytes())) else {
            let shown = |(name, value): (&HeaderName, &HeaderValue)| {
                (name.to_string(), hidden.redact(&String::from_utf8_lossy(value.as_bytes())))
            };
            let headers = response.headers().iter().map(shown).collect();
            let body = Some((response, slot)).into();
            return Ok(Response { status: status.as_u16(), url: url.into(), headers, body, silence, hidden });
        };
        // A secret that the server put into the address goes no further.
        let next = url
            .join(&hidden.redact(&location))
            .map_err(|_| Error::failed("the server redirected to what is not a URL"))?;
        if next.origin() != url.origin() {
            secrets.clear();
            [header::AUTHORIZATION, header::COOKIE].iter().for_each(|name| drop(headers.remove(name)));
        }
        let becomes_get = match status {
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => method == Method::POST,
            StatusCode::SEE_OTHER => method != Method::HEAD,
            _ => false,
        };
        if becomes_get {
            (method, body) = (Method::GET, Bytes::new());
            headers.remove(header::CONTENT_TYPE);
        }
        url = next;
    }
    Err(Error::limit(format!("the server redirected more than {REDIRECTS} times")))
}

/// One exchange, with no redirect followed.
pub(super) async fn send(network: &Network, outgoing: Outgoing, secrets: &[String]) -> Result<Sent> {
    let Outgoing { method, mut url, mut headers, body, silence, upgrade } = outgoing;
    let target = url.host_str().zip(url.port_or_known_default()).filter(|_| ["http", "https"].contains(&url.scheme()));
    let (name, port) = target.ok_or_else(|| Error::invalid("the URL's scheme is not one for this kind of request"))?;
    if [Method::TRACE, Method::CONNECT].contains(&method) {
        return Err(network.terms.deny(format!("the method {method} is not allowed")));
    }
    let host = network.check_name(name, port)?;
    let addresses = if is_proxied(&url, &host) { Vec::new() } else { network.resolve(&host, port).await? };
    let route = Route { name: name.into(), addresses, tls: url.scheme() == "https", upgrades: upgrade.is_some() };
    let is_near = !route.addresses.is_empty() && !route.addresses.iter().any(|address| is_public(address.ip()));
    let peer = Peer { host, port, private: route.tls || is_near };

    HOST_ONLY.iter().for_each(|name| drop(headers.remove(*name)));
    headers.extend(upgrade.unwrap_or_default());
    let mut hidden = Hidden::default();
    for secret in secrets {
        let placed = network.placed(secret, &[Place::Header, Place::Path], &peer)?;
        let path = url.path().to_owned();
        let after = |start: &str| path.strip_prefix(start).filter(|rest| rest.is_empty() || rest.starts_with('/'));
        let in_path = placed.iter().filter(|(placement, _)| placement.at == Place::Path);
        let in_path = in_path.filter_map(|(placement, text)| Some((&placement.name, text, after(&placement.name)?)));
        if let Some((start, text, rest)) = in_path.max_by_key(|(start, ..)| start.len()) {
            url.set_path(&format!("{start}{}{rest}", text.expose_secret().trim_end_matches('/')));
        }
        for (placement, text) in placed {
            if placement.at == Place::Header {
                let unusable = || Error::invalid(format!("the secret `{secret}` cannot stand in a header"));
                let mut value = HeaderValue::try_from(text.expose_secret()).map_err(|_| unusable())?;
                value.set_sensitive(true);
                let name = HeaderName::try_from(placement.name).ok().filter(|name| !HOST_ONLY.contains(&name.as_str()));
                headers.insert(name.ok_or_else(unusable)?, value);
            }
            hidden.0.push(text);
        }
        hidden.0.extend(network.terms.secret(secret));
    }
    let progress = Progress::default();
    let sending = network.pools.client(route)?.request(method, url).headers(headers).body(progress.watch(body)).send();
    let response = progress.unless_silent(silence, sending).await?.map_err(|why| hidden.explain(why))?;
    Ok(Sent { response, peer, hidden })
}
