//! One connection, which counts as a stranger's except while it serves a request with a credential.

use std::net::IpAddr;
use std::sync::Arc;

use axum::http::{HeaderMap, HeaderName};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::crowd::{Crowd, Place};
use crate::headers::header_text;

/// Among the extensions of every request.
#[derive(Clone)]
pub struct Visit {
    pub peer: IpAddr,
    pub ended: CancellationToken,
    crowd: Crowd,
    place: Arc<Mutex<Option<Place>>>,
}

/// A request whose response has not been sent yet.
pub struct Serving(Visit);

impl Visit {
    pub fn begin(peer: IpAddr, crowd: &Crowd) -> Self {
        let ended = CancellationToken::new();
        let place = Arc::new(Mutex::new(Some(crowd.join(peer, 1, &ended))));
        Self { peer, ended, crowd: crowd.clone(), place }
    }

    pub fn serving(&self) -> Serving {
        Serving(self.clone())
    }

    /// Holds for this request alone, since a proxy may use the connection for someone else next.
    pub fn trust(&self) {
        *self.place.lock() = None;
    }

    pub fn end(&self) {
        self.ended.cancel();
        *self.place.lock() = None;
    }

    /// For the log. Anyone can send `X-Forwarded-For`, so nothing else depends on it.
    pub fn caller(&self, headers: &HeaderMap) -> String {
        let forwarded = header_text(headers, HeaderName::from_static("x-forwarded-for"));
        match forwarded.and_then(|list| list.rsplit(',').next()?.trim().parse::<IpAddr>().ok()) {
            Some(client) => format!("{}, which says that it forwards for {client}", self.peer),
            None => self.peer.to_string(),
        }
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let Visit { peer, ended, crowd, place } = &self.0;
        let mut place = place.lock();
        if place.is_none() && !ended.is_cancelled() {
            *place = Some(crowd.join(*peer, 1, ended));
        }
    }
}
