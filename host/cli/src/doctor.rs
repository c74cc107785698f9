//! Checks the home, its databases, plugins, providers and bots, and says what to do. It spends no tokens.

use std::fmt::Display;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use insula_core::ErrorKind;
use insula_runtime::{Home, Leftover};
use insula_store::Database;
use serde_json::{Value, json};

use crate::client::{Client, Options};
use crate::commands::prompt::about_placeholders;
use crate::print::{indented, list, text};

const LOW_DISK_MIB: u64 = 1024;
/// For one answer of the host's that needs no work.
const PATIENCE: Duration = Duration::from_secs(10);
const MORE_DESCRIPTORS: &str =
    "raise the hard limit on open files (`ulimit -Hn`, or LimitNOFILE in systemd) to 8 for each bot, and restart";

async fn ask(client: &Client, path: &[&str]) -> Result<Value> {
    let answer = tokio::time::timeout(PATIENCE, client.get(path)).await;
    answer.map_err(|_| anyhow!("it gave no answer within {} s", PATIENCE.as_secs()))?
}

fn lacks_descriptors(problem: &str) -> bool {
    problem.contains("Too many open files")
}

/// The subject and the advice. A database does not say why it cannot be opened, so other problems have to.
fn about_problem(problem: &str, any_lacks_descriptors: bool) -> (&'static str, &'static str) {
    if lacks_descriptors(problem) || (any_lacks_descriptors && Database::failed_to_open_in(problem)) {
        ("host", MORE_DESCRIPTORS)
    } else if problem.contains("the disk is full") || problem.contains("No space left on device") {
        ("disk", "make room, and restart")
    } else if Database::is_named_in(problem) {
        ("bots", "see to that database, and restart")
    } else {
        ("settings", "mend it; a running host applies that at once")
    }
}

#[derive(Default)]
struct Findings(Vec<Value>);

impl Findings {
    fn add(&mut self, verdict: &str, subject: &str, detail: impl Display, advice: &str) {
        self.0.push(json!({ "verdict": verdict, "subject": subject, "detail": detail.to_string(), "advice": advice }));
    }

    fn judge<T>(&mut self, subject: &str, outcome: Result<T, impl Display>, good: &str, advice: &str) -> Option<T> {
        match &outcome {
            Ok(_) => self.add("ok", subject, good, ""),
            Err(why) => self.add("fault", subject, format!("{why:#}"), advice),
        }
        outcome.ok()
    }

    #[cfg(unix)]
    fn system(&mut self, home: &Home) {
        use std::os::unix::fs::PermissionsExt;
        for path in ["secrets.env", "token"].map(|name| home.path().join(name)) {
            if path.metadata().is_ok_and(|facts| facts.permissions().mode() & 0o077 != 0) {
                self.add("warning", "home", format!("others may read {}", path.display()), "run `chmod 600` on it");
            }
        }
        if let Some(warning) = home.network_disk_warning() {
            self.add("warning", "disk", warning, "move it to a local disk, and keep backups on that one");
        }
        if let Ok(disk) = rustix::fs::statvfs(home.path()) {
            match disk.f_bavail.saturating_mul(disk.f_frsize) >> 20 {
                mib @ ..LOW_DISK_MIB => self.add(
                    "warning",
                    "disk",
                    format!("{mib} MiB are free"),
                    "make room, or set [retention] in bot.toml",
                ),
                mib => self.add("ok", "disk", format!("{mib} MiB are free"), ""),
            }
        }
    }

