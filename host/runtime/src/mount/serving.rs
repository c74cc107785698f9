//! A plugin that runs, and what it was last given.

use std::collections::BTreeMap;
use std::sync::Arc;

use insula_sandbox::{Environment, PluginFile, WasmPlugin};
use secrecy::SecretString;
use serde_json::{Map, Value};

use super::update::Update;
use crate::settings::MountSettings;

#[derive(Clone)]
pub(crate) struct Serving {
    pub plugin: Arc<WasmPlugin>,
    pub file: Arc<PluginFile>,
    pub given: Given,
    pub update: Option<Update>,
    /// The digest of an upgrade that did not start, and the settings that it was tried with.
    pub failed: Option<(String, MountSettings)>,
    /// What it answered when it was last told of new settings, if that was an error.
    pub refusal: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Given {
    pub environment: Environment,
    /// Changes when one of its secrets does.
    pub secrets: String,
    /// These two are what a rollback brings back.
    pub config: Map<String, Value>,
    pub secret_values: BTreeMap<String, SecretString>,
}
