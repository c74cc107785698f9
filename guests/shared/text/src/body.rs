use std::io::Read;

use flate2::read::MultiGzDecoder;
use insula_sdk::{Error, Result, http};

/// The start of a response's body, unpacked.
pub struct Body {
    pub bytes: Vec<u8>,
    /// There was more than the limit.
    pub is_cut: bool,
}

impl Body {
    /// The value for `Accept-Encoding`.
    pub const PACKINGS: &str = "gzip";

    /// The limit holds both before and after unpacking.
    pub async fn read(response: &http::Response, limit: usize) -> Result<Self> {
        let mut bytes = Vec::new();
        while bytes.len() <= limit
            && let Some(piece) = response.read().await?
        {
            bytes.extend(piece);
        }
        let mut is_cut = bytes.len() > limit;
        match response.header("content-encoding").unwrap_or_default().trim().to_ascii_lowercase().as_str() {
            "gzip" | "x-gzip" if !bytes.is_empty() => {
                let packed = std::mem::take(&mut bytes);
                let unpacked = MultiGzDecoder::new(&packed[..]).take(limit as u64 + 1).read_to_end(&mut bytes);
                if let (Err(why), false) = (unpacked, is_cut) {
                    return Err(Error::Failed(format!("the response is not the gzip that it claims to be: {why}")));
                }
            }
            packing @ ("br" | "zstd" | "deflate" | "compress") => {
                return Err(Error::Failed(format!("the response is packed with {packing}, which was not asked for")));
            }
            _ => {}
        }
        is_cut |= bytes.len() > limit;
        bytes.truncate(limit);
        Ok(Self { bytes, is_cut })
    }
}
