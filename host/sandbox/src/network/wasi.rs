//! Standard `wasi:http` and `wasi:sockets`, under the same rules as the simple imports.

use std::sync::Arc;

use futures::stream;
use http_body_util::{BodyExt, StreamBody};
use insula_core::{Error, ErrorKind};
use tokio::time::timeout;
use wasmtime_wasi::WasiCtxBuilder;
use wasmtime_wasi::sockets::SocketAddrUse;
use wasmtime_wasi_http::{Error as HttpError, RequestOptions, WasiBody, WasiHttpHooks};

use super::Network;
use super::http::{Outgoing, Sent, USUAL_SILENCE, parse_url, send};
use super::peer::silence_limit;

type Transfer = Box<dyn Future<Output = Result<(), HttpError>> + Send>;

pub(crate) struct HttpHooks(pub Arc<Network>);

fn in_wasi(why: Error) -> HttpError {
    match why.kind {
        ErrorKind::Denied => HttpError::HttpRequestDenied,
        ErrorKind::Limit => HttpError::ConnectionLimitReached,
        ErrorKind::TimedOut => HttpError::ConnectionTimeout,
        _ => HttpError::ConnectionRefused,
    }
}

impl WasiHttpHooks for HttpHooks {
    /// `wasi:http` leaves redirects to the guest, so each is a request of its own and is checked as one.
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Transfer,
    ) -> Box<dyn Future<Output = Result<(http::Response<WasiBody>, Transfer), HttpError>> + Send> {
        let network = self.0.clone();
        let asked = options.and_then(|options| options.between_bytes_timeout.max(options.first_byte_timeout));
        let silence = silence_limit(asked.map(|limit| limit.as_millis().try_into().unwrap_or(u32::MAX)), USUAL_SILENCE);
        Box::new(async move {
            let slot = network.open_slot().map_err(in_wasi)?;
            let (parts, body) = request.into_parts();
            let url = parse_url(&parts.uri.to_string()).map_err(in_wasi)?;
            let has_no_body = [http::Method::GET, http::Method::HEAD].contains(&parts.method);
            let body = if has_no_body { "".into() } else { reqwest::Body::wrap_stream(body.into_data_stream()) };
            let outgoing = Outgoing { method: parts.method, url, headers: parts.headers, body, silence, upgrade: None };
            let Sent { response, .. } = send(&network, outgoing, &[]).await.map_err(in_wasi)?;

            let (parts, body) = http::Response::from(response).into_parts();
            let frames = stream::try_unfold((body, slot), move |(mut body, slot)| async move {
                let frame = timeout(silence, body.frame()).await.map_err(|_| HttpError::ConnectionReadTimeout)?;
                Ok(frame.transpose().map_err(|_| HttpError::ConnectionTerminated)?.map(|frame| (frame, (body, slot))))
            });
            let done: Transfer = Box::new(async { Ok(()) });
            Ok((http::Response::from_parts(parts, StreamBody::new(frames).boxed_unsync()), done))
        })
    }
}

/// Outgoing TCP only. WASI's look-up cannot be held to some names, and a look-up can carry data out, so only a plugin
/// that may reach any public host has it.
pub(crate) fn confine_sockets(wasi: &mut WasiCtxBuilder, network: &Arc<Network>) {
    wasi.allow_udp(false)
        .allow_tcp(!network.policy.rules.is_empty())
        .allow_ip_name_lookup(network.policy.allows_any_name());
    let network = network.clone();
    wasi.socket_addr_check(move |address, purpose| {
        let network = network.clone();
        // In a task, because the future that WASI wants must be `Sync`.
        let checked = tokio::spawn(async move {
            match purpose {
                SocketAddrUse::TcpConnect => network.may_connect(address).await,
                SocketAddrUse::TcpBind if address.ip().is_unspecified() && address.port() == 0 => true,
                _ => {
                    network.terms.deny("a plugin cannot listen on a port; it needs the `inbound` grant");
                    false
                }
            }
        });
        Box::pin(async { checked.await.unwrap_or(false) })
    });
}
