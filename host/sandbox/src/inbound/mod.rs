//! The `inbound` grant: HTTP requests for a mount, with their credential checked and removed by the host.

mod credentials;

use chrono::Utc;
use insula_core::{Error, Result, limits};
use secrecy::{ExposeSecret, SecretString};

use self::credentials::{Claim, Headers, SERVICES_HEADERS, starts_with_a_signed_time};
use crate::accepted::serve_socket;
use crate::bindings::guest::inbound;
use crate::convert::{pairs, wit_pairs};
use crate::grants::{Inbound, Signature};
use crate::instance::{call, required, within};
use crate::manifest::Manifest;
use crate::mount::Mount;
use crate::network::Io;
use crate::terms::{Secrets, Terms};

/// The most that GitHub sends.
pub const INBOUND_BODY_BYTES: usize = 25 << 20;

/// Whatever could let a plugin sign in as the operator or as a sender.
const HIDDEN_HEADERS: [&str; 3] = ["authorization", "cookie", "proxy-authorization"];
/// Set by the host alone, to what tells a repeat, when a signature let the request in.
const SIGNED_BODY: &str = "insula-signed-body";
/// The plugin answers from the console's origin, so it may set nothing that outlasts its own response.
const ALLOWED_HEADERS: [&str; 7] =
    ["allow", "content-disposition", "content-language", "content-type", "etag", "location", "retry-after"];

/// What lets a request in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// The World asks for no credential.
    Open,
    Bearer,
    /// Until the body is there, it only has the right form.
    Signature,
}

pub struct InboundRequest {
    pub method: String,
    pub path: String,
    pub query: String,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

pub struct InboundResponse {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// With no body yet, a request that has a signature passes for now. Also gives the signature that let it in.
fn admit(
    granted: &Manifest,
    value_of: impl Fn(&str) -> Option<SecretString>,
    headers: Headers,
    body: Option<&[u8]>,
) -> Result<(Admission, Option<Claim>)> {
    let none = || Error::not_found("this World takes no requests");
    let Inbound { bearer, signature, services } = granted.grants.inbound.as_ref().ok_or_else(none)?;
    let secret = |name: Option<&String>| value_of(name?);
    let (token, shared) = (secret(bearer.as_ref()), secret(services.as_ref()));
    if token.is_some_and(|token| headers.has_bearer(token.expose_secret()))
        || shared.as_ref().is_some_and(|token| headers.has_gitlab_token(token.expose_secret()))
    {
        return Ok((Admission::Bearer, None));
    }
    let own = |spec: &Signature| headers.claim_as(spec, value_of(&spec.secret)?.expose_secret());
    let may_be_a_services = shared.is_some() && body.is_some_and(starts_with_a_signed_time);
    let claims = [
        signature.as_ref().filter(|_| !may_be_a_services).and_then(own),
        shared.and_then(|shared| headers.claim_of_a_service(shared.expose_secret())),
    ];
    let claim = claims.into_iter().flatten().find(|claim| body.is_none_or(|body| claim.holds_for(body)));
    let refusal = match (claim, bearer, signature, services) {
        (_, None, None, None) => return Ok((Admission::Open, None)),
        (Some(claim), ..) if claim.is_fresh(Utc::now().timestamp()) => {
            return Ok((Admission::Signature, Some(claim)));
        }
        (Some(_), ..) => "the signed time is more than 5 minutes from this host's clock".into(),
        (_, Some(name), None, None) => format!("send this World's secret `{name}` as `Authorization: Bearer`"),
        (_, Some(name), ..) => {
            format!("send this World's secret `{name}` as `Authorization: Bearer`, or sign with its secret")
        }
        (_, _, Some(signature), _) => format!("the signature in `{}` is missing or wrong", signature.header),
        _ => "the token or signature is missing or wrong".into(),
    };
    Err(Error::denied(refusal))
}

/// The request as the plugin may see it, if it may.
fn pass(terms: &Terms, request: InboundRequest) -> Result<inbound::Request> {
    let InboundRequest { method, path, query, mut headers, body } = request;
    let (_, claim) = admit(&terms.manifest, |name| terms.secret(name), Headers(&headers), Some(&body))?;
    let mut hidden = [&HIDDEN_HEADERS[..], &[SIGNED_BODY]].concat();
    if let Some(grant) = &terms.manifest.grants.inbound {
        hidden.extend(grant.signature.iter().map(|signature| signature.header.as_str()));
        hidden.extend(grant.services.iter().flat_map(|_| SERVICES_HEADERS));
    }
    headers.retain(|(name, _)| !hidden.iter().any(|hidden| hidden.eq_ignore_ascii_case(name)));
    headers.extend(claim.map(|claim| (SIGNED_BODY.into(), claim.fingerprint(&body))));
    Ok(inbound::Request { method, path, query, headers: wit_pairs(headers), body })
}

pub(crate) fn admission_to(mount: &Mount, headers: &[(String, String)], body: Option<&[u8]>) -> Result<Admission> {
    let terms = mount.supervisor()?.terms.clone();
    Ok(admit(&terms.manifest, |name| terms.secret(name), Headers(headers), body)?.0)
}

/// What `WasmPlugin::admit` would say, for a mount that has no instance now.
pub fn admission(
    manifest: &Manifest,
    revoked: &[String],
    secrets: &dyn Secrets,
    headers: &[(String, String)],
    body: Option<&[u8]>,
) -> Result<Admission> {
    let granted = manifest.without(revoked);
    let value_of = |name: &str| granted.secrets.contains_key(name).then(|| secrets.get(name)).flatten();
    Ok(admit(&granted, value_of, Headers(headers), body)?.0)
}

pub(crate) async fn answer(mount: &Mount, request: InboundRequest) -> Result<InboundResponse> {
    // The terms are read after any wait, since a grant can be taken away during one.
    let _in_flight = mount.traffic.enter().await;
    let supervisor = mount.supervisor()?;
    let (request, instance) = (pass(&supervisor.terms, request)?, supervisor.instance().await?);
    let answered = within(supervisor.host.spec().tool_deadline, call!(instance, inbound.call_handle(request))).await?;
    let response = required(answered, "inbound")?;
    limits::fits("the plugin's response", response.body.len(), INBOUND_BODY_BYTES)?;
    let mut headers = pairs(response.headers);
    headers.retain(|(name, _)| ALLOWED_HEADERS.iter().any(|allowed| name.eq_ignore_ascii_case(allowed)));
    Ok(InboundResponse { status: response.status, headers, body: response.body })
}

pub(crate) async fn accept(
    mount: &Mount,
    request: InboundRequest,
    connection: impl Future<Output = Option<Box<dyn Io>>> + Send + 'static,
) -> Result<()> {
    let _in_flight = mount.traffic.enter().await;
    let supervisor = mount.supervisor()?;
    let (request, instance) = (pass(&supervisor.terms, request)?, supervisor.instance().await?);
    serve_socket!(instance, inbound_socket, request, connection, "an accepted WebSocket")
}
