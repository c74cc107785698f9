use async_trait::async_trait;
use bytes::Bytes;

use crate::types::{Blob, Result};

/// Decodes and encodes, which Core does not do itself.
#[async_trait]
pub trait Pictures: Send + Sync {
    /// The picture in one of these media types, upright and within vendors' limits. None if it is so already.
    async fn fit(&self, picture: Bytes, accepts: &[String]) -> Result<Option<Blob>>;
}
