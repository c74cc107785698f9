//! Plugins as wasm artifacts in an OCI registry.
//!
//! The requests are made here because the `oci-client` crate reads manifests, tokens and errors without a limit, and
//! sends the password to a token service that has no TLS.

mod login;
mod reference;
mod refusal;
mod session;

use std::collections::VecDeque;

use anyhow::{Context, Result, bail};
use clap::Args;
use insula_sandbox::{Manifest, PLUGIN_BYTES, interfaces_of};
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use serde_json::{Value, json};

use self::login::Login;
use self::reference::Reference;
use self::session::{Purpose, Session};
use super::download::{self, JSON_BYTES, parse_sha256, sha256};
use crate::print::list;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const READABLE: [&str; 4] = [
    MANIFEST,
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
];
const CONFIG: &str = "application/vnd.wasm.config.v0+json";
const LAYER: &str = "application/wasm";
/// How many of an index's manifests are read in search of the plugin.
const MOST_MANIFESTS: usize = 16;

#[derive(Args)]
pub struct Access {
    /// Sign in to the registry, in place of a login that Docker has stored. The password is read from
    /// INSULA_REGISTRY_PASSWORD, or asked for
    #[arg(long, value_name = "NAME")]
    username: Option<String>,
    /// Reach the registry without TLS, as is done for one on this machine
    #[arg(long)]
    plain_http: bool,
}

pub struct Registry {
    reference: Reference,
    login: Option<Login>,
}

fn digest_in(descriptor: &Value) -> Option<String> {
    Some(format!("sha256:{}", parse_sha256(descriptor["digest"].as_str()?).ok()?))
}

/// The digests of an index's entries that could be a component, the likeliest first.
fn candidates(index: &Value) -> Vec<String> {
    let could_fit = |entry: &&Value| entry["platform"].is_null() || entry["platform"]["architecture"] == "wasm";
    let mut entries: Vec<&Value> = list(&index["manifests"]).iter().filter(could_fit).collect();
    entries.sort_by_key(|entry| (entry["platform"]["os"] != "wasip2", entry["platform"]["os"] == "wasip1"));
    entries.into_iter().filter_map(digest_in).collect()
}

/// Returns it with its digest.
async fn pull_manifest(session: &mut Session, version: &str) -> Result<(Value, String)> {
    let url = session.reference.url(&format!("manifests/{version}"))?;
    let answer = session.send(url, |http, url| http.get(url).header(ACCEPT, READABLE.join(", "))).await?;
    let bytes = download::body("the artifact's manifest", answer, JSON_BYTES).await?;
    if version.starts_with("sha256:") {
        download::verify("the artifact's manifest", &bytes, version)?;
    }
    Ok((serde_json::from_slice(&bytes).unwrap_or_default(), sha256(&bytes)))
}

/// Returns the digest of the wasm layer in this manifest, or in one that it lists.
async fn find_layer(session: &mut Session, mut manifest: Value) -> Result<String> {
    let mut unread = VecDeque::new();
    for read in 0.. {
        if let Some(digest) =
            list(&manifest["layers"]).iter().find(|layer| layer["mediaType"] == LAYER).and_then(digest_in)
        {
            return Ok(digest);
        }
        unread.extend(candidates(&manifest));
        let Some(next) = unread.pop_front() else { break };
        if read == MOST_MANIFESTS {
            bail!("{} has no wasm artifact among the first {MOST_MANIFESTS} that it lists", session.reference.name);
        }
        manifest = pull_manifest(session, &next).await?.0;
    }
    bail!("{} is not a wasm artifact: it has no {LAYER} layer", session.reference.name)
}

/// Returns the blob's descriptor.
async fn push_blob(session: &mut Session, media_type: &str, bytes: bytes::Bytes) -> Result<Value> {
    let (digest, url) = (format!("sha256:{}", sha256(&bytes)), session.reference.url("blobs/uploads/")?);
    let opened = session.send(url, |http, url| http.post(url).header("content-length", 0)).await?;
    let location = opened.headers().get(LOCATION).and_then(|value| opened.url().join(value.to_str().ok()?).ok());
    let mut location = location.context("the registry gave no place to upload to")?;
    location.query_pairs_mut().append_pair("digest", &digest);
    let put = |http: &reqwest::Client, url| {
        http.put(url).header(CONTENT_TYPE, "application/octet-stream").body(bytes.clone())
    };
    session.send(location, put).await?;
    Ok(json!({ "mediaType": media_type, "digest": digest, "size": bytes.len() }))
}

impl Registry {
    pub fn at(reference: &str, access: &Access) -> Result<Self> {
        let reference = Reference::parse(reference, access.plain_http)?;
        Ok(Self { reference, login: access.username.as_deref().map(Login::given).transpose()? })
    }

    /// Returns the file, and its reference by digest.
    pub async fn pull(self) -> Result<(Vec<u8>, String)> {
        let mut session = Session::new(self.reference, self.login, Purpose::Pull)?;
        let version = session.reference.version.clone();
        let (manifest, pinned) = pull_manifest(&mut session, &version).await?;
        let digest = find_layer(&mut session, manifest).await?;
        let url = session.reference.url(&format!("blobs/{digest}"))?;
        let bytes =
            download::body("the file", session.send(url, |http, url| http.get(url)).await?, PLUGIN_BYTES).await?;
        download::verify("the file", &bytes, &digest)?;
        Ok((bytes, format!("{}@sha256:{pinned}", session.reference.name)))
    }

    /// Returns the artifact's reference by digest.
    pub async fn push(self, plugin: &Manifest, bytes: Vec<u8>) -> Result<String> {
        let mut session = Session::new(self.reference, self.login, Purpose::Push)?;
        let Reference { name, version, .. } = &session.reference;
        if version.starts_with("sha256:") {
            bail!("push to a tag, such as {name}:{}; the digest follows from the content", plugin.version);
        }
        let url = session.reference.url(&format!("manifests/{version}"))?;
        let (imports, exports) = interfaces_of(&bytes);
        let mut layer = push_blob(&mut session, LAYER, bytes.into()).await?;
        layer["annotations"] = json!({ "org.opencontainers.image.title": format!("{}.wasm", plugin.id) });
        let config = json!({
            "created": chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, true),
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [layer["digest"]],
            "component": { "imports": imports, "exports": exports },
        });
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": push_blob(&mut session, CONFIG, config.to_string().into()).await?,
            "layers": [layer],
            "annotations": {
                "org.opencontainers.image.version": plugin.version,
                "org.opencontainers.image.description": plugin.description,
            },
        });
        let manifest = manifest.to_string();
        session.send(url, |http, url| http.put(url).header(CONTENT_TYPE, MANIFEST).body(manifest.clone())).await?;
        Ok(format!("{}@sha256:{}", session.reference.name, sha256(manifest.as_bytes())))
    }
}
