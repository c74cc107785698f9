//! What the host logs, and how much of that it keeps.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Trace,
    Debug,
    #[default]
    Info,
    Warn,
    Error,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum LogArea {
    #[default]
    Host,
    Core,
    Store,
    Providers,
    Sandbox,
    /// What plugins write themselves.
    Plugins,
    Console,
}

/// `[logs]` in `insula.toml`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct LogSettings {
    pub level: LogLevel,
    pub areas: BTreeMap<LogArea, LogLevel>,
    /// For all the files together.
    pub max_mib: NonZeroU16,
    pub keep_days: Option<NonZeroU16>,
}

impl Default for LogSettings {
    fn default() -> Self {
        let max_mib = NonZeroU16::new(64).unwrap_or(NonZeroU16::MAX);
        Self { level: LogLevel::Info, areas: BTreeMap::new(), max_mib, keep_days: None }
    }
}
