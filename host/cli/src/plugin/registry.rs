//! Plugins as wasm artifacts in an OCI registry: the four requests that takes, and signing in.

use std::collections::HashMap;
use std::net::IpAddr;

use anyhow::{Context, Result, bail};
use clap::Args;
use insula_sandbox::{Manifest, PLUGIN_BYTES, interfaces_of};
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION, WWW_AUTHENTICATE};
use reqwest::{RequestBuilder, Response, StatusCode, Url};
use serde_json::{Value, json};

use super::download::{self, parse_sha256, sha256};
use crate::print::{list, text};

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG: &str = "application/vnd.wasm.config.v0+json";
const LAYER: &str = "application/wasm";
const JSON_BYTES: usize = 4 << 20;
const PASSWORD: &str = "INSULA_REGISTRY_PASSWORD";

#[derive(Args)]
pub struct Access {
    /// Sign in to the registry. The password is read from INSULA_REGISTRY_PASSWORD, or asked for
    #[arg(long, value_name = "NAME")]
    username: Option<String>,
    /// Reach the registry without TLS, as is done for one on this machine
    #[arg(long)]
    plain_http: bool,
}

enum Credential {
    None,
    Basic,
    Token(String),
}

pub struct Registry {
    http: reqwest::Client,
    /// `oci://REGISTRY/NAME`.
    name: String,
    /// Ends in `/v2/NAME/`.
    base: Url,
    /// A tag or a digest.
    version: String,
    login: Option<(String, String)>,
    credential: Credential,
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// The parameters of `Bearer realm="…",scope="a,b"`.
fn challenge_parameters(challenge: &str) -> HashMap<String, &str> {
    let pieces: Vec<&str> = challenge.split('"').collect();
    let name = |before: &str| before.trim_end_matches('=').rsplit([' ', ',']).next().unwrap_or_default().to_lowercase();
    pieces.chunks_exact(2).map(|pair| (name(pair[0]), pair[1])).collect()
}

impl Registry {
    pub fn at(reference: &str, access: &Access) -> Result<Self> {
        let malformed = || format!("{reference:?} is not a reference; write oci://REGISTRY/NAME:TAG, in lower case");
        let (registry, rest) = reference.trim_start_matches("oci://").split_once('/').with_context(malformed)?;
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
        if access.plain_http || is_loopback(&base) {
            base = format!("http://{host}/v2/{repository}/").parse()?;
        }
        let digest = digest.map(parse_sha256).transpose().map_err(anyhow::Error::msg).with_context(malformed)?;
        let password = || std::env::var(PASSWORD).or_else(|_| crate::commands::read_secret("the registry's password"));
        Ok(Self {
            http: download::client()?,
            name: format!("oci://{registry}/{repository}"),
            version: digest.map_or(tag.into(), |digest| format!("sha256:{digest}")),
            login: access.username.clone().map(|name| password().map(|password| (name, password))).transpose()?,
            credential: Credential::None,
            base,
        })
    }

    fn with_login(&self, request: RequestBuilder) -> RequestBuilder {
        self.login.iter().fold(request, |request, (name, password)| request.basic_auth(name, Some(password)))
    }

    async fn sign_in(&mut self, challenge: &str) -> Result<()> {
        let mut parameters = challenge_parameters(challenge);
        let realm = parameters.remove("realm").filter(|_| challenge.to_lowercase().starts_with("bearer"));
        let Some(realm) = realm.and_then(|realm| Url::parse(realm).ok()) else {
            self.credential = Credential::Basic;
            return Ok(());
        };
        if realm.scheme() != "https" && self.base.scheme() == "https" {
            bail!("the registry wants its password sent without TLS, to {realm}");
        }
        parameters.retain(|name, _| name == "service" || name == "scope");
        let answer = self.with_login(self.http.get(realm).query(&parameters)).send().await;
        let answer = answer.context("signing in failed")?;
        let status = answer.status();
        if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS {
            bail!("signing in failed: the registry's token service answered {status}; try again later");
        }
        let answer = download::body("the token", answer, JSON_BYTES).await?;
        let answer: Value = serde_json::from_slice(&answer).unwrap_or_default();
        let token = answer["token"].as_str().or(answer["access_token"].as_str());
        self.credential = token.map_or(Credential::None, |token| Credential::Token(token.into()));
        Ok(())
    }

