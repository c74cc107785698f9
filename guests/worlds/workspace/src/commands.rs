//! Runs commands. The host confines them, and asks the operator about one that wants more than the World has.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use insula_sdk::process::{self, Child, Command, Exit, Level};
use insula_sdk::text::shorten;
use insula_sdk::{Error, NewEvent, Result, ToolCall, ToolResult, Trigger, mount, quote};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::output::Output;
use crate::paths::{ROOT, inside};
use crate::settings::Settings;

/// Ended background commands whose output can still be asked for.
const ENDED_KEPT: usize = 32;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Access {
    ReadOnly,
    WorkspaceWrite,
    Full,
}

#[derive(Deserialize, JsonSchema)]
pub struct Run {
    /// For `sh -c`.
    command: String,
    /// A folder in the workspace to start in.
    directory: Option<String>,
    /// Its standard input.
    input: Option<String>,
    /// When to end it. In the background it may run for hours by default.
    seconds: Option<u64>,
    /// Return at once with a job number. An event tells you when it ends.
    background: Option<bool>,
    /// What it may see and change, if that must be more than the workspace's level.
    level: Option<Access>,
    /// Whether it needs the network.
    network: Option<bool>,
    /// Why it needs that level or the network, for the operator.
    reason: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct JobNumber {
    job: u32,
}

fn shell(script: &str) -> Command {
    Command {
        program: "sh".into(),
        arguments: vec!["-c".into(), script.into()],
        directory: Some(ROOT.into()),
        environment: Vec::new(),
        input: Some(Vec::new()),
        level: None,
        network: false,
        background: false,
        time_limit_ms: None,
        reason: None,
    }
}

fn in_words(exit: Exit) -> String {
    match exit {
        Exit::Code(code) => format!("exited with {code}"),
        Exit::Signal(signal) => format!("was ended by signal {signal}"),
        Exit::TimedOut => "was ended at its time limit".into(),
        Exit::Stopped => "was stopped".into(),
    }
}

fn result(state: &str, output: Output, failed: bool) -> ToolResult {
    ToolResult { failed, ..format!("[The command {state}.]\n{}", output.text()).trim_end().into() }
}

async fn collect(child: &Child, output: &RefCell<Output>) -> Exit {
    let limit = Settings::now().map_or(usize::MAX, |settings| settings.result_chars);
    loop {
        match child.read().await {
            Ok(process::Output::Stdout(bytes) | process::Output::Stderr(bytes)) => {
                output.borrow_mut().add(&bytes, limit)
            }
            Ok(process::Output::Exit(exit)) => return exit,
            Err(_) => return Exit::Stopped,
        }
    }
}

async fn to_its_end(command: Command, call: &ToolCall) -> Result<ToolResult> {
    let (child, output) = (process::spawn(command, Vec::new(), Some(call.id)).await?, RefCell::default());
    let exit = collect(&child, &output).await;
    Ok(result(&in_words(exit), output.take(), exit != Exit::Code(0)))
}

pub async fn write_file(path: &Path, bytes: Vec<u8>, reason: String, call: &ToolCall) -> Result<()> {
    let mut command = shell(r#"mkdir -p -- "$(dirname -- "$1")" && cat > "$1" && sync "$1""#);
    command.arguments.extend(["write".into(), format!("./{}", path.display())]);
    let command = Command { input: Some(bytes), level: Some(Level::WorkspaceWrite), reason: Some(reason), ..command };
    let ran = to_its_end(command, call).await?;
    if ran.failed { Err(Error::Failed(ran.text)) } else { Ok(()) }
}

struct Job {
    child: Child,
    turn: Option<u64>,
    unread: RefCell<Output>,
    exit: Cell<Option<Exit>>,
}

#[derive(Default)]
pub struct Jobs(RefCell<BTreeMap<u32, Rc<Job>>>);

impl Jobs {
    pub async fn run(&self, run: Run, call: ToolCall) -> Result<ToolResult> {
        let (background, longest) = (run.background == Some(true), Settings::now()?.foreground_seconds);
        if !background && run.seconds > Some(longest) {
            return Err(Error::Limit(format!("a command that may take over {longest} s must run in the background")));
        }
        let level = run.level.map(|level| match level {
            Access::ReadOnly => Level::ReadOnly,
            Access::WorkspaceWrite => Level::WorkspaceWrite,
            Access::Full => Level::Full,
        });
        let command = Command {
            directory: Some(inside(run.directory.as_deref().unwrap_or_default())?.display().to_string()),
            input: Some(run.input.unwrap_or_default().into()),
            time_limit_ms: run.seconds.or((!background).then_some(longest)).map(|seconds| seconds.saturating_mul(1000)),
            network: run.network.map_or_else(|| process::granted().map(|granted| granted.network), Ok)?,
            reason: run.reason,
            level,
            background,
            ..shell(&run.command)
        };
        if !background {
            return to_its_end(command, &call).await;
        }
        let child = process::spawn(command, Vec::new(), Some(call.id)).await?;
        let job = Rc::new(Job { child, turn: call.turn, unread: RefCell::default(), exit: Cell::new(None) });
        let number = self.add(job.clone());
        insula_sdk::spawn(async move {
            let exit = collect(&job.child, &job.unread).await;
            job.exit.set(Some(exit));
            mount::page_changed();
            let text = format!("Job {number}, {}, {}.", quote(&shorten(&run.command, 200)), in_words(exit));
            let trigger = if exit == Exit::Stopped { Trigger::Piggyback } else { Trigger::Flush };
            let _its_output_tells_too = NewEvent::external("workspace.job-ended", text).trigger(trigger).push().await;
        });
        Ok(format!("Started as job {number}.").into())
    }

    fn add(&self, job: Rc<Job>) -> u32 {
        let mut jobs = self.0.borrow_mut();
        let number = jobs.last_key_value().map_or(1, |(last, _)| last + 1);
        let ended: Vec<u32> =
            jobs.iter().filter(|(_, job)| job.exit.get().is_some()).map(|(number, _)| *number).collect();
        ended.iter().rev().skip(ENDED_KEPT).for_each(|old| drop(jobs.remove(old)));
        jobs.insert(number, job);
        mount::page_changed();
        number
    }

    fn find(&self, number: u32) -> Result<Rc<Job>> {
        let unknown = || Error::NotFound(format!("there is no job {number}; a restart of the World ends all jobs"));
        self.0.borrow().get(&number).cloned().ok_or_else(unknown)
    }

    pub fn running(&self) -> usize {
        self.0.borrow().values().filter(|job| job.exit.get().is_none()).count()
    }

    pub async fn output(&self, JobNumber { job }: JobNumber) -> Result<ToolResult> {
        let job = self.find(job)?;
        Ok(result(&job.exit.get().map_or("is running".into(), in_words), job.unread.take(), false))
    }

    pub async fn stop(&self, JobNumber { job }: JobNumber) -> Result<ToolResult> {
        let job = self.find(job)?;
        job.child.stop().await;
        Ok(result(&in_words(job.exit.get().unwrap_or(Exit::Stopped)), job.unread.take(), false))
    }

    pub async fn stop_those_of(&self, turn: u64) {
        let started: Vec<_> = self.0.borrow().values().filter(|job| job.turn == Some(turn)).cloned().collect();
        for job in started {
            job.child.stop().await;
        }
    }
}
