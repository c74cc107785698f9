//! This process's log.

use std::path::PathBuf;
use std::sync::Arc;

use chrono::Utc;
use insula_core::Result;
use insula_masking::mask;
use parking_lot::{Mutex, RwLock};
use tracing::Subscriber;
use tracing_subscriber::Layer;
use tracing_subscriber::registry::LookupSpan;

use super::erasing::Mentions;
use super::files;
use super::layer::{self, Sink};
use super::line::{LogLine, LogQuery};
use super::runs::{self, Run};
use crate::files::explain;
use crate::home::Home;
use crate::random::random_hex;
use crate::settings::{LogArea, LogLevel, LogSettings};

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

    /// Of libraries it takes only warnings and errors.
    pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(self: &Arc<Self>) -> impl Layer<S> + use<S> {
        layer::writing_to::<S>(self.clone())
    }

    /// Ascending by id. They are masked again, for the secrets that have become known since they were written.
    pub async fn read(&self, query: LogQuery, limit: usize) -> Result<Vec<LogLine>> {
        let directory = self.directory.clone();
        let masked = |line: LogLine| LogLine { message: mask(&line.message), ..line };
        crate::files::blocking(move || Ok(files::read(&directory, &query, limit).into_iter().map(masked).collect()))
            .await
    }

    /// Oldest first, holding one file at a time. Blocks.
    pub(crate) fn mentioning<'a>(&self, mentions: &'a Mentions) -> impl Iterator<Item = LogLine> + use<'a> {
        let lines = files::list(&self.directory).into_iter().flat_map(|(_, path)| files::lines(&path));
        lines.filter(|line| mentions.include(line))
    }

    /// Takes those lines out of the files. Logging waits only while a file that has some is written anew. Blocks.
    pub(crate) fn erase(&self, mentions: &Mentions) -> Result<()> {
        for (first, path) in files::list(&self.directory) {
            if files::without(&path, mentions).map_err(|why| explain(&path, why))?.is_some() {
                let erased = match &mut *self.writer.lock() {
                    Some(writer) => writer.erase(first, &path, mentions),
                    None => files::Writer::new(&self.directory).erase(first, &path, mentions),
                };
                erased.map_err(|why| explain(&path, why))?;
            }
        }
        Ok(())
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

impl Sink for Logs {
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
}
