//! Extractors whose refusals are problems that name the cause.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use serde::de::DeserializeOwned;
use tokio::time::{error::Elapsed, timeout};

use crate::headers::header_text;
use crate::problem::{Answer, Problem};

pub const BODY_WITHIN: Duration = Duration::from_secs(60);

pub struct Raw(pub Bytes);

/// A body of text, whatever its content type says.
pub struct Text(pub String);

/// A JSON object, whatever its content type says, so that a plain `curl -d` works.
pub struct Body<T>(pub T);

pub struct Path<T>(pub T);

pub struct Query<T>(pub T);

pub fn too_slow(_: Elapsed) -> Problem {
    Problem::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive within a minute")
}

impl<S: Send + Sync> FromRequest<S> for Raw {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Answer<Self> {
        let bytes = timeout(BODY_WITHIN, Bytes::from_request(request, state)).await.map_err(too_slow)?;
        bytes.map(Self).map_err(|why| Problem::new(why.status(), why.body_text()))
    }
}

impl<S: Send + Sync> FromRequest<S> for Text {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Answer<Self> {
        let Raw(bytes) = Raw::from_request(request, state).await?;
        let text = insula_runtime::decode_text(&bytes);
        text.map(Self).map_err(|_| Problem::new(StatusCode::BAD_REQUEST, "the body is not UTF-8 text"))
    }
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Answer<Self> {
        let Text(text) = Text::from_request(request, state).await?;
        // serde would fill a struct from an array too, which would make the order of its fields part of the API.
        if text.trim_start().starts_with('[') {
            return Err(Problem::new(StatusCode::BAD_REQUEST, "the body must be a JSON object, not an array"));
        }
        parse_json(&text).map(Self)
    }
}

pub fn parse_json<T: DeserializeOwned>(body: &str) -> Answer<T> {
    let read = serde_json::from_str(if body.trim().is_empty() { "{}" } else { body });
    read.map_err(|why| Problem::new(StatusCode::BAD_REQUEST, format!("the body is not the JSON expected: {why}")))
}

/// The first language of `Accept-Language`, or English.
pub struct Language(pub String);

impl<S: Sync> FromRequestParts<S> for Language {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let first =
            header_text(&parts.headers, header::ACCEPT_LANGUAGE).and_then(|list| list.split([',', ';', '-']).next());
        let tag = first.map(str::trim).filter(|tag| (2..=3).contains(&tag.len()));
        Ok(Self(tag.unwrap_or("en").to_ascii_lowercase()))
    }
}

macro_rules! with_problems {
    ($($extractor:ident),*) => {$(
        impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for $extractor<T> {
            type Rejection = Problem;

            async fn from_request_parts(parts: &mut Parts, state: &S) -> Answer<Self> {
                let extracted = axum::extract::$extractor::from_request_parts(parts, state).await;
                extracted.map(|value| Self(value.0)).map_err(|why| Problem::new(why.status(), why.body_text()))
            }
        }
    )*};
}

with_problems!(Path, Query);
