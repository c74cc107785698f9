//! Files and commands in one folder. The host holds both to the level that the operator has set.

mod access;
mod commands;
mod contents;
mod files;
mod instructions;
mod output;
mod page;
mod paths;
mod search;
mod settings;

use insula_sdk::{Language, Notice, PageContent, Pair, Plugin, Prompt, Result, Tool, ToolTag, TurnOutcome};

use crate::access::access;
use crate::settings::Settings;

const PROMPT: &str = "\
The workspace is the folder {{folder}}. Paths are relative to it, and commands start there. {{access}} A folder \
below it may have an AGENTS.md of its own: read that before you work there.{{instructions}}";

#[derive(Default)]
struct Workspace {
    jobs: commands::Jobs,
}

impl Plugin for Workspace {
    fn tools(&'static self) -> Vec<Tool> {
        let (read, write) = (|tool: Tool| tool.tag(ToolTag::Read), |tool: Tool| tool.tag(ToolTag::Act).interruptible());
        let jobs = &self.jobs;
        vec![
            read(Tool::new("workspace_list", "Lists files and folders.", |asked, _| search::list(asked))),
            read(Tool::new("workspace_read", "Reads a text file, with line numbers, or an image.", |asked, _| {
                files::read(asked)
            })),
            read(Tool::new("workspace_search", "Finds the lines that match a pattern.", |asked, _| {
                search::search(asked)
            })),
            write(Tool::new("workspace_write", "Creates or replaces a file, and the folders above it.", files::write)),
            write(Tool::new("workspace_edit", "Replaces an exact piece of a file's text.", files::edit)),
            write(Tool::new("workspace_run", "Runs a shell command.", |asked, call| jobs.run(asked, call))),
            read(Tool::new("workspace_output", "Gives a background command's new output, and its state.", |job, _| {
                jobs.output(job)
            })),
            write(Tool::new("workspace_stop", "Ends a background command and all that it started.", |job, _| {
                jobs.stop(job)
            })),
        ]
    }

    fn prompts(&self) -> Vec<Prompt> {
        let prompt = Prompt::world(PROMPT).variable("folder", "The setting `folder`.");
        let prompt = prompt.variable("access", "The level and the network in words, or that commands are unconfined.");
        vec![prompt.variable("instructions", "The folder's AGENTS.md, if it has one.")]
    }

    async fn variables(&self) -> Option<Vec<Pair>> {
        let folder = Settings::now().map_or("that you name".into(), |settings| insula_sdk::quote(&settings.folder));
        Some(vec![
            Pair::new("folder", folder),
            Pair::new("access", access()),
            Pair::new("instructions", instructions::for_prompt()),
        ])
    }

    async fn run(&'static self) -> Result<()> {
        instructions::watch().await
    }

    async fn notify(&self, notice: Notice) -> Result<()> {
        if let Notice::TurnEnded(turn) = notice
            && turn.outcome == TurnOutcome::Stopped
        {
            self.jobs.stop_those_of(turn.id).await;
        }
        Ok(())
    }

    async fn page(&self, language: String) -> Result<PageContent> {
        Ok(page::content(self.jobs.running(), Language::of(&language)))
    }
}

insula_sdk::export_world!(Workspace, include_str!("../plugin.toml"));
