//! Files and commands in one folder. The host holds both to the level that the operator has set.

mod commands;
mod contents;
mod files;
mod instructions;
mod output;
mod page;
mod search;

use insula_sdk::process::{self, Level};
use insula_sdk::{Language, Notice, PageContent, Pair, Plugin, Prompt, Result, Tool, ToolTag, TurnOutcome};
use serde::Deserialize;

const PROMPT: &str = "\
The workspace is the folder {{folder}}. Paths are relative to it, and commands start there. {{access}} A folder \
below it may have an AGENTS.md of its own: read that before you work there.{{instructions}}";

#[derive(Deserialize)]
struct Settings {
    folder: String,
    result_chars: usize,
    foreground_seconds: u64,
}

fn settings() -> Result<Settings> {
    insula_sdk::settings()
}

fn level_name(level: Level) -> &'static str {
    match level {
        Level::ReadOnly => "read-only",
        Level::WorkspaceWrite => "workspace-write",
        Level::Full => "full",
    }
}

fn access() -> String {
    let Ok(granted) = process::granted() else { return "Commands cannot be run.".into() };
    if !granted.enforced {
        return "This system cannot confine commands, so they are unconfined, and the operator must approve each."
            .into();
    }
    let files = match granted.level {
        Level::ReadOnly => "commands can change nothing, and the operator must approve each edit",
        Level::WorkspaceWrite => "commands and edits can change only the workspace",
        Level::Full => "commands can read and change anything but the host's own data",
    };
    let sight = if granted.level == Level::Full {
        ""
    } else {
        " They see the workspace, the system's programs and what the operator has added, and none of the operator's \
         other files. A change to git's hooks, or to other files that the operator's tools run, waits for approval."
    };
    format!(
        "Its level is {}: {files}.{sight} $HOME and $TMPDIR are their own, and last from one to the next. Commands {} \
         the network. If one needs more, ask for that with its `level` or `network`, and give a `reason`: the operator then \
         decides for that one command.",
        level_name(granted.level),
        if granted.network { "can use" } else { "can reach each other on localhost, but cannot use" },
    )
}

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
        let folder = settings().map_or("that you name".into(), |settings| insula_sdk::quote(&settings.folder));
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
