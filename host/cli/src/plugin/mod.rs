//! `insula plugin`: making, checking, sharing and installing plugins.

mod build;
mod check;
mod dev;
mod download;
mod file;
mod install;
mod project;
mod registry;
mod section;
mod translations;

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use crate::client::Options;

#[derive(Subcommand)]
pub enum Command {
    /// Make a project for a World or a Persona
    New {
        /// The plugin's id, and the directory to make
        name: String,
        #[arg(long)]
        lang: project::Language,
        /// Make a Persona in place of a World
        #[arg(long)]
        persona: bool,
    },
    /// Build a project, and print the file's path
    Build(build::Build),
    /// Find what would keep a file from being mounted, and show what it asks for
    Check { file: PathBuf },
    /// Rebuild at each save, upgrade the mounted plugin, and show its log
    Dev(dev::Dev),
    /// Put a plugin into the plugins directory
    Add(install::Add),
    /// Publish a file to an OCI registry
    Push(install::Push),
    /// Delete a plugin that is not mounted
    Remove {
        /// Its id, or its file's name
        plugin: String,
    },
    /// List the bundled plugins and those in the plugins directory
    List,
}

impl Command {
    pub async fn run(self, options: &Options) -> Result<()> {
        match self {
            Self::New { name, lang, persona } => {
                project::create(&name, lang, persona)?;
                let next = format!("  cd {name}\n  insula plugin dev     # or: insula plugin build");
                options.show(&json!({ "directory": name }), || format!("Made {name}/. Next:\n{next}"))
            }
            Self::Build(build) => {
                let file = build.run().await?;
                options.show(&json!({ "file": file }), || file.display().to_string())
            }
            Self::Check { file } => check::run(options, &file).await,
            Self::Dev(dev) => options.with_client(true, async |client| dev.run(client).await).await,
            Self::Add(add) => add.run(options).await,
            Self::Push(push) => push.run(options).await,
            Self::Remove { plugin } => {
                let answer =
                    options.with_client(false, async |client| client.delete(&["plugins", &plugin]).await).await?;
                options.show(&answer, || format!("Removed {plugin}."))
            }
            Self::List => options.with_client(false, install::list).await,
        }
    }
}
