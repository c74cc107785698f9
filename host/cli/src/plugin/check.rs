use std::path::Path;

use anyhow::{Result, bail};
use insula_runtime::{Checked, check_plugin};
use serde_json::{Value, json};

use crate::client::{Client, Options};
use crate::print::{indented, list, text};

/// What it would collide with in a running host. Its own mounts and file are what it would upgrade.
async fn clashes(client: &Client, Checked { manifest, offer, .. }: &Checked) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for bot in list(&client.get(&["bots"]).await?["bots"]).iter().filter(|bot| bot["error"].is_null()) {
        let bot = text(&bot["name"]);
        let mut mounts = list(&client.get(&["bots", &bot]).await?["worlds"]).to_vec();
        if manifest.kind == insula_sandbox::PluginKind::World {
            mounts.push(client.get(&["bots", &bot, "worlds", "persona"]).await?);
        }
        for mount in mounts.iter().filter(|mount| mount["plugin"] != manifest.id) {
            let gives_way = |name: &str| name == "ask" && mount["id"] == "persona";
            let taken = |name: &&String| list(&mount["tools"]).iter().any(|tool| tool["name"] == **name);
            let names = offer.description.tools.iter().map(|tool| &tool.schema.name);
            found.extend(names.filter(taken).filter(|name| !gives_way(name)).map(|name| {
                let advice = "rename it, or mount this plugin with --tool-prefix";
                format!("the tool name `{name}` clashes with `{}` of the bot {bot}; {advice}", text(&mount["id"]))
            }));
        }
    }
    Ok(found)
}

fn in_words(report: &Value) -> String {
    let mut lines = vec![format!("{} {}, a {}", text(&report["id"]), text(&report["version"]), text(&report["kind"]))];
    let mut section = |title: &str, key: &str, line: &dyn Fn(&Value) -> String| {
        let items = list(&report[key]);
        lines.push(format!("{title}:{}", if items.is_empty() { " none" } else { "" }));
        lines.extend(items.iter().map(|item| format!("  {}", indented(&line(item)))));
    };
    section("Tools", "tools", &|tool| format!("{}: {}", text(&tool["name"]), text(&tool["description"])));
    section("Grants", "grants", &|grant| format!("{}: {}", text(&grant["id"]), text(&grant["description"])));
    if report["kind"] == "world" {
        let guests = match report["guests"].is_null() {
            true => "get its tools only if the operator allows that",
            false => "those that it routes get its tools, and it keeps each to their own room",
        };
        lines.push(format!("Guests: {guests}"));
    }
    let sleep = if report["sleeps"] == true { "may be stopped while its bot is idle" } else { "keeps its bot awake" };
    lines.push(format!("Sleep: it {sleep}"));
    lines.push(format!("Prompt and tools: about {} tokens in each request", report["tokens"]));
    for (label, key) in [("Warning", "warnings"), ("Fault", "faults")] {
        lines.extend(list(&report[key]).iter().map(|item| format!("{label}: {}", indented(&text(item)))));
    }
    lines.join("\n")
}

pub async fn run(options: &Options, file: &Path) -> Result<()> {
    let (home, scratch) = (options.home()?, tempfile::tempdir()?);
    let cache = Some(home.cache()).filter(|cache| cache.is_dir()).unwrap_or_else(|| scratch.path().into());
    let component = super::file::read(file)?;
    let untranslated = super::translations::faults(&component);
    let (imports, exports) = insula_sandbox::interfaces_of(&component);
    let mut checked = check_plugin(&cache, &file.display().to_string(), component.into()).await?;
    checked.faults.extend(untranslated);
    let tells_guests_apart = imports.iter().any(|name| name.starts_with("insula:plugin/conversations@"));
    if checked.manifest.keeps_rooms() && !tells_guests_apart && !checked.offer.description.tools.is_empty() {
        let warning = "it says `guests = \"own\"`, but never asks `conversations.of-call` whose room a call may use";
        checked.warnings.push(warning.into());
    }
    let id = checked.manifest.id.clone();
    if crate::host::is_bundled(&id) {
        checked.faults.push(format!("the id {id:?} belongs to a bundled plugin; choose another"));
    }
    if home.running_at().is_some() {
        let found = options.with_client(true, async |client| clashes(client, &checked).await).await?;
        checked.faults.extend(found);
    }
    let Checked { manifest, offer, faults, warnings } = checked;
    let tools = offer.description.tools.iter().map(|tool| &tool.schema);
    let sleeps = manifest.can_sleep(exports.iter().any(|name| name.starts_with("insula:plugin/lifecycle@")));
    let report = json!({
        "id": id,
        "version": manifest.version,
        "kind": manifest.kind,
        "tools": tools.map(|tool| json!({ "name": tool.name, "description": tool.description })).collect::<Value>(),
        "grants": manifest.requested(),
        "guests": manifest.guests,
        "sleeps": sleeps,
        "prompt": offer.prompt,
        "tokens": offer.tokens,
        "warnings": warnings,
        "faults": faults,
    });
    options.show(&report, || in_words(&report))?;
    if !faults.is_empty() {
        bail!("{} has faults; mend them and build it again", file.display());
    }
    Ok(())
}
