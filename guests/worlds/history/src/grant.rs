//! Whether this World may see the whole history.

use insula_sdk::Result;
use insula_sdk::history::{self, Filter};

/// Without the grant the host shows a World only its own events, which would look like an empty past. It refuses a
/// query that names another source.
pub async fn check_grant() -> Result<()> {
    let nothing = Filter { source: Some("core".into()), to_cursor: Some(1), ..Filter::default() };
    history::range(nothing, 1).await.map(drop)
}
