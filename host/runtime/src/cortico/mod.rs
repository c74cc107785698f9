//! Moves a bot in from a Cortico deployment, and writes its events and usage back in Cortico's form.
//!
//! An import is put together in a hidden directory, and becomes a bot by one rename. The source is only read.

mod events;
mod export;
mod files;
mod providers;
mod reading;
mod session;
mod settings;
mod usage;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use insula_core::{Error, MountSpec, Result, Store};
use insula_store::SqliteStore;
use serde::Serialize;

pub use self::export::export;
use crate::files::explain;
use crate::home::{DATABASE, Home};

const STAGING: &str = ".import-";
/// Lines in one transaction.
const BATCH: usize = 5000;
const EXAMPLES: usize = 10;

/// Things of one kind that could not be carried over as they were.
#[derive(Debug, Default, Serialize)]
pub struct Remark {
    pub count: u64,
    pub examples: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub bot: String,
    pub carried: BTreeMap<&'static str, u64>,
    /// By what happened to them.
    pub remarks: BTreeMap<&'static str, Remark>,
}

impl Report {
    fn count(&mut self, what: &'static str, more: usize) {
        *self.carried.entry(what).or_default() += more as u64;
    }

    fn remark(&mut self, what: &'static str, example: impl ToString) {
        let remark = self.remarks.entry(what).or_default();
        remark.count += 1;
        if remark.examples.len() < EXAMPLES {
            remark.examples.push(example.to_string());
        }
    }
}

/// Told what is being read, and how many of its bytes have been, of how many.
pub type Progress<'a> = &'a dyn Fn(&str, u64, u64);

struct Import<'a> {
    source: PathBuf,
    data: PathBuf,
    target: PathBuf,
    store: SqliteStore,
    report: Report,
    progress: Progress<'a>,
}

fn name_for(source: &Path) -> String {
    let name = source.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name: String =
        name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' }).take(32).collect();
    Some(name.trim_matches('-').to_owned()).filter(|name| MountSpec::check_id(name).is_ok()).unwrap_or("cortico".into())
}

/// Whether or not it exists yet, and through any links.
fn lies_in(path: &Path, directory: &Path) -> bool {
    path.ancestors().find_map(|part| part.canonicalize().ok()).is_some_and(|real| real.starts_with(directory))
}

/// With no name, the bot is named after the deployment's directory.
pub async fn import(home: &Home, source: &Path, name: Option<&str>, progress: Progress<'_>) -> Result<Report> {
    let source = source.canonicalize().map_err(|why| explain(source, why))?;
    if !["deployment.json", "config.json", "data", "memory"].iter().any(|part| reading::find(&source, part).exists()) {
        let advice = "give the directory that holds deployment.json, config.json and data/";
        return Err(Error::invalid(format!("{} is not a Cortico deployment; {advice}", source.display())));
    }
    if lies_in(home.path(), &source) {
        return Err(Error::invalid("the home lies inside the deployment, which must stay untouched"));
    }
    let name = name.map_or_else(|| name_for(&source), String::from);
    MountSpec::check_id(&name)?;
    if home.bots().join(&name).exists() {
        return Err(Error::conflict(format!("there is already a bot {name:?}; choose another name with --bot")));
    }
    home.create()?;
    let lock = fs::File::create(home.path().join("import.lock")).map_err(|why| explain(home.path(), why))?;
    lock.try_lock().map_err(|_| Error::conflict("another import into this home is under way"))?;
    for entry in fs::read_dir(home.path()).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(STAGING) {
            let _left_by_a_killed_import = fs::remove_dir_all(entry.path());
        }
    }
    let staging =
        tempfile::Builder::new().prefix(STAGING).tempdir_in(home.path()).map_err(|why| explain(home.path(), why))?;
    let (target, bot) = (staging.path().join(&name), home.bots().join(&name));
    fs::create_dir_all(target.join("data")).map_err(|why| explain(&target, why))?;

    let store = SqliteStore::open(&target.join(DATABASE))?;
    let report = Report { bot: name, ..Report::default() };
    let mut import = Import { data: source.join("data"), source, target: target.clone(), store, report, progress };
    let additions = import.carry(home).await?;
    let Import { store, report, .. } = import;
    drop(store);
    crate::data::expect_database(&target)?;
    additions.save_then(home, || {
        fs::create_dir_all(home.bots())
            .and_then(|()| crate::files::rename(&target, &bot))
            .map_err(|why| explain(&bot, why))
    })?;
    Ok(report)
}

impl Import<'_> {
    async fn carry(&mut self, home: &Home) -> Result<providers::Additions> {
        let config = self.object(&reading::find(&self.source, "config.json"))?;
        let path = |key: &str| reading::find(&self.source, config["paths"][key].as_str().unwrap_or(key));
        let memory = path("memory");
        self.data = path("data");
        for (key, place) in [("memory", &memory), ("data", &self.data)] {
            if config["paths"][key].is_string() && !place.exists() {
                self.report.remark("directories that `paths` names were not found", place.display());
            }
        }
        if memory.canonicalize().is_ok_and(|memory| lies_in(home.path(), &memory)) {
            return Err(Error::invalid("the home lies inside the deployment's Memory, which must stay untouched"));
        }
        let state = self.object(&reading::find(&self.data, "core-state.json"))?;
        let (additions, provider) = self.providers(home, &config)?;
        let zone = self.settings(&config, &provider)?;
        self.memory(&memory).await?;
        self.prompts()?;
        self.attachments().await?;
        self.timers(zone).await?;
        let framed = self.session(&state).await?;
        self.events(&state, framed, zone).await?;
        self.usage(zone).await?;

        (self.progress)("the search index", 0, 1);
        self.store.index_all().await?;
        self.store.usage_days(zone, Default::default(), Default::default()).await?;
        (self.progress)("the search index", 1, 1);
        Ok(additions)
    }
}
