//! Fetches from servers that nobody vouches for: bounded in size and time, and checked against a digest.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use insula_providers::is_loopback;
use reqwest::{Client, Response, Url};
use sha2::{Digest, Sha256};

/// Of a manifest, a token or a refusal.
pub const JSON_BYTES: usize = 4 << 20;

pub fn client(server: &Url) -> Result<Client> {
    client_waiting(server, Duration::from_secs(120))
}

/// The wait for an answer begins with the request, so it includes the whole upload.
pub fn upload_client(server: &Url) -> Result<Client> {
    client_waiting(server, Duration::from_secs(30 * 60))
}

fn client_waiting(server: &Url, silence: Duration) -> Result<Client> {
    insula_providers::install_tls();
    let agent = concat!("insula/", env!("CARGO_PKG_VERSION"));
    let builder = Client::builder().user_agent(agent).connect_timeout(Duration::from_secs(30));
    // A proxy has a loopback of its own, and would see passwords that no TLS covers.
    let builder = if is_loopback(server) { builder.no_proxy() } else { builder };
    builder.read_timeout(silence).build().context("TLS cannot be set up")
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub fn parse_sha256(text: &str) -> Result<String, &'static str> {
    let digits = text.trim().to_ascii_lowercase().replace("sha256:", "");
    let is_sum = digits.len() == 64 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    is_sum.then_some(digits).ok_or("a SHA-256 is 64 hexadecimal digits")
}

pub fn verify(what: &str, bytes: &[u8], expected: &str) -> Result<()> {
    let (found, expected) = (sha256(bytes), expected.trim_start_matches("sha256:"));
    if found != expected {
        bail!("{what} has the SHA-256 checksum {found}, not the digest {expected}, so nothing was added");
    }
    Ok(())
}

pub async fn body(what: &str, mut response: Response, limit: usize) -> Result<Vec<u8>> {
    let announced = response.content_length().unwrap_or(0).try_into().unwrap_or(usize::MAX);
    insula_core::limits::fits(what, announced, limit)?;
    let mut bytes = Vec::new();
    while let Some(piece) =
        response.chunk().await.map_err(reqwest::Error::without_url).context("the download broke off")?
    {
        bytes.extend(piece);
        insula_core::limits::fits(what, bytes.len(), limit)?;
    }
    Ok(bytes)
}
