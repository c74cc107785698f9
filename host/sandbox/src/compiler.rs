//! Compiles a component in a process of its own: only a process can be stopped when it takes too long, and only
//! then does the memory that it needed go back to the system.

use std::io::{self, Read, Write};
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use insula_core::{Error, Result};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::wasm::{config, root_cause};

pub const PLUGIN_BYTES: usize = 128 << 20;

/// This program's first argument when it is the compiler. The second is the length of the component on its input.
const FLAG: &str = "--compile-plugin";
/// The compiler's exit code when the fault is in the component.
const REFUSED: u8 = 65;
const DEADLINE: Duration = Duration::from_secs(10 * 60);
const AT_ONCE: usize = 2;
/// Larger components carry an interpreter. They queue apart, so that no small one waits for them.
const SMALL_BYTES: usize = 4 << 20;

static SMALL: Semaphore = Semaphore::const_new(AT_ONCE);
static LARGE: Semaphore = Semaphore::const_new(AT_ONCE);

pub(crate) async fn wait_for_turn(component: &[u8]) -> Option<SemaphorePermit<'static>> {
    let queue = if component.len() <= SMALL_BYTES { &SMALL } else { &LARGE };
    queue.acquire().await.ok()
}

/// Stops the compilers of one plugin when they have taken too long together.
pub(crate) async fn in_time<T>(compiling: impl Future<Output = Result<T>>) -> Result<T> {
    let too_slow = |_| Error::limit(format!("it did not compile within {} minutes", DEADLINE.as_secs() / 60));
    tokio::time::timeout(DEADLINE, compiling).await.map_err(too_slow)?
}

/// Takes a component, or one of its core modules.
pub(crate) async fn compile(component: &[u8]) -> Result<Vec<u8>> {
    let cannot_run = |why: io::Error| Error::unavailable(format!("the compiler could not be run: {why}"));
    // The link leads to this very version, even after an upgrade has replaced its file.
    let program = if cfg!(target_os = "linux") {
        "/proc/self/exe".into()
    } else {
        std::env::current_exe().map_err(cannot_run)?
    };
    let mut command = Command::new(program);
    command.arg(FLAG).arg(component.len().to_string()).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(cannot_run)?;
    // It stays open, since the compiler takes its end for the end of the host.
    let mut input = child.stdin.take();
    if let Some(input) = &mut input {
        let _its_exit_says_why = input.write_all(component).await;
    }
    let output = child.wait_with_output().await.map_err(cannot_run)?;
    let said = String::from_utf8_lossy(&output.stderr);
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        Some(code) if code == i32::from(REFUSED) => {
            Err(Error::invalid(format!("it does not compile: {}", said.trim())))
        }
        _ => {
            Err(Error::unavailable(format!("the compiler ended early ({}) {}", output.status, said.trim()).trim_end()))
        }
    }
}

/// A program that runs plugins calls this first, and ends with the code if it gets one.
pub fn compile_if_asked() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    arguments.next().filter(|flag| flag == FLAG)?;
    let length = arguments.next()?.to_str()?.parse::<usize>().ok().filter(|length| *length <= PLUGIN_BYTES)?;
    Some(compile_input(length).unwrap_or_else(|why| {
        eprintln!("{why}");
        ExitCode::FAILURE
    }))
}

fn compile_input(length: usize) -> io::Result<ExitCode> {
    let mut component = vec![0; length];
    io::stdin().read_exact(&mut component)?;
    std::thread::Builder::new().spawn(|| {
        let _the_host_has_gone = io::stdin().read_exact(&mut [0]);
        std::process::exit(1)
    })?;
    let compiled =
        wasmtime::Engine::new(&config()).and_then(|engine| match wasmparser::Parser::is_core_wasm(&component) {
            true => engine.precompile_module(&component),
            false => engine.precompile_component(&component),
        });
    match compiled {
        Ok(code) => {
            let mut output = io::stdout();
            output.write_all(&code)?;
            output.flush().map(|()| ExitCode::SUCCESS)
        }
        Err(why) => {
            eprintln!("{}", root_cause(&why));
            Ok(REFUSED.into())
        }
    }
}
