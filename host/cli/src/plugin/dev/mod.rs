//! The author's loop: save, build, upgrade, read the log.

mod standby;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use notify::{RecursiveMode, Watcher};
use tokio::sync::{Notify, watch};

use self::standby::Standby;
use super::build::Build;
use super::install::upload;
use super::project::Language;
use crate::client::Client;
use crate::commands::{MountTerms, logs};
use crate::print::{self, text};

/// Lets an editor finish its several steps.
const SETTLE: Duration = Duration::from_millis(150);
/// What builds and tools write. So is everything hidden.
const OUTPUT: [&str; 6] = ["target", "dist", "node_modules", "__pycache__", "Cargo.lock", "package-lock.json"];

#[derive(Args)]
pub struct Dev {
    /// The project [default: the current directory]
    directory: Option<PathBuf>,
    /// The id to mount it under [default: the plugin's]
    #[arg(long = "as", value_name = "WORLD")]
    world: Option<String>,
    #[command(flatten)]
    terms: MountTerms,
}

fn is_source(relative: &Path) -> bool {
    // If this command's own output is kept in the project, each line of it would start another build.
    let is_log = |part: &str| part.ends_with(".log") || part == "nohup.out";
    let is_output = |part: &str| part.starts_with('.') || part.ends_with('~') || OUTPUT.contains(&part) || is_log(part);
    !relative.as_os_str().is_empty() && !relative.iter().any(|part| is_output(&part.to_string_lossy()))
}

/// Directory by directory, because the output directories hold many thousands.
fn watch_sources(watcher: &mut impl Watcher, directory: &Path) -> Result<()> {
    watcher.watch(directory, RecursiveMode::NonRecursive).with_context(|| directory.display().to_string())?;
    let entries = std::fs::read_dir(directory)?.flatten().filter(|entry| is_source(Path::new(&entry.file_name())));
    let mut directories = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    directories.try_for_each(|entry| watch_sources(watcher, &entry.path()))
}

impl Dev {
    /// Returns the mount's id.
    async fn install(&self, client: &Client, bot: &str, file: &Path, mounted: bool) -> Result<String> {
        let plugin = upload(client, super::file::read(file)?, true, None).await?;
        let id = text(&plugin["id"]);
        let usual = if plugin["kind"] == "persona" { "persona" } else { &id };
        let world = self.world.as_deref().unwrap_or(usual);
        let serving = client.get(&["bots", bot, "worlds", world]).await.unwrap_or_default();
        let update = &serving["update"];
        if mounted && update.is_object() && print::list(&update["grants"]).is_empty() {
            anyhow::bail!("{}", text(&update["reason"]));
        }
        if !mounted || serving["digest"] != plugin["digest"] {
            self.terms.mount(client, bot, world, &id).await?;
        }
        print::line(format!("{} {world}. Watching for changes.", if mounted { "Upgraded" } else { "Mounted" }))?;
        Ok(world.into())
    }

    pub async fn run(mut self, client: &Client) -> Result<()> {
        let (bot, build) = (client.bot().await?, Build { directory: self.directory.clone(), ..Build::default() });
        let project = build.project()?;
        let (language, mut standby) = (Language::of(&project)?, Standby::default());
        self.terms.read_secrets()?;
        let (project, saved) = (project.canonicalize()?, Arc::new(Notify::new()));
        let (root, noted) = (project.clone(), saved.clone());
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let changed = event.ok().filter(|event| !event.kind.is_access()).into_iter().flat_map(|event| event.paths);
            if changed.into_iter().any(|path| path.strip_prefix(&root).is_ok_and(is_source)) {
                noted.notify_one();
            }
        })?;

        let (mount, mut mounted) = watch::channel(None);
        let rebuilding = async {
            loop {
                watch_sources(&mut watcher, &project)?;
                let is_mounted = mount.borrow().is_some();
                let installing = async {
                    let file = match language {
                        Language::Python => build.save(standby.build(&project).await?)?,
                        Language::Rust | Language::Js => build.run().await?,
                    };
                    self.install(client, &bot, &file, is_mounted).await
                };
                match installing.await {
                    Ok(world) => drop(mount.send_replace(Some(world))),
                    Err(why) => {
                        let then =
                            if is_mounted { "The last good version goes on serving" } else { "Nothing is mounted" };
                        eprintln!("{}\n{then}. Watching for changes.", print::plain(&format!("{why:#}")));
                    }
                }
                standby.prepare().await;
                saved.notified().await;
                while tokio::time::timeout(SETTLE, saved.notified()).await.is_ok() {}
            }
        };
        let since = logs::newest(client).await?;
        let following = async {
            let world = mounted.wait_for(Option::is_some).await?.clone();
            logs::follow(client, vec![("bot", Some(bot.clone())), ("mount", world)], since).await
        };
        tokio::select! {
            failed = rebuilding => failed,
            failed = following => failed,
            _ = tokio::signal::ctrl_c() => Ok(()),
        }
    }
}
