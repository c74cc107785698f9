//! Reading a request's headers, and the headers that every response gets.

use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use axum::response::Response;

const CONSOLE_POLICY: &str = "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";
/// For content that a plugin or a sender made: no script runs, and the page has no origin.
pub const SANDBOX: [(HeaderName, &str); 1] = [(header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'")];

pub fn header_text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

pub async fn harden(mut response: Response) -> Response {
    let defaults = [
        (header::CONTENT_SECURITY_POLICY, CONSOLE_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    for (name, value) in defaults {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
