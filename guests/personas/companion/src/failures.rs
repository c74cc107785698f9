//! Failures that only the log hears of.

use insula_sdk::Result;

/// For a step whose failure must not take the rest of its hook with it.
pub fn logged<T: Default>(what: &str, result: Result<T>) -> T {
    result.unwrap_or_else(|why| {
        log::warn!("{what} failed: {}", why.message());
        T::default()
    })
}
