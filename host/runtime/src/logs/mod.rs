//! The host's log: JSON Lines in the home's `logs/`, each tied to its run, bot, mount, round and call.

mod files;
mod layer;
mod runs;

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::sync::Arc;

use chrono::Utc;
use insula_core::{Millis, Result};
use insula_masking::mask;
use parking_lot::{Mutex, RwLock};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

pub use self::runs::Run;
use crate::home::{Home, random_hex};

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
pub struct LogSettings {
    level: LogLevel,
    areas: BTreeMap<LogArea, LogLevel>,
    /// For all the files together.
    max_mib: NonZeroU16,
    keep_days: Option<NonZeroU16>,
}

impl Default for LogSettings {
    fn default() -> Self {
        let max_mib = NonZeroU16::new(64).unwrap_or(NonZeroU16::MAX);
        Self { level: LogLevel::Info, areas: BTreeMap::new(), max_mib, keep_days: None }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct LogLine {
    /// Rises with each line, across restarts.
    pub id: u64,
    pub ts: Millis,
    pub level: LogLevel,
    pub area: LogArea,
    pub run: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bot: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mount: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub round: Option<u64>,
    /// The model's id for the tool call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    pub message: String,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct LogQuery {
    /// This level and those above it.
    pub level: Option<LogLevel>,
    pub area: Option<LogArea>,
    pub run: Option<String>,
    pub bot: Option<String>,
    pub mount: Option<String>,
    pub round: Option<u64>,
    pub call: Option<String>,
    /// Part of the message, in any letter case.
    pub text: Option<String>,
    /// Only ids below this.
    pub before: Option<u64>,
    /// Only ids above this, and then the oldest in place of the newest.
    pub after: Option<u64>,
    /// 100 by default, and 1000 at most.
    pub limit: Option<usize>,
}

impl LogQuery {
    fn matches(&self, line: &LogLine) -> bool {
        fn same<T: PartialEq>(wanted: Option<&T>, found: Option<&T>) -> bool {
            wanted.is_none() || wanted == found
        }
        Some(line.level) >= self.level
            && self.before.is_none_or(|before| line.id < before)
            && same(self.area.as_ref(), Some(&line.area))
            && same(self.run.as_ref(), Some(&line.run))
            && same(self.bot.as_ref(), line.bot.as_ref())
            && same(self.mount.as_ref(), line.mount.as_ref())
            && same(self.round.as_ref(), line.round.as_ref())
            && same(self.call.as_ref(), line.call.as_ref())
            && self.text.as_ref().is_none_or(|text| line.message.to_lowercase().contains(&text.to_lowercase()))
    }
}

pub struct Logs {
    /// Names this process lifetime.
    pub run: Arc<str>,
    directory: PathBuf,
    settings: RwLock<LogSettings>,
    /// None until this process has the home to itself.
    writer: Mutex<Option<files::Writer>>,
}

impl Logs {
    pub fn new(home: &Home) -> Result<Arc<Self>> {
        let run = format!("r-{}-{}", Utc::now().format("%Y%m%d-%H%M%S"), random_hex::<2>()?).into();
        let (settings, writer) = Default::default();
        Ok(Arc::new(Self { run, directory: home.path().join("logs"), settings, writer }))
    }

    pub(crate) fn begin(&self) {
        *self.writer.lock() = Some(files::Writer::new(&self.directory));
        runs::note(&self.directory, &self.run, false);
    }

    pub(crate) fn end(&self) {
        if self.writer.lock().is_some() {
            runs::note(&self.directory, &self.run, true);
        }
    }

    pub(crate) fn configure(&self, settings: &LogSettings) {
        self.settings.write().clone_from(settings);
        self.prune();
    }

    pub(crate) fn prune(&self) {
        let settings = self.settings.read().clone();
        self.writer.lock().iter_mut().for_each(|writer| writer.prune(&settings));
    }

    fn wants(&self, area: LogArea, level: LogLevel) -> bool {
        let settings = self.settings.read();
        level >= *settings.areas.get(&area).unwrap_or(&settings.level)
    }

    fn write(&self, line: LogLine) {
        let settings = self.settings.read().clone();
        let message = mask(&line.message);
        if let Some(writer) = &mut *self.writer.lock() {
            writer.write(LogLine { run: self.run.to_string(), message, ..line }, &settings);
        }
    }

    /// Ascending by id. They are masked again, for the secrets that have become known since they were written.
    pub async fn read(&self, query: LogQuery, limit: usize) -> Result<Vec<LogLine>> {
        let directory = self.directory.clone();
        let masked = |line: LogLine| LogLine { message: mask(&line.message), ..line };
        crate::files::blocking(move || Ok(files::read(&directory, &query, limit).into_iter().map(masked).collect()))
            .await
    }

    /// Newest first.
    pub fn runs(&self) -> Vec<Run> {
        runs::read(&self.directory)
    }

    pub fn bytes(&self) -> u64 {
        files::list(&self.directory).iter().filter_map(|(_, path)| path.metadata().ok()).map(|file| file.len()).sum()
    }

    pub fn clear(&self) {
        let mut writer = self.writer.lock();
        writer.iter_mut().for_each(files::Writer::close);
        files::list(&self.directory).iter().for_each(|(_, path)| drop(std::fs::remove_file(path)));
    }
}
