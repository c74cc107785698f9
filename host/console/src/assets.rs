//! The web app's files, from inside the binary.

use std::borrow::Cow;

use axum::http::{Method, StatusCode, Uri, header};
use axum::response::IntoResponse;
use include_dir::{Dir, include_dir};

use crate::problem::{Answer, Problem};

static WEB: Dir = include_dir!("$WEB_APP");

/// A debug build takes them from `INSULA_WEB_DIR` if that is set, so that work on the app needs no Rust build.
fn read(path: &str) -> Option<Cow<'static, [u8]>> {
    match std::env::var_os("INSULA_WEB_DIR").filter(|_| cfg!(debug_assertions) && !path.contains("..")) {
        Some(directory) => std::fs::read(std::path::Path::new(&directory).join(path)).ok().map(Cow::Owned),
        None => WEB.get_file(path).map(|file| file.contents().into()),
    }
}

pub async fn serve(method: Method, uri: Uri) -> Answer<impl IntoResponse> {
    let path = Some(uri.path().trim_start_matches('/')).filter(|path| !path.is_empty()).unwrap_or("index.html");
    let file = read(path).filter(|_| [Method::GET, Method::HEAD].contains(&method));
    let file = file.ok_or_else(|| {
        Problem::new(StatusCode::NOT_FOUND, "there is no such route; /api/v1/openapi.json lists them")
    })?;
    // What is under `assets` has its content's hash in its name.
    let cache = if path.starts_with("assets/") { "max-age=31536000, immutable" } else { "no-cache" };
    let kind = mime_guess::from_path(path).first_raw().unwrap_or("application/octet-stream");
    Ok(([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, cache)], file))
}
