//! Checks the home, its databases, plugins, providers and bots, and says what to do. It spends no tokens.

use std::fmt::Display;

use anyhow::{Result, bail};
use insula_runtime::Home;
use serde_json::{Value, json};

use crate::client::{Client, Options};
use crate::print::{indented, list, text};

const LOW_DISK_MIB: u64 = 500;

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
            self.judge(
                &format!("database of {bot}"),
                checked,
                "whole",
                "keep a copy of it, then upgrade Insula or `insula restore` a backup",
            );
        }
        match insula_sandbox::can_confine_programs() {
            true => self.add("ok", "programs", "they can be confined", ""),
            false => self.add(
                "warning",
                "programs",
                "they cannot be confined here, so each run needs approval",
                "use Linux 6.12 or newer",
            ),
        }
        usable
    }

    async fn plugins(&mut self, client: &Client) -> Result<()> {
        let plugins = client.get(&["plugins"]).await?;
        for plugin in list(&plugins["plugins"]).iter().filter(|plugin| plugin["bundled"] != true) {
            let outcome = match plugin["error"].as_str() {
                Some(why) => Err(anyhow::anyhow!("{why}")),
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
    async fn bot(&mut self, client: &Client, bot: &Value, is_running: bool) -> Result<Vec<String>> {
        let (name, before) = (text(&bot["name"]), self.0.len());
        let subject = format!("bot {name}");
        if !bot["error"].is_null() {
            return Ok(Vec::new());
        }
        let status = client.get(&["bots", &name]).await?;
        for alarm in list(&status["alarms"]) {
            self.add("fault", &subject, text(&alarm["message"]), "`insula logs --level warn` has more");
        }
        if status["paused"] == true {
            self.add("warning", &subject, "it is paused", "`insula bot resume` ends that");
        }
        if status["provider"]["kind"] == "offline" {
            self.add("warning", &subject, "its provider is not a language model", "add one with `insula provider add`");
        }
        for world in list(&status["worlds"]).iter().filter(|_| is_running) {
            let (id, subject) = (text(&world["id"]), format!("World {name}/{}", text(&world["id"])));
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
        Ok(["name", "fallback"].iter().filter_map(|key| status["provider"][key].as_str().map(String::from)).collect())
    }

    async fn host(&mut self, client: &Client, is_running: bool) -> Result<()> {
        for problem in list(&client.get(&["host"]).await?["problems"]) {
            self.add("fault", "settings", text(problem), "mend it; a running host applies that at once");
        }
        self.plugins(client).await?;
        let mut used = std::collections::BTreeSet::new();
        for bot in list(&client.get(&["bots"]).await?["bots"]) {
            used.extend(self.bot(client, bot, is_running).await?);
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
        findings.judge("host", checked, state, "see `insula logs`");
    }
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
