//! Masks secrets in what the API says of faults. Settings, events and Memory are the operator's own, and stay whole.

use axum::body::{Body, to_bytes};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use insula_masking::mask_json;
use serde_json::Value;

use crate::headers::header_text;
use crate::problem::Problem;

/// The members, at any depth, that may quote a file, a plugin or a server.
const FAULTS: [&str; 7] = ["alarms", "detail", "error", "incidents", "lastError", "problems", "reason"];
/// These are sent back when the operator saves.
const SETTINGS: [&str; 3] = ["config", "settings", "settingsSchema"];

/// Returns whether anything changed.
fn mask_faults(value: &mut Value) -> bool {
    let mut changed = false;
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| changed |= mask_faults(item)),
        Value::Object(members) => {
            for (name, member) in members.iter_mut().filter(|(name, _)| !SETTINGS.contains(&name.as_str())) {
                changed |= if FAULTS.contains(&name.as_str()) { mask_json(member) } else { mask_faults(member) };
            }
        }
        _ => {}
    }
    changed
}

async fn mask_if(response: Response, content_type: &str) -> Response {
    if header_text(response.headers(), header::CONTENT_TYPE) != Some(content_type) {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let Ok(bytes) = to_bytes(body, usize::MAX).await else {
        return Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "the answer could not be written").into_response();
    };
    let mut answer: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    if !mask_faults(&mut answer) {
        return Response::from_parts(parts, Body::from(bytes));
    }
    parts.headers.remove(header::CONTENT_LENGTH);
    Response::from_parts(parts, Body::from(answer.to_string()))
}

/// Only behind the token. A stranger whose own words came back masked would learn that they are a secret.
pub async fn problems(response: Response) -> Response {
    mask_if(response, "application/problem+json").await
}

/// For the routes that tell how things stand.
pub async fn reports(response: Response) -> Response {
    mask_if(response, "application/json").await
}
