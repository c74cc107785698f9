//! The `insula` command. `run` is the host; every other command is a client of its API.

mod client;
mod commands;
mod host;
mod print;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Parser, Subcommand};
use insula_runtime::Home;

use crate::client::Client;

#[derive(Parser)]
#[command(name = "insula", version, about)]
struct Cli {
    /// Where settings, plugins and bots are kept [default: the system's data directory]
    #[arg(long, global = true, env = "INSULA_HOME", value_name = "DIR")]
    home: Option<PathBuf>,
    /// The bot that a command is about [default: the only one]
    #[arg(long, global = true, value_name = "NAME")]
    bot: Option<String>,
    /// Print the API's answer
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    run: Run,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Args)]
struct Run {
    /// The address to serve on, in place of `listen` in insula.toml
    #[arg(long, value_name = "ADDR", value_parser = host::parse_address)]
    listen: Option<SocketAddr>,
}

#[derive(Subcommand)]
enum Command {
    /// Run the host and its bots (the default)
    Run(Run),
    #[command(flatten)]
    Client(commands::Command),
    /// Print the API's OpenAPI document
    Openapi,
}

async fn run(cli: Cli) -> Result<()> {
    let usual = || directories::ProjectDirs::from("", "", "insula").map(|places| places.data_dir().into());
    let home = || {
        Ok::<_, anyhow::Error>(Home::at(
            &cli.home.clone().or_else(usual).context("there is no data directory here; give --home")?,
        )?)
    };
    match cli.command {
        None => host::run(home()?, cli.run.listen).await,
        Some(Command::Run(Run { listen })) => host::run(home()?, listen.or(cli.run.listen)).await,
        Some(Command::Openapi) => print::line(insula_console::openapi()),
        Some(Command::Client(command)) => {
            let client = Client::connect(home()?, command.needs_running_host(), cli.bot, cli.json).await?;
            let done = command.run(&client).await;
            client.close().await;
            done
        }
    }
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let done = tokio::runtime::Runtime::new().context("the host could not start its threads").and_then(|threads| {
        let done = threads.block_on(run(cli));
        // A read of standard input, or a plugin that is still compiling, is not waited for.
        threads.shutdown_background();
        done
    });
    match done {
        Err(why) if !print::is_closed_pipe(&why) => {
            eprintln!("insula: {}", print::plain(&format!("{why:#}")));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
