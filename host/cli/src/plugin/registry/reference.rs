//! `oci://REGISTRY/NAME:TAG`, or with `@sha256:DIGEST`.

use anyhow::{Context, Result};
use insula_providers::is_loopback;
use reqwest::Url;

use crate::plugin::download::parse_sha256;

pub struct Reference {
    /// As it was written, with its port.
    pub registry: String,
    /// `oci://REGISTRY/NAME`.
    pub name: String,
    /// Ends in `/v2/NAME/`.
    pub base: Url,
    /// A tag or a digest.
    pub version: String,
}

impl Reference {
    pub fn parse(text: &str, plain_http: bool) -> Result<Self> {
        let malformed = || format!("{text:?} is not a reference; write oci://REGISTRY/NAME:TAG, in lower case");
        let (registry, rest) = text.trim_start_matches("oci://").split_once('/').with_context(malformed)?;
        let (named, digest) = rest.split_once('@').map_or((rest, None), |(named, digest)| (named, Some(digest)));
        let (repository, tag) = named.split_once(':').unwrap_or((named, "latest"));
        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        let is_valid = repository.split('/').all(is_word) && repository == repository.to_lowercase() && is_word(tag);
        let host = if registry == "docker.io" { "registry-1.docker.io" } else { registry };
        let base = Url::parse(&format!("https://{host}/v2/{repository}/")).ok();
        let mut base = base.filter(|base| is_valid && base.username().is_empty()).with_context(malformed)?;
        if plain_http || is_loopback(&base) {
            base = format!("http://{host}/v2/{repository}/").parse()?;
        }
        let digest = digest.map(parse_sha256).transpose().map_err(anyhow::Error::msg).with_context(malformed)?;
        Ok(Self {
            registry: registry.into(),
            name: format!("oci://{registry}/{repository}"),
            version: digest.map_or(tag.into(), |digest| format!("sha256:{digest}")),
            base,
        })
    }

    pub fn url(&self, path: &str) -> Result<Url> {
        Ok(self.base.join(&format!("./{path}"))?)
    }
}
