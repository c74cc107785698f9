//! How long a server asks to be left alone.

use chrono::DateTime;
use insula_sdk::{clock, http};

/// From `Retry-After`, as seconds or a date. A date that has passed gives less than zero.
pub fn retry_after_ms(response: &http::Response) -> Option<i64> {
    let value = response.header("retry-after")?;
    let until_date = || Some(DateTime::parse_from_rfc2822(&value).ok()?.timestamp_millis() - clock::now());
    value.trim().parse().ok().map(|seconds: i64| seconds.saturating_mul(1000)).or_else(until_date)
}
