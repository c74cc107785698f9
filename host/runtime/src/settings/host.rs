//! What `insula.toml` holds.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};

use insula_core::{Error, MountSpec, Result};
use insula_providers::ProviderConfig;
use serde::Deserialize;

use super::logs::LogSettings;
use super::parsing::Checked;
use crate::defaults::OFFLINE;

pub(crate) const NEW_HOST: &str = r#"# Edits to this file apply as you save them, except for `listen` and `hooks_listen`.
listen = "127.0.0.1:7788"

# `insula provider add` writes a table like this one.
#
# [providers.local]
# kind = "openai-chat"
# base_url = "http://127.0.0.1:8080/v1"
# model = "some-model"
"#;

pub fn check_provider_name(name: &str) -> Result<()> {
    if name == OFFLINE {
        return Err(Error::invalid("`offline` is built in; choose another name"));
    }
    MountSpec::check_id(name)
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HostSettings {
    pub listen: SocketAddr,
    /// A listener that serves only `/hooks`, so that they can be public while the console is not.
    pub hooks_listen: Option<SocketAddr>,
    /// Names that the console may be reached under, beside `localhost` and any address.
    pub allowed_hosts: Vec<String>,
    pub(crate) logs: LogSettings,
    pub(crate) providers: BTreeMap<String, ProviderConfig>,
}

impl Default for HostSettings {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 7788).into(),
            hooks_listen: None,
            allowed_hosts: Vec::new(),
            logs: LogSettings::default(),
            providers: BTreeMap::new(),
        }
    }
}

impl Checked for HostSettings {
    fn check(&self) -> Result<(), (Vec<&str>, String)> {
        let is_host = |name: &&String| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-:[]".contains(c))
        };
        if let Some(name) = self.allowed_hosts.iter().find(|name| !is_host(name)) {
            return Err((vec!["allowed_hosts"], format!("{name:?} is not a host name, such as \"bots.example.org\"")));
        }
        self.providers.iter().try_for_each(|(name, config)| {
            let named = check_provider_name(name).map_err(|why| why.message);
            named.and_then(|()| config.check()).map_err(|why| (vec!["providers", name], why))
        })
    }
}
