//! The `inbound` grant: HTTP requests for a mount, with their credential checked and removed by the host.

use insula_core::{Error, Result, limits};
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::bindings::guest::inbound;
use crate::convert::{pairs, wit_pairs};
use crate::exports::required;
use crate::instance::call;
use crate::supervisor::{WasmPlugin, within};

pub const INBOUND_BODY_BYTES: usize = 8 << 20;

/// Whatever could let a plugin sign in as the operator or as a sender.
const HIDDEN_HEADERS: [&str; 3] = ["authorization", "cookie", "proxy-authorization"];
/// The plugin answers from the console's origin, so it may set nothing that outlasts its own response.
const ALLOWED_HEADERS: [&str; 7] =
    ["allow", "content-disposition", "content-language", "content-type", "etag", "location", "retry-after"];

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

impl WasmPlugin {
    /// Whether a request with this `Authorization` header may pass. It can be asked before the body is read.
    pub fn admit(&self, authorization: Option<&str>) -> Result<()> {
        let grant =
            self.manifest().grants.inbound.as_ref().ok_or_else(|| Error::not_found("this World takes no requests"))?;
        let Some(name) = &grant.bearer else { return Ok(()) };
        let expected = self.environment().secrets.as_ref().and_then(|secrets| secrets.get(name));
        let presented = authorization
            .and_then(|header| header.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let matches = expected.zip(presented).is_some_and(|(expected, (_, presented))| {
            Sha256::digest(expected.expose_secret()).ct_eq(&Sha256::digest(presented.trim())).into()
        });
        matches
            .then_some(())
            .ok_or_else(|| Error::denied(format!("send this World's secret `{name}` as `Authorization: Bearer`")))
    }

    pub async fn answer(&self, request: InboundRequest) -> Result<InboundResponse> {
        let InboundRequest { method, path, query, mut headers, body } = request;
        self.admit(headers.iter().find(|(name, _)| name == "authorization").map(|(_, value)| value.as_str()))?;
        headers.retain(|(name, _)| !HIDDEN_HEADERS.contains(&name.as_str()));
        let request = inbound::Request { method, path, query, headers: wit_pairs(headers), body };
        let response = required(within(limits::TOOL, call!(self, inbound.call_handle(request))).await?, "inbound")?;
        limits::fits("the plugin's response", response.body.len(), INBOUND_BODY_BYTES)?;
        let mut headers = pairs(response.headers);
        headers.retain(|(name, _)| ALLOWED_HEADERS.iter().any(|allowed| name.eq_ignore_ascii_case(allowed)));
        Ok(InboundResponse { status: response.status, headers, body: response.body })
    }
}