    /// Signs in if the registry asks for that.
    async fn send(&mut self, url: Url, request: impl Fn(&reqwest::Client, Url) -> RequestBuilder) -> Result<Response> {
        let mut signed_in = false;
        let response = loop {
            let plain = request(&self.http, url.clone());
            let sent = match &self.credential {
                _ if url.origin() != self.base.origin() => plain,
                Credential::None => plain,
                Credential::Basic => self.with_login(plain),
                Credential::Token(token) => plain.bearer_auth(token),
            };
            let response = sent.send().await.map_err(reqwest::Error::without_url);
            let response = response.with_context(|| format!("the registry of {} cannot be reached", self.name))?;
            if response.status() != StatusCode::UNAUTHORIZED || std::mem::replace(&mut signed_in, true) {
                break response;
            }
            // Whoever writes the challenge chooses where the password goes.
            if response.url().origin() != self.base.origin() {
                bail!("the registry of {} keeps its files on another server, which refused the request", self.name);
            }
            let challenge = response.headers().get(WWW_AUTHENTICATE).and_then(|value| value.to_str().ok());
            self.sign_in(challenge.unwrap_or_default()).await?;
        };
        let (status, name) = (response.status(), &self.name);
        match status.as_u16() {
            200..300 => Ok(response),
            401 | 403 if self.login.is_some() => bail!("the registry refused that --username and password for {name}"),
            401 | 403 => {
                bail!("the registry wants you to sign in for {name}; give --username, and the password in {PASSWORD}")
            }
            404 => bail!("{name} with {} was not found in the registry", self.version),
            _ => {
                let said = download::body("the answer", response, JSON_BYTES).await.unwrap_or_default();
                let said: Value = serde_json::from_slice(&said).unwrap_or_default();
                bail!("the registry answered {status}: {}", text(&said["errors"][0]["message"]))
            }
        }
    }

    fn url(&self, path: &str) -> Result<Url> {
        Ok(self.base.join(&format!("./{path}"))?)
    }

    /// Returns the file, and its reference by digest.
    pub async fn pull(mut self) -> Result<(Vec<u8>, String)> {
        let url = self.url(&format!("manifests/{}", self.version))?;
        let accepted = format!("{MANIFEST}, application/vnd.docker.distribution.manifest.v2+json");
        let manifest = self.send(url, |http, url| http.get(url).header(ACCEPT, &accepted)).await?;
        let manifest = download::body("the artifact's manifest", manifest, JSON_BYTES).await?;
        if self.version.starts_with("sha256:") {
            download::verify("the artifact's manifest", &manifest, &self.version)?;
        }
        let described: Value = serde_json::from_slice(&manifest).unwrap_or_default();
        let layer = list(&described["layers"]).iter().find(|layer| layer["mediaType"] == LAYER);
        let digest = layer.and_then(|layer| parse_sha256(layer["digest"].as_str()?).ok());
        let digest =
            digest.with_context(|| format!("{} is not a wasm artifact: it has no {LAYER} layer", self.name))?;
        let layer = self.send(self.url(&format!("blobs/sha256:{digest}"))?, |http, url| http.get(url)).await?;
        let bytes = download::body("the file", layer, PLUGIN_BYTES).await?;
        download::verify("the file", &bytes, &digest)?;
        Ok((bytes, format!("{}@sha256:{}", self.name, sha256(&manifest))))
    }

    /// Returns the blob's descriptor.
    async fn push_blob(&mut self, media_type: &str, bytes: bytes::Bytes) -> Result<Value> {
        let digest = format!("sha256:{}", sha256(&bytes));
        let opened =
            self.send(self.url("blobs/uploads/")?, |http, url| http.post(url).header("content-length", 0)).await?;
        let location = opened.headers().get(LOCATION).and_then(|value| opened.url().join(value.to_str().ok()?).ok());
        let mut location = location.context("the registry gave no place to upload to")?;
        location.query_pairs_mut().append_pair("digest", &digest);
        let put = |http: &reqwest::Client, url| {
            http.put(url).header(CONTENT_TYPE, "application/octet-stream").body(bytes.clone())
        };
        self.send(location, put).await?;
        Ok(json!({ "mediaType": media_type, "digest": digest, "size": bytes.len() }))
    }

    /// Returns the artifact's reference by digest.
    pub async fn push(mut self, plugin: &Manifest, bytes: Vec<u8>) -> Result<String> {
        if self.version.starts_with("sha256:") {
            bail!("push to a tag, such as {}:{}; the digest follows from the content", self.name, plugin.version);
        }
        self.http = download::upload_client()?;
        let (imports, exports) = interfaces_of(&bytes);
        let mut layer = self.push_blob(LAYER, bytes.into()).await?;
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
            "config": self.push_blob(CONFIG, config.to_string().into()).await?,
            "layers": [layer],
            "annotations": {
                "org.opencontainers.image.version": plugin.version,
                "org.opencontainers.image.description": plugin.description,
            },
        });
        let (url, manifest) = (self.url(&format!("manifests/{}", self.version))?, manifest.to_string());
        self.send(url, |http, url| http.put(url).header(CONTENT_TYPE, MANIFEST).body(manifest.clone())).await?;
        Ok(format!("{}@sha256:{}", self.name, sha256(manifest.as_bytes())))
    }
}
