//! The query parameters by which routes take a part of a long list.

use axum::http::StatusCode;
use insula_core::{Page, limits};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::problem::{Answer, Problem};

const USUAL_LIMIT: usize = 100;

/// With `after`, the oldest rows after that id. Otherwise the newest. Ascending either way.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// Only ids below this.
    pub before: Option<u64>,
    /// Only ids above this.
    pub after: Option<u64>,
    /// 100 by default, and 1000 at most.
    pub limit: Option<usize>,
}

pub fn limit(asked: Option<usize>) -> Answer<usize> {
    match asked.unwrap_or(USUAL_LIMIT) {
        limit @ ..=limits::QUERY_EVENTS => Ok(limit),
        _ => Err(Problem::new(
            StatusCode::BAD_REQUEST,
            format!("`limit` can be {} at most; ask page by page", limits::QUERY_EVENTS),
        )),
    }
}

impl Paging {
    pub fn page(&self) -> Answer<Page> {
        Ok(Page { before: self.before, after: self.after, limit: limit(self.limit)? })
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Older {
    /// ISO 8601, in the bot's zone if it has no offset. By default, all.
    pub before: Option<String>,
}
