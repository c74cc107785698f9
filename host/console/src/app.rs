//! What every route can reach.

use std::sync::Arc;

use insula_runtime::Runtime;
use tokio_util::sync::CancellationToken;
use utoipa_axum::router::OpenApiRouter;

use crate::door::Door;
use crate::strangers::{Crowd, Refusals};
use crate::tickets::Tickets;

/// Routes of the API, with their descriptions.
pub type Routes = OpenApiRouter<App>;

#[derive(Clone)]
pub struct App {
    pub runtime: Arc<Runtime>,
    pub door: Arc<Door>,
    pub tickets: Arc<Tickets>,
    pub refusals: Refusals,
    /// The bodies under `/hooks` that are being read before any credential has been checked.
    pub unverified_bodies: Crowd,
    pub closing: CancellationToken,
}

impl App {
    pub fn new(runtime: Arc<Runtime>, door: Door, closing: CancellationToken) -> Self {
        let (tickets, refusals, unverified_bodies) = Default::default();
        Self { runtime, door: Arc::new(door), tickets, refusals, unverified_bodies, closing }
    }
}