    /// Returns whether a host could start on it.
    fn home(&mut self, home: &Home) -> bool {
        self.judge(
            "home",
            tempfile::tempfile_in(home.path()),
            &home.path().display().to_string(),
            "make it writable for this user",
        );
        #[cfg(unix)]
        self.system(home);
        let mut usable = self
            .judge("settings", home.check_files(), "insula.toml, secrets.env and token can be read", "mend that file")
            .is_some();
        usable &= self.0.iter().all(|finding| finding["verdict"] != "fault");
        for (bot, checked) in home.check_databases() {
            let advice = match checked.as_ref().map_err(|why| why.kind) {
                Err(ErrorKind::NotFound) => "put it back, or `insula restore` a backup",
                Err(ErrorKind::Unavailable) => "check its owner and mode, the disk, and that no other program holds it",
                _ => "keep a copy of it, then upgrade Insula or `insula restore` a backup",
            };
            self.judge(&format!("database of {bot}"), checked, "whole", advice);
        }
        let found = insula_sandbox::program_confinement();
        self.add(if found.is_enforced { "ok" } else { "warning" }, "programs", &found.summary, &found.advice);
        usable
    }

    fn leftovers(&mut self, home: &Home) {
        for (bot, Leftover { path, unread }) in home.leftovers() {
            let detail = format!("not all of it could be moved into the database:\n{unread}");
            let advice = format!("take what you still want from {} with git, then delete it", path.display());
            self.add("warning", &format!("Memory's history of {bot}"), detail, &advice);
        }
    }

    async fn plugins(&mut self, client: &Client) -> Result<()> {
        let plugins = ask(client, &["plugins"]).await?;
        for plugin in list(&plugins["plugins"]).iter().filter(|plugin| plugin["bundled"] != true) {
            let outcome = match plugin["error"].as_str() {
                Some(why) => Err(anyhow!("{why}")),
                None => client.get(&["plugins", &text(&plugin["id"]), "preview"]).await,
            };
            self.judge(
                &format!("plugin {}", text(&plugin["file"])),
                outcome,
                "it loads",
                "replace it, or `insula plugin remove` it",
            );
        }
        Ok(())
    }

    /// Returns the providers that it uses.
    fn bot(&mut self, name: &str, status: Result<Value>, persona: Option<Value>, is_running: bool) -> Vec<String> {
        let (subject, before) = (format!("bot {name}"), self.0.len());
        let status = match status {
            Ok(status) => status,
            Err(why) => {
                self.add("fault", &subject, format!("{why:#}"), "see `insula logs --level warn`, and check the disk");
                return Vec::new();
            }
        };
        // The disk has a finding of its own.
        for alarm in list(&status["alarms"]).iter().filter(|alarm| alarm["kind"] != "disk") {
            self.add("fault", &subject, text(&alarm["message"]), "`insula logs --level warn` has more");
        }
        let providers = self.basics(&subject, &status);
        for world in list(&status["worlds"]).iter().chain(&persona).filter(|_| is_running) {
            let (id, subject) = (text(&world["id"]), format!("World {name}/{}", text(&world["id"])));
            let subject = if id == "persona" { format!("Persona of {name}") } else { subject };
            let advice = format!("see `insula world inspect {id}` and `insula logs --world {id}`");
            if world["state"] != "running" {
                self.add("fault", &subject, format!("{}: {}", text(&world["state"]), text(&world["error"])), &advice);
            }
            for lamp in list(&world["lamps"]).iter().filter(|lamp| lamp["state"] == "error") {
                self.add("fault", &subject, format!("{}: {}", text(&lamp["label"]), text(&lamp["hint"])), &advice);
            }
            if let Some(why) = world["update"]["reason"].as_str() {
                self.add("warning", &subject, format!("its newer file does not serve: {why}"), &advice);
            }
        }
        if self.0.len() == before {
            self.add("ok", &subject, if is_running { "running" } else { "it can start" }, "");
        }
        providers
    }

    /// From its row in the list, since asking for more would wake it. A bot with an alarm or a fault does not sleep.
    fn sleeper(&mut self, name: &str, row: &Value) -> Vec<String> {
        let (subject, before) = (format!("bot {name}"), self.0.len());
        let providers = self.basics(&subject, row);
        if self.0.len() == before {
            self.add("ok", &subject, "asleep", "");
        }
        providers
    }

