//! `add`, `push` and `list`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use insula_sandbox::PLUGIN_BYTES;
use reqwest::{Method, Url};
use serde_json::{Value, json};

use super::registry::{Access, Registry};
use super::{download, file};
use crate::client::{Client, Options, Refusal};
use crate::print::{self, table, text};

#[derive(Args)]
pub struct Add {
    /// A file, an http(s) URL, or oci://REGISTRY/NAME with :TAG or @sha256:DIGEST
    source: String,
    /// The checksum that the file must have. A URL needs one
    #[arg(long, value_name = "HEX", value_parser = download::parse_sha256)]
    sha256: Option<String>,
    /// Replace the plugin with the same id, which upgrades its mounts
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    access: Access,
}

#[derive(Args)]
pub struct Push {
    file: PathBuf,
    /// oci://REGISTRY/NAME:TAG
    reference: String,
    #[command(flatten)]
    access: Access,
}

pub async fn upload(client: &Client, bytes: Vec<u8>, replace: bool, source: Option<String>) -> Result<Value> {
    let query = [("replace", Some(replace.to_string())), ("source", source)];
    client.send(client.request(Method::POST, &["plugins"]).query(&query).body(bytes)).await
}

impl Add {
    /// With a name under which the very same bytes can be had again.
    async fn fetch(&self) -> Result<(Vec<u8>, Option<String>)> {
        let source = &self.source;
        match source.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase()).as_deref() {
            Some("oci") => {
                Registry::at(source, &self.access)?.pull().await.map(|(bytes, pinned)| (bytes, Some(pinned)))
            }
            Some("http" | "https") => {
                let mut url: Url = source.parse().context("that is not a URL")?;
                self.sha256
                    .as_ref()
                    .context("a URL needs the file's checksum: give --sha256, as its author published it")?;
                let response =
                    download::client(&url)?.get(url.clone()).send().await.and_then(|sent| sent.error_for_status());
                let response =
                    response.map_err(reqwest::Error::without_url).context("the file could not be fetched")?;
                // These can hold a credential.
                let _cannot_fail = (url.set_query(None), url.set_username(""), url.set_password(None));
                Ok((download::body("the file", response, PLUGIN_BYTES).await?, Some(url.into())))
            }
            Some(scheme) => bail!("{scheme}:// is not known; give a file, an http(s) URL or an oci:// reference"),
            None => Ok((file::read(Path::new(source))?, None)),
        }
    }

    pub async fn run(self, options: &Options) -> Result<()> {
        let (bytes, source) = self.fetch().await?;
        self.sha256.iter().try_for_each(|expected| download::verify("the file", &bytes, expected))?;
        let added = options.with_client(false, async |client| upload(client, bytes, self.replace, source).await).await;
        let plugin = added.map_err(|why| match why.downcast_ref() {
            Some(Refusal(problem)) if problem["status"] == 409 => anyhow::anyhow!("{why}: add --replace"),
            _ => why,
        })?;
        let [id, version, digest] = ["id", "version", "digest"].map(|key| text(&plugin[key]));
        let pinned = plugin["source"].as_str().map(|source| format!("\n  from {source}")).unwrap_or_default();
        let mount = if plugin["kind"] == "persona" { format!("persona --plugin {id}") } else { id.clone() };
        let next = match print::list(&plugin["mounts"]) {
            [] => format!("Mount it with `insula world mount {mount}`."),
            mounts => format!("It is mounted as {}.", mounts.iter().map(text).collect::<Vec<_>>().join(", ")),
        };
        let still_old = |held: &Value| {
            let [bot, world, serving] = ["bot", "world", "serving"].map(|key| text(&held[key]));
            let why = held["update"]["reason"].as_str().unwrap_or("the upgrade is under way");
            format!("\n{bot}/{world} still runs {serving}: {why}")
        };
        let held: String = print::list(&plugin["heldBack"]).iter().map(still_old).collect();
        options.show(&plugin, || format!("Added {id} {version}\n  sha256:{digest}{pinned}\n{next}{held}"))
    }
}

impl Push {
    pub async fn run(self, options: &Options) -> Result<()> {
        let bytes = file::read(&self.file)?;
        let manifest =
            insula_sandbox::Manifest::of_component(&bytes).map_err(|why| why.context(self.file.display()))?;
        let pinned = Registry::at(&self.reference, &self.access)?.push(&manifest, bytes).await?;
        options
            .show(&json!({ "reference": pinned }), || format!("Pushed {} {}\n{pinned}", manifest.id, manifest.version))
    }
}

pub async fn list(client: &Client) -> Result<()> {
    let answer = client.get(&["plugins"]).await?;
    let row = |plugin: &Value| {
        let [id, version, kind, file] = ["id", "version", "kind", "file"].map(|key| text(&plugin[key]));
        let fault = plugin["error"].as_str().map(|why| format!("Cannot be used: {why}"));
        let about = fault.unwrap_or_else(|| text(&plugin["description"]));
        [id, version, kind, if plugin["bundled"] == true { "(bundled)".into() } else { file }, about]
    };
    client.show(&answer, || {
        table(["PLUGIN", "VERSION", "KIND", "FILE", ""], print::list(&answer["plugins"]).iter().map(row))
    })
}
