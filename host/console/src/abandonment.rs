//! Requests whose client has hung up.

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use insula_core::Error;
use tokio_util::sync::CancellationToken;

use crate::problem::Problem;

/// Cancelled once the client has hung up, for the routes whose work is then of no use.
#[derive(Clone)]
pub struct Abandoned(pub CancellationToken);

/// A client that hangs up must not leave a mount half done or a plugin in mid-call.
pub async fn finish_even_if_abandoned(mut request: Request, next: Next) -> Response {
    let abandoned = CancellationToken::new();
    request.extensions_mut().insert(Abandoned(abandoned.clone()));
    let _cancel_when_dropped = abandoned.drop_guard();
    let answered = tokio::spawn(next.run(request)).await;
    answered.unwrap_or_else(|_| {
        Problem::from(Error::failed("the host failed while answering; see its log")).into_response()
    })
}
