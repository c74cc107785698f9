use std::io::{IsTerminal, stdin};

use anyhow::{Context, Result, anyhow, bail};
use clap::{Args, Subcommand, ValueEnum};
use reqwest::Method;
use serde_json::{Map, Value, json};

use super::{consent, secret};
use crate::client::{Client, Refusal};
use crate::print::{self, indented, list, table, text};

#[derive(Subcommand)]
pub enum Command {
    /// List the mounted Worlds
    List,
    /// Mount a plugin as a World, or change or upgrade a mount
    Mount(Mount),
    /// Unmount a World. Its settings, approval, policies and secrets go; its state and edited prompts stay
    Unmount { world: String },
    /// Delete what an unmounted World or a swapped-out Persona has left, so that it starts afresh
    Forget {
        /// The id that it had, or `persona`
        world: String,
        /// The plugin [default: the one with that id]
        #[arg(long)]
        plugin: Option<String>,
    },
    /// Call a tool, and print exactly what the model would get
    Call {
        /// A World's id, or `persona`
        world: String,
        tool: String,
        /// A JSON object
        #[arg(default_value = "{}")]
        arguments: String,
    },
    /// Hide a World from the bot; it keeps running
    Hide { world: String },
    /// Make a hidden World visible
    Show { world: String },
    /// Start a World again, and give a newer file that failed another try
    Restart { world: String },
    /// Go back to the version before the last upgrade, with its state, settings and secrets
    Rollback { world: String },
    /// Show a World's grants, tool policies, denials and waiting upgrade
    Inspect { world: String },
    /// Take a grant away from a World
    Revoke {
        world: String,
        grant: String,
        /// Give it back instead
        #[arg(long)]
        undo: bool,
    },
    /// Set which guests' conversations are offered a World's tools
    Guests { world: String, offered_to: Guests },
    /// Set what happens when the model calls a tool
    Policy {
        world: String,
        /// A tool's name, or * for all that have no policy of their own
        tool: String,
        /// With `default`, it has none of its own
        #[arg(value_parser = ["allow", "ask", "deny", "off", "default"])]
        policy: String,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Guests {
    /// Every guest. What the World shows one, it may show another
    All,
    None,
    /// None, unless the World keeps each guest to their own room
    Default,
}

impl Guests {
    fn setting(self) -> Value {
        match self {
            Self::All => true.into(),
            Self::None => false.into(),
            Self::Default => Value::Null,
        }
    }
}

#[derive(Args)]
pub struct Mount {
    /// The id to mount it under, or `persona` to swap the Persona
    world: String,
    /// The plugin [default: the one that is mounted there, or else the one with that id]
    #[arg(long)]
    plugin: Option<String>,
    #[command(flatten)]
    terms: MountTerms,
}

#[derive(Args)]
pub struct MountTerms {
    /// Settings to change, as a JSON object; the others stay, and null gives one its default
    #[arg(long, value_name = "JSON")]
    config: Option<String>,
    /// Give every setting that --config leaves out its default
    #[arg(long)]
    replace_config: bool,
    /// A secret of its own. With no value, you are asked, or standard input is read
    #[arg(long = "secret", value_name = "NAME[=VALUE]")]
    secrets: Vec<String>,
    /// Put this before its tools' names
    #[arg(long, value_name = "PREFIX")]
    tool_prefix: Option<String>,
    /// Offer its tools to all guests' conversations, or say to which
    #[arg(long, value_name = "WHICH", num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    guests: Option<Guests>,
    /// Approve all the grants that it asks for
    #[arg(long)]
    approve: bool,
}

impl MountTerms {
    /// For terms that are used more than once, since standard input can be read only once.
    pub fn read_secrets(&mut self) -> Result<()> {
        for given in self.secrets.iter_mut().filter(|given| !given.contains('=')) {
            *given = format!("{given}={}", secret::read(given)?);
        }
        Ok(())
    }

    pub async fn mount(&self, client: &Client, bot: &str, world: &str, plugin: &str) -> Result<Value> {
        let config = self.config.as_deref().map(serde_json::from_str::<Map<String, Value>>).transpose();
        let mut secrets = Map::new();
        for given in &self.secrets {
            let (name, value) =
                given.split_once('=').map_or((given.as_str(), None), |(name, value)| (name, Some(value.into())));
            secrets.insert(name.into(), value.map_or_else(|| secret::read(name), Ok)?.into());
        }

        let config = config.context("--config is not a JSON object")?;
        let mut body = json!({ "plugin": plugin, "config": self.replace_config.then(Map::new), "configPatch": config, "secrets": secrets, "approve": self.approve, "toolPrefix": self.tool_prefix });
        if let Some(guests) = self.guests {
            body["guests"] = guests.setting();
        }
        let path = ["bots", bot, "worlds", world];
        if !client.get(&path).await.is_ok_and(|mounted| mounted["plugin"] == plugin)
            && let Some(kept) = kept(client, bot, world, plugin).await
        {
            let advice =
                format!("`insula world forget {world} --plugin {plugin}` deletes that while it is not mounted");
            eprintln!("{}", print::plain(&format!("{plugin} finds again:{kept}\n{advice}.")));
        }
        put_with_approval(client, &path, plugin, body).await.map_err(|why| match why.to_string() {
            said if said.contains("needs the secret") => anyhow!("{said}; give it with --secret NAME"),
            said if said.ends_with("is not known") => anyhow!("{said}; to remove it, give it as null in --config"),
            _ => why,
        })
    }
}

/// What a plugin has left under an id, a line for each kind. None if that is nothing.
async fn kept(client: &Client, bot: &str, world: &str, plugin: &str) -> Option<String> {
    let kept = client.get(&["bots", bot, "worlds", world, "kept", plugin]).await.ok()?;
    let members = |key: &str| kept[key].as_object().into_iter().flatten();
    let words = |key: &str| list(&kept[key]).iter().map(text).collect::<Vec<_>>();
    let who = |one: &Value| format!("{} {}", text(&one["name"]), text(&one["id"])).trim().to_owned();
    let entries = kept["stateEntries"].as_u64().filter(|entries| *entries > 0);
    let kinds: [(&str, Vec<String>); 8] = [
        ("it listens to", list(&kept["letIn"]).iter().map(who).collect()),
        ("your versions of the prompts", members("prompts").map(|(key, _)| key.clone()).collect()),
        ("the secrets", words("secrets")),
        ("the settings", members("config").map(|(key, _)| key.clone()).collect()),
        ("the policies", members("tools").map(|(tool, policy)| format!("{tool}: {}", text(policy))).collect()),
        ("it runs without", words("revoked")),
        ("entries of state:", Vec::from_iter(entries.map(|entries| entries.to_string()))),
        ("the files in", Vec::from_iter((kept["privateFiles"] == true).then(|| "its private folder".to_owned()))),
    ];
    let found = kinds.iter().filter(|(_, items)| !items.is_empty());
    let lines: Vec<String> = found.map(|(kind, items)| format!("\n  {kind} {}", items.join(", "))).collect();
    (!lines.is_empty()).then(|| lines.concat())
}

/// If the host answers that the plugin needs approval, shows its grants, asks, and tries again.
pub async fn put_with_approval(client: &Client, path: &[&str], plugin: &str, mut body: Value) -> Result<Value> {
    let answer = client.put(path, body.clone()).await;
    let refusal = answer.as_ref().err().and_then(|why| why.downcast_ref());
    let Some(Refusal(asked)) = refusal.filter(|Refusal(why)| why["grants"].is_array()) else { return answer };
    let grant = |grant: &Value| format!("\n  {}: {}", text(&grant["id"]), text(&grant["description"]));
    confirm(&format!("{plugin} asks for:{}", list(&asked["grants"]).iter().map(grant).collect::<String>()))?;
    (body["approve"], body["digest"]) = (true.into(), asked["digest"].clone());
    client.put(path, body).await
}

impl Mount {
    async fn run(self, client: &Client, bot: &str) -> Result<()> {
        let plugin = match self.plugin {
            Some(plugin) => plugin,
            None => {
                let mounted = client.get(&["bots", bot, "worlds", &self.world]).await.unwrap_or_default();
                mounted["plugin"].as_str().unwrap_or(&self.world).to_owned()
            }
        };
        let world = self.terms.mount(client, bot, &self.world, &plugin).await?;
        let origin = world["hookAddress"].as_str().map(|address| format!("http://{address}")).unwrap_or_default();
        let hook = world["hookPath"].as_str().map(|path| format!(" It takes requests at {origin}{path}."));
        client.show(&world, || format!("Mounted {}.{}{}", self.world, hook.unwrap_or_default(), trouble(&world)))
    }
}

/// For a change that was made, and has not left the mount running well.
fn trouble(world: &Value) -> String {
    world["error"].as_str().map(|why| format!("\nBut it is in trouble: {why}")).unwrap_or_default()
}

async fn roll_back(client: &Client, bot: &str, id: &str) -> Result<()> {
    let path = ["bots", bot, "worlds", id, "rollback"];
    let (changes, world) = (client.get(&path).await?, client.post(&path, json!({})).await?);
    let line = |(key, what): (&str, &str)| match list(&changes[key]) {
        [] => String::new(),
        names => format!("\n  {what}: {}", names.iter().map(text).collect::<Vec<_>>().join(", ")),
    };
    let kinds = [
        ("settings", "settings put back"),
        ("restoredSecrets", "secrets put back"),
        ("deletedSecrets", "secrets deleted"),
    ];
    let (version, lines) = (text(&changes["version"]), kinds.map(line).concat());
    client.show(&world, || format!("{id} was rolled back to {version}.{lines}{}", trouble(&world)))
}

fn confirm(request: &str) -> Result<()> {
    if !stdin().is_terminal() {
        bail!("{request}\nRun the command again with --approve to grant that.");
    }
    if consent::is_given(&format!("{request}\nApprove?"))? { Ok(()) } else { bail!("not approved, so not mounted") }
}

/// Which guests are offered its tools.
fn guests_of(world: &Value) -> &'static str {
    match world["guests"].as_bool() {
        Some(true) => "all guests",
        None if world["keepsRooms"] == true => "its own guests",
        _ => "no guests",
    }
}

async fn offer(client: &Client, bot: &str, id: &str, guests: Guests) -> Result<()> {
    let path = ["bots", bot, "worlds", id];
    let now = client.get(&path).await?;
    // With the digest of what serves, a newer file goes on waiting.
    let change = json!({ "plugin": now["plugin"], "digest": now["digest"], "guests": guests.setting() });
    let world = client.put(&path, change).await?;
    client.show(&world, || format!("The tools of {id} are offered to {}.{}", guests_of(&world), trouble(&world)))
}

fn inspected(world: &Value) -> String {
    let grant = |grant: &Value| format!("{}: {}", text(&grant["id"]), text(&grant["description"]));
    let state = |grant: &Value| match ["revoked", "unapproved"].map(|key| list(&world[key]).contains(&grant["id"])) {
        [true, _] => "Revoked",
        [_, true] => "Not approved",
        _ => "Grant",
    };
    let mut rows = vec![
        ("Plugin", format!("{} {}", text(&world["plugin"]), text(&world["version"]))),
        ("Error", text(&world["error"])),
    ];
    rows.extend(list(&world["grants"]).iter().map(|asked| (state(asked), grant(asked))));
    rows.extend(
        list(&world["tools"])
            .iter()
            .map(|tool| ("Tool", format!("{}: {}", text(&tool["name"]), text(&tool["policy"])))),
    );
    if world["id"] != insula_core::PERSONA && !list(&world["tools"]).is_empty() {
        rows.push(("Offered to", format!("main and {}", guests_of(world))));
    }
    rows.push(("Newer file", text(&world["update"]["reason"])));
    rows.extend(list(&world["update"]["grants"]).iter().map(|asked| ("It asks for", grant(asked))));
    for incident in list(&world["incidents"]) {
        let kind = if incident["kind"] == "denial" { "Denied" } else { "Changed" };
        rows.push((
            kind,
            format!(
                "{} ({} times, last at {})",
                text(&incident["message"]),
                incident["count"],
                print::time(&incident["ts"])
            ),
        ));
    }
    let rows = rows.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| [name.into(), value]);
    table([&text(&world["id"]), &text(&world["state"])], rows)
}

