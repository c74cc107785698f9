//! An import, part by part. The bot joins the home only once all of them are in.

use std::path::Path;

use insula_core::{Error, MountSpec, Result};
use insula_runtime::Home;
use insula_runtime::transfer::{Additions, Arrival, explain};

use crate::job::Job;
use crate::reading::{find, object};
use crate::report::{Progress, Report};
use crate::{events, files, providers, session, settings, usage};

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
    if !["deployment.json", "config.json", "data", "memory"].iter().any(|part| find(&source, part).exists()) {
        let advice = "give the directory that holds deployment.json, config.json and data/";
        return Err(Error::invalid(format!("{} is not a Cortico deployment; {advice}", source.display())));
    }
    if lies_in(home.path(), &source) {
        return Err(Error::invalid("the home lies inside the deployment, which must stay untouched"));
    }
    let name = name.map_or_else(|| name_for(&source), String::from);
    let bot = Arrival::begin(home, &name).await?;
    let report = Report { bot: name, ..Report::default() };
    let mut job = Job { data: source.join("data"), source, bot, report, progress };
    let additions = carry(&mut job, home).await?;
    job.bot.join(additions)?;
    Ok(job.report)
}

async fn carry(job: &mut Job<'_>, home: &Home) -> Result<Additions> {
    let config = object(&find(&job.source, "config.json"), &mut job.report)?;
    let path = |key: &str| find(&job.source, config["paths"][key].as_str().unwrap_or(key));
    let memory = path("memory");
    job.data = path("data");
    for (key, place) in [("memory", &memory), ("data", &job.data)] {
        if config["paths"][key].is_string() && !place.exists() {
            job.report.remark("directories that `paths` names were not found", place.display());
        }
    }
    if memory.canonicalize().is_ok_and(|memory| lies_in(home.path(), &memory)) {
        return Err(Error::invalid("the home lies inside the deployment's Memory, which must stay untouched"));
    }
    let state = object(&find(&job.data, "core-state.json"), &mut job.report)?;
    let (additions, provider) = providers::carry(job, &config)?;
    let zone = settings::carry(job, &config, provider)?;
    files::memory(job, &memory).await?;
    files::prompts(job)?;
    files::attachments(job).await?;
    files::timers(job, zone).await?;
    let framed = session::carry(job, &state).await?;
    events::carry(job, &state, framed, zone).await?;
    usage::carry(job, zone).await?;

    (job.progress)("the search index", 0, 1);
    job.bot.store().index_all().await?;
    job.bot.store().usage_days(zone, Default::default(), Default::default()).await?;
    (job.progress)("the search index", 1, 1);
    Ok(additions)
}
