//! The `insula` command. `run` is the host; most other commands are clients of its API.

mod chat;
mod client;
mod commands;
mod doctor;
mod host;
mod moving;
mod plugin;
mod print;
#[cfg(test)]
mod tests;

use std::net::SocketAddr;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::client::Options;

#[derive(Parser)]
#[command(name = "insula", version, about)]
struct Cli {
    #[command(flatten)]
    options: Options,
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
    /// Make, check, share and install plugins
    #[command(subcommand)]
    Plugin(plugin::Command),
    /// Check the home, its databases, plugins and providers, and say what to do
    Doctor,
    #[command(flatten)]
    Moving(moving::Command),
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Print the API's OpenAPI document
    Openapi,
}

impl Cli {
    /// Any command can be given these flags, but where one would do nothing it would mislead.
    fn check_flags(&self) -> Result<()> {
        let (is_run, is_about_all) = match &self.command {
            None | Some(Command::Run(_)) => (true, true),
            Some(Command::Client(command)) => (false, command.ignores_bot()),
            Some(Command::Plugin(command)) => (false, !matches!(command, plugin::Command::Dev(_))),
            Some(Command::Moving(command)) => {
                (false, matches!(command, moving::Command::Backup { .. } | moving::Command::Restore { .. }))
            }
            Some(Command::Doctor | Command::Completions { .. } | Command::Openapi) => (false, true),
        };
        ensure!(
            is_run || self.run.listen.is_none(),
            "--listen is for `insula run`; other commands find the host by --home"
        );
        ensure!(!is_about_all || self.options.bot.is_none(), "this command is not about one bot, so it takes no --bot");
        Ok(())
    }
}

async fn run(cli: Cli) -> Result<()> {
    cli.check_flags()?;
    let options = &cli.options;
    match cli.command {
        None => host::run(options.home()?, cli.run.listen).await,
        Some(Command::Run(Run { listen })) => host::run(options.home()?, listen.or(cli.run.listen)).await,
        Some(Command::Plugin(command)) => command.run(options).await,
        Some(Command::Doctor) => doctor::run(options).await,
        Some(Command::Moving(command)) => command.run(options).await,
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "insula", &mut script);
            print::line(String::from_utf8_lossy(&script).trim_end())
        }
        Some(Command::Openapi) => print::line(insula_console::openapi()),
        Some(Command::Client(command)) => {
            options.with_client(command.needs_running_host(), async |client| command.run(client).await).await
        }
    }
}

fn main() -> ExitCode {
    insula_sandbox::limit_arenas();
    if let Some(code) = insula_sandbox::compile_if_asked() {
        return code;
    }
    let cli = Cli::parse();
    let done = tokio::runtime::Runtime::new().context("the host could not start its threads").and_then(|threads| {
        let done = threads.block_on(run(cli));
        // A read of standard input, or a plugin that is still compiling, is not waited for.
        threads.shutdown_background();
        done
    });
    match done {
        Err(why) if !print::is_closed_pipe(&why) => {
            eprintln!("insula: {}", print::plain(&insula_masking::mask(&format!("{why:#}"))));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