fn names(items: &Value, key: &str) -> String {
    list(items).iter().map(|item| text(&item[key])).collect::<Vec<_>>().join(", ")
}

impl Command {
    pub async fn run(self, client: &Client) -> Result<()> {
        let bot = client.bot().await?;
        let (world, route, done) = match self {
            Self::List => {
                let answer = json!({ "worlds": client.get(&["bots", &bot]).await?["worlds"] });
                let row = |world: &Value| {
                    let state = text(&world["state"]) + if world["visible"] == true { "" } else { ", hidden" };
                    [
                        text(&world["id"]),
                        text(&world["plugin"]),
                        state,
                        names(&world["tools"], "name") + &text(&world["error"]),
                    ]
                };
                return client.show(&answer, || {
                    table(["WORLD", "PLUGIN", "STATE", "TOOLS"], list(&answer["worlds"]).iter().map(row))
                });
            }
            Self::Mount(mount) => return mount.run(client, &bot).await,
            Self::Forget { world, plugin } => {
                let plugin = plugin.unwrap_or_else(|| world.clone());
                let kept = kept(client, &bot, &world, &plugin).await;
                let answer = client.delete(&["bots", &bot, "worlds", &world, "kept", &plugin]).await?;
                return client.show(&answer, || match kept {
                    Some(kept) => format!("Deleted what {plugin} had left as {world}:{kept}"),
                    None => format!("{plugin} had left nothing as {world}."),
                });
            }
            Self::Unmount { world } => {
                let before = client.get(&["bots", &bot, "worlds", &world]).await?;
                let report = client.delete(&["bots", &bot, "worlds", &world]).await?;
                let secrets: String =
                    list(&before["secretsSet"]).iter().map(|name| format!(", the secret {}", text(name))).collect();
                let kept = kept(client, &bot, &world, &text(&before["plugin"])).await.unwrap_or_default();
                let fate = format!(
                    "\nGone: its settings, limits, approval, tool policies, timers and open questions{secrets}.\n\
                     Kept, also for when it is mounted again:\n  its events{kept}"
                );
                let failure = report["failure"]
                    .as_str()
                    .map(|why| format!(" It did not stop cleanly: {why}"))
                    .unwrap_or_default();
                let check = |check: &Value| {
                    format!(
                        "\n{}",
                        ["label", "status", "detail", "manualAction"]
                            .map(|key| indented(&text(&check[key])))
                            .join(": ")
                    )
                };
                return client.show(&report, || {
                    format!(
                        "Unmounted {world}.{failure}{}{fate}",
                        list(&report["checks"]).iter().map(check).collect::<String>()
                    )
                });
            }
            Self::Call { world, tool, arguments } => {
                let result = client
                    .send(
                        client.request(Method::POST, &["bots", &bot, "worlds", &world, "tools", &tool]).body(arguments),
                    )
                    .await?;
                client.show(&result, || text(&result["text"]))?;
                return if result["failed"] == true { bail!("the call failed") } else { Ok(()) };
            }
            Self::Inspect { world } => {
                let world = client.get(&["bots", &bot, "worlds", &world]).await?;
                return client.show(&world, || inspected(&world));
            }
            Self::Revoke { world, grant, undo } => {
                let answer = client
                    .post(&["bots", &bot, "worlds", &world, "grants"], json!({ "id": grant, "revoked": !undo }))
                    .await?;
                return client
                    .show(&answer, || format!("{world} now runs {} {grant}.", if undo { "with" } else { "without" }));
            }
            Self::Policy { world, tool, policy } => {
                let path = ["bots", &bot, "worlds", &world, "tools", &tool, "policy"];
                if policy == "default" {
                    let answer = client.delete(&path).await?;
                    return client.show(&answer, || format!("{tool} now has no policy of its own."));
                }
                let answer = client.put(&path, json!({ "policy": policy })).await?;
                return client.show(&answer, || format!("The policy of {tool} is now {policy}."));
            }
            Self::Rollback { world } => return roll_back(client, &bot, &world).await,
            Self::Guests { world, offered_to } => return offer(client, &bot, &world, offered_to).await,
            Self::Hide { world } => (world, "hide", "is hidden"),
            Self::Show { world } => (world, "show", "is visible"),
            Self::Restart { world } => (world, "restart", "was restarted"),
        };
        client.show(&client.post(&["bots", &bot, "worlds", &world, route], json!({})).await?, || {
            format!("{world} {done}.")
        })
    }
}
