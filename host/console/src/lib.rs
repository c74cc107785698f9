//! The HTTP side of the host: the API, the web app that uses it, and the Worlds' hooks.

mod abandonment;
mod answers;
mod api;
mod app;
mod assets;
mod door;
mod extract;
mod guards;
mod headers;
mod hooks;
mod listener;
mod panels;
mod problem;
mod router;
mod strangers;
#[cfg(test)]
mod tests;
mod tickets;

use std::sync::Arc;

use insula_runtime::Runtime;
use secrecy::SecretString;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::app::App;
use crate::door::Door;

/// The OpenAPI document, as JSON.
pub fn openapi() -> String {
    api::document()
}

/// Serves until `closing` is cancelled and the requests under way are answered. `for_hooks` serves nothing but those.
pub async fn serve(
    listener: TcpListener,
    for_hooks: Option<TcpListener>,
    runtime: Arc<Runtime>,
    token: SecretString,
    closing: CancellationToken,
) -> std::io::Result<()> {
    let app = App::new(runtime, Door::new(token, listener.local_addr()?.port()), closing);
    let hooks = for_hooks.map(|listener| (listener, router::only_hooks(&app)));
    let served = [(listener, router::everything(&app))].into_iter().chain(hooks);
    let served =
        served.map(|(listener, routes)| listener::serve(listener, routes, app.refusals.clone(), app.closing.clone()));
    futures::future::join_all(served).await;
    Ok(())
}
