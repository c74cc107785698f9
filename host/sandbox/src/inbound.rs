//! The `inbound` grant: HTTP requests for a mount, with their credential checked and removed by the host.

use hmac::{Hmac, Mac};
use insula_core::{Error, Result, limits};
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::accepted::serve_socket;
use crate::bindings::guest::inbound;
use crate::convert::{pairs, wit_pairs};
use crate::exports::required;
use crate::grants::Signature;
use crate::instance::{call, within};
use crate::mount::WasmPlugin;
use crate::network::Io;
use crate::terms::Terms;

pub const INBOUND_BODY_BYTES: usize = 8 << 20;

/// Whatever could let a plugin sign in as the operator or as a sender.
const HIDDEN_HEADERS: [&str; 3] = ["authorization", "cookie", "proxy-authorization"];
/// Set by the host alone, to the body's SHA-256, when a signature let the request in. Nothing else was signed.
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

fn header<'h>(headers: &'h [(String, String)], wanted: &str) -> Option<&'h str> {
    headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value.trim())
}

impl Terms {
    /// With no body yet, a request that has a signature passes for now.
    fn admit(&self, headers: &[(String, String)], body: Option<&[u8]>) -> Result<Admission> {
        let grant =
            self.manifest.grants.inbound.as_ref().ok_or_else(|| Error::not_found("this World takes no requests"))?;
        let has_token = |name: &String| {
            let (scheme, presented) = header(headers, "authorization")?.split_once(' ')?;
            let same = Sha256::digest(self.secret(name)?.expose_secret()).ct_eq(&Sha256::digest(presented.trim()));
            (scheme.eq_ignore_ascii_case("bearer") && bool::from(same)).then_some(())
        };
        let is_signed = |signature: &Signature| {
            let presented = hex::decode(header(headers, &signature.header)?.strip_prefix(&signature.prefix)?).ok()?;
            let mac =
                Hmac::<Sha256>::new_from_slice(self.secret(&signature.secret)?.expose_secret().as_bytes()).ok()?;
            body.map_or(Some(()), |body| mac.chain_update(body).verify_slice(&presented).ok())
        };
        match (&grant.bearer, &grant.signature) {
            (None, None) => Ok(Admission::Open),
            (Some(name), _) if has_token(name).is_some() => Ok(Admission::Bearer),
            (_, Some(signature)) if is_signed(signature).is_some() => Ok(Admission::Signature),
            (Some(name), _) => {
                Err(Error::denied(format!("send this World's secret `{name}` as `Authorization: Bearer`")))
            }
            (None, Some(signature)) => {
                Err(Error::denied(format!("the signature in `{}` is missing or wrong", signature.header)))
            }
        }
    }

    /// The request as the plugin may see it, if it may.
    fn pass(&self, request: InboundRequest) -> Result<inbound::Request> {
        let InboundRequest { method, path, query, mut headers, body } = request;
        let admission = self.admit(&headers, Some(&body))?;
        let signature = self.manifest.grants.inbound.as_ref().and_then(|grant| grant.signature.as_ref());
        let is_signature = |name: &str| signature.is_some_and(|signature| signature.header.eq_ignore_ascii_case(name));
        headers
            .retain(|(name, _)| !HIDDEN_HEADERS.contains(&name.as_str()) && name != SIGNED_BODY && !is_signature(name));
        if admission == Admission::Signature {
            headers.push((SIGNED_BODY.into(), hex::encode(Sha256::digest(&body))));
        }
        Ok(inbound::Request { method, path, query, headers: wit_pairs(headers), body })
    }
}

impl WasmPlugin {
    /// With no body, whether a request with these headers is worth reading.
    pub fn admit(&self, headers: &[(String, String)], body: Option<&[u8]>) -> Result<Admission> {
        self.supervisor()?.terms.admit(headers, body)
    }

    pub async fn answer(&self, request: InboundRequest) -> Result<InboundResponse> {
        // The terms are read after any wait, since a grant can be taken away during one.
        let _in_flight = self.traffic.enter().await;
        let supervisor = self.supervisor()?;
        let (request, instance) = (supervisor.terms.pass(request)?, supervisor.instance().await?);
        let answered =
            within(supervisor.host.spec().tool_deadline, call!(instance, inbound.call_handle(request))).await?;
        let response = required(answered, "inbound")?;
        limits::fits("the plugin's response", response.body.len(), INBOUND_BODY_BYTES)?;
        let mut headers = pairs(response.headers);
        headers.retain(|(name, _)| ALLOWED_HEADERS.iter().any(|allowed| name.eq_ignore_ascii_case(allowed)));
        Ok(InboundResponse { status: response.status, headers, body: response.body })
    }

    /// Checks a WebSocket handshake. If it passes, `connection` is awaited in the background and handed to the plugin.
    pub async fn accept(
        &self,
        request: InboundRequest,
        connection: impl Future<Output = Option<Box<dyn Io>>> + Send + 'static,
    ) -> Result<()> {
        let _in_flight = self.traffic.enter().await;
        let supervisor = self.supervisor()?;
        let (request, instance) = (supervisor.terms.pass(request)?, supervisor.instance().await?);
        serve_socket!(instance, inbound_socket, request, connection, "an accepted WebSocket")
    }
}
