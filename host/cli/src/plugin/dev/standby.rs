//! Python's build script, kept running so that it can begin a build before the source is saved.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, bail};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use crate::plugin::build::{self, PYTHON, Script};
use crate::plugin::project::{Language, refresh_kit};

/// It is never killed: it ends when its input does, and first stops the toolchain and clears its files away.
struct Running {
    process: Child,
    orders: ChildStdin,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Running {
    fn start(project: &Path) -> Result<Self> {
        let mut command = Command::new(PYTHON.program);
        command.args(PYTHON.arguments()).arg("--serve").current_dir(project);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = build::start(&mut command, PYTHON.program, PYTHON.if_missing)?;
        let (orders, answers) = process.stdin.take().zip(process.stdout.take()).context("it has no pipes")?;
        Ok(Self { process, orders, answers: BufReader::new(answers).lines() })
    }

    async fn builds(&mut self) -> Option<bool> {
        self.orders.write_all(b"build\n").await.ok()?;
        Some(self.answers.next_line().await.ok()?? == "built")
    }
}

#[derive(Default)]
pub struct Standby(Option<Running>);

impl Standby {
    pub async fn build(&mut self, project: &Path) -> Result<Vec<u8>> {
        refresh_kit(project, Language::Python)?;
        self.0.take_if(|running| !matches!(running.process.try_wait(), Ok(None)));
        let mut running = self.0.take().map_or_else(|| Running::start(project), Ok)?;
        let answer = running.builds().await;
        self.0 = answer.map(|_| running);
        if answer != Some(true) {
            bail!("the build failed; mend what `{}` reported above, and save again", PYTHON.program);
        }
        Script::output(project)
    }

    /// Call this when the host has the last build, so that the two do not compete for the processor.
    pub async fn prepare(&mut self) {
        if let Some(running) = &mut self.0 {
            let _the_next_build_starts_another = running.orders.write_all(b"prepare\n").await;
        }
    }
}
