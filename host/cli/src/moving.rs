//! The commands that move a home's data in and out. They work on its files, whether or not a host runs.

use std::cell::RefCell;
use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use insula_cortico::Report;
use serde_json::json;

use crate::client::Options;

#[derive(Subcommand)]
pub enum Command {
    /// Bring a bot over from another system
    #[command(subcommand)]
    Import(Source),
    /// Write a bot's events, attachments and usage as Cortico's files
    Export {
        /// A new or empty directory
        #[arg(value_name = "DIR")]
        directory: PathBuf,
    },
    /// Write the whole home, secrets included, into one file; the host may be running
    Backup { file: PathBuf },
    /// Make a home from a backup
    Restore {
        file: PathBuf,
        /// Move what the home holds to removed/ first
        #[arg(long)]
        replace: bool,
    },
}

#[derive(Subcommand)]
pub enum Source {
    /// From a Cortico deployment. The bot is named after the directory, or by --bot
    Cortico {
        #[arg(value_name = "DIR")]
        directory: PathBuf,
    },
}

/// On a terminal each per cent, in place. Otherwise each quarter, on a line of its own.
fn progress() -> impl Fn(&str, u64, u64) {
    let (is_terminal, shown) = (std::io::stderr().is_terminal(), RefCell::new(String::new()));
    move |what, done, total| {
        let percent = done.saturating_mul(100) / total.max(1);
        let line = format!("{what}: {}%", if is_terminal { percent } else { percent / 25 * 25 });
        if shown.replace(line.clone()) != line {
            let (start, end) =
                if is_terminal { ("\r\x1b[K", if done >= total { "\n" } else { "" }) } else { ("", "\n") };
            eprint!("{start}{line}{end}");
        }
    }
}

fn in_words(headline: String, report: &Report) -> String {
    let mut lines = vec![headline];
    lines.extend(report.carried.iter().map(|(what, count)| format!("  {count:>9} {what}")));
    lines.extend((!report.remarks.is_empty()).then(|| "Not as it was:".into()));
    for (what, remark) in &report.remarks {
        lines.push(format!("  {what} ({})", remark.count));
        lines.extend(remark.examples.iter().map(|example| format!("      {}", example.replace('\n', " "))));
    }
    lines.join("\n")
}

impl Command {
    pub async fn run(self, options: &Options) -> Result<()> {
        let (home, bot) = (options.home()?, options.bot.as_deref());
        match self {
            Self::Import(Source::Cortico { directory }) => {
                let report = insula_cortico::import(&home, &directory, bot, &progress()).await?;
                options.show(&json!(report), || in_words(format!("Imported the bot {}:", report.bot), &report))
            }
            Self::Export { directory } => {
                let report = insula_cortico::export(&home, bot, &directory, &progress()).await?;
                options.show(&json!(report), || in_words(format!("Wrote {}:", directory.display()), &report))
            }
            Self::Backup { file } => {
                let bytes = insula_runtime::backup(&home, &file)?;
                let said = format!(
                    "Wrote {}, {:.1} MiB. It holds your secrets.",
                    file.display(),
                    bytes as f64 / f64::from(1 << 20)
                );
                options.show(&json!({ "file": file, "bytes": bytes }), || said)
            }
            Self::Restore { file, replace } => {
                let (bots, former) = insula_runtime::restore(&home, &file, replace)?;
                let moved = former.as_ref().map(|former| format!(" What was there is in {}.", former.display()));
                let said = format!(
                    "Restored {} into {}.{}",
                    bots.join(", "),
                    home.path().display(),
                    moved.unwrap_or_default()
                );
                options.show(&json!({ "bots": bots, "movedTo": former }), || said)
            }
        }
    }
}
