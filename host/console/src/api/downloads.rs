//! Answers that are bytes.

use std::fs::File;
use std::io::{self, Read};

use axum::body::Body;
use axum::http::header;
use axum::response::IntoResponse;
use insula_core::Blob;

use crate::headers::SANDBOX;

const CHUNK_BYTES: u64 = 256 << 10;

pub fn download(Blob { mime, bytes }: Blob) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, mime)], SANDBOX, bytes)
}

/// For a file that may be too large to hold.
pub fn streamed(file: File) -> Body {
    let next = |file: File| async move {
        let read = move || -> io::Result<Option<(Vec<u8>, File)>> {
            let mut chunk = Vec::new();
            (&file).take(CHUNK_BYTES).read_to_end(&mut chunk)?;
            Ok((!chunk.is_empty()).then_some((chunk, file)))
        };
        tokio::task::spawn_blocking(read).await.unwrap_or_else(|why| Err(io::Error::other(why)))
    };
    Body::from_stream(futures::stream::try_unfold(file, next))
}