    /// What both a bot's status and its row in the list tell. Returns the providers that it uses.
    fn basics(&mut self, subject: &str, bot: &Value) -> Vec<String> {
        if bot["paused"] == true {
            self.add("warning", subject, "it is paused", "`insula bot resume` ends that");
        }
        if bot["provider"]["kind"] == "offline" {
            self.add("warning", subject, "its provider is not a language model", "add one with `insula provider add`");
        }
        ["name", "fallback"].iter().filter_map(|key| bot["provider"][key].as_str().map(String::from)).collect()
    }

    async fn host(&mut self, client: &Client, is_running: bool) -> Result<()> {
        let problems: Vec<String> = list(&ask(client, &["host"]).await?["problems"]).iter().map(text).collect();
        let any_lacks_descriptors = problems.iter().any(|problem| lacks_descriptors(problem));
        for problem in &problems {
            let (subject, advice) = about_problem(problem, any_lacks_descriptors);
            self.add("fault", subject, problem, advice);
        }
        self.plugins(client).await?;
        let mut used = std::collections::BTreeSet::new();
        for bot in list(&ask(client, &["bots"]).await?["bots"]) {
            let name = text(&bot["name"]);
            if bot["starting"] == true {
                self.add("warning", &format!("bot {name}"), text(&bot["error"]), "wait, and ask again");
            } else if bot["asleep"] == true {
                used.extend(self.sleeper(&name, bot));
            } else if bot["error"].is_null() {
                let persona = ask(client, &["bots", &name, "worlds", "persona"]).await.ok();
                used.extend(self.bot(&name, ask(client, &["bots", &name]).await, persona, is_running));
                let prompts = ask(client, &["bots", &name, "prompts"]).await.unwrap_or_default();
                for warning in list(&prompts["prompts"]).iter().filter_map(about_placeholders) {
                    self.add(
                        "warning",
                        &format!("bot {name}"),
                        warning,
                        "mend its name, or it reaches the model as typed",
                    );
                }
            }
        }
        for name in used.iter().filter(|name| *name != "offline") {
            let (subject, advice) = (
                format!("provider {name}"),
                format!("check its address and key, then run `insula provider test {name}`"),
            );
            match client.get(&["providers", name, "models"]).await {
                // Some servers that work well have no list of models.
                Err(why) if why.to_string().contains("answered 404") => self.add("warning", &subject, why, &advice),
                listed => drop(self.judge(&subject, listed, "it answers", &advice)),
            }
        }
        Ok(())
    }
}

pub async fn run(options: &Options) -> Result<()> {
    let (home, mut findings) = (options.home()?, Findings::default());
    if !home.path().join("insula.toml").exists() && home.bot_names().is_empty() {
        bail!("{} is not a home yet; `insula run` makes it, or give another --home", home.path().display());
    }
    let is_running = home.running_at().is_some();
    if findings.home(&home) || is_running {
        let checked = options.with_client(false, async |client| findings.host(client, is_running).await).await;
        let state = if is_running { "it is running" } else { "it is not running, so no World was looked at" };
        let is_starved = checked.as_ref().is_err_and(|why| lacks_descriptors(&format!("{why:#}")));
        findings.judge("host", checked, state, if is_starved { MORE_DESCRIPTORS } else { "see `insula logs`" });
    }
    // After the host, whose start is what moves a history.
    findings.leftovers(&home);
    let line = |finding: &Value| {
        let [verdict, subject, detail, advice] =
            ["verdict", "subject", "detail", "advice"].map(|key| indented(&text(&finding[key])));
        format!(
            "{verdict:8}{subject}: {detail}{}",
            if advice.is_empty() { advice } else { format!("\n        To do: {advice}") }
        )
    };
    options.show(&json!({ "findings": findings.0 }), || findings.0.iter().map(line).collect::<Vec<_>>().join("\n"))?;
    match findings.0.iter().filter(|finding| finding["verdict"] == "fault").count() {
        0 => Ok(()),
        faults => bail!("faults found: {faults}"),
    }
}
