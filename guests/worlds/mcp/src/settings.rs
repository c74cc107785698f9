use std::collections::BTreeMap;

use insula_sdk::secrets::{self, Secret};
use insula_sdk::{Error, Result, mount, text};
use serde::Deserialize;

/// Programs that fetch the server which they are to run.
const LAUNCHERS: [&str; 5] = ["npx", "pnpx", "bunx", "uvx", "pipx"];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub url: String,
    pub headers: BTreeMap<String, String>,
    pub command: String,
    pub arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub folder: String,
    pub network: Option<bool>,
    pub key_name: String,
    pub tools: Vec<String>,
    pub instructions: bool,
    pub result_chars: usize,
    pub refresh_seconds: f64,
}

fn secret(name: &str) -> Option<Secret> {
    secrets::open(name).ok().filter(Secret::is_set)
}

impl Settings {
    pub fn now() -> Result<Self> {
        insula_sdk::settings()
    }

    pub fn is_downloaded(&self) -> bool {
        let program = self.command.trim().rsplit('/').next().unwrap_or_default();
        let is_dlx = ["pnpm", "yarn"].contains(&program) && self.arguments.first().is_some_and(|first| first == "dlx");
        is_dlx || LAUNCHERS.contains(&program)
    }

    /// Changes when the tools on offer could.
    pub fn fingerprint(&self) -> u64 {
        let server = (&self.url, &self.command, &self.arguments);
        text::fingerprint(&format!("{:?}", (server, &self.tools, self.instructions, mount::tool_prefix())))
    }

    /// Those that are set, and that this kind of server can be given.
    pub fn secrets(&self) -> Result<Vec<Secret>> {
        let (token, key) = (secret("token").filter(|_| !self.url.is_empty()), secret("key"));
        if key.is_some() && self.key_name.is_empty() {
            return Err(Error::Invalid("the secret `key` is set, but `key_name` does not say where it goes".into()));
        }
        Ok(token.into_iter().chain(key).collect())
    }
}
