//! The measurements that cannot be made from outside the process. Each prints one JSON object for `bench/run`.

mod append;
mod bot;
mod call;
mod round;
mod samples;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

#[derive(Parser)]
struct Cli {
    #[command(subcommand)]
    work: Work,
    /// Where to put the scratch files; its disk is the one that is measured
    #[arg(long, global = true, default_value_os_t = std::env::temp_dir())]
    dir: PathBuf,
    /// The directory that holds dice.wasm and bare.wasm
    #[arg(long, global = true, default_value = "target/guests/wasm32-wasip2/plugin")]
    plugins: PathBuf,
    /// Cargo passes this
    #[arg(long, global = true, hide = true)]
    bench: bool,
}

#[derive(Subcommand)]
enum Work {
    /// A tool call into a Rust World, and a bare async export call
    Call {
        #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..))]
        calls: u32,
    },
    /// A round on a long context, and serialising its request
    Round {
        #[arg(long, default_value_t = 200_000)]
        tokens: u64,
    },
    /// Events appended to the store, in synced batches
    Append {
        #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..))]
        events: u32,
    },
}

fn main() -> Result<ExitCode> {
    insula_sandbox::limit_arenas();
    insula_sandbox::compile_if_asked().map_or_else(|| measure().map(|()| ExitCode::SUCCESS), Ok)
}

#[tokio::main]
async fn measure() -> Result<()> {
    let Cli { work, dir, plugins, .. } = Cli::parse();
    let scratch = tempfile::tempdir_in(dir)?;
    let figures = match work {
        Work::Call { calls } => call::measure(scratch.path(), &plugins, calls).await?,
        Work::Round { tokens } => round::measure(scratch.path(), &plugins, tokens).await?,
        Work::Append { events } => append::measure(scratch.path(), events as usize).await?,
    };
    println!("{figures}");
    Ok(())
}
