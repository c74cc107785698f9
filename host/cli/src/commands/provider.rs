use std::io::{IsTerminal, stdin};

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand};
use insula_providers::{Kind, ProviderConfig, presets};
use serde_json::{Value, json};

use super::{cap, figures, secret};
use crate::client::Client;
use crate::print::{list, table, text};

#[derive(Subcommand)]
pub enum Command {
    /// Add a provider, from a preset or by its protocol and address
    Add(Box<Add>),
    /// List the providers and the presets
    List,
    /// Show a provider's price, limits and image support, and where each comes from
    Show { name: String },
    /// List the models that a provider's endpoint offers
    Models { name: String },
    /// Make one metered call with an event, the bot's tools and a picture, and see whether the model can call tools
    Test {
        /// By default the bot's provider
        name: Option<String>,
    },
    /// Have the bot use a provider, from its next request on
    Use {
        name: String,
        /// Only while its own provider is failing
        #[arg(long)]
        fallback: bool,
    },
    /// Remove a provider that no bot uses
    Remove { name: String },
}

#[derive(Args)]
pub struct Add {
    /// A preset's name, `llamacpp`, or a name of your own
    name: String,
    /// The preset to start from, if the name is your own
    #[arg(long)]
    preset: Option<String>,
    /// openai-chat, openai-responses, anthropic or llamacpp
    #[arg(long)]
    kind: Option<Kind>,
    /// Such as http://127.0.0.1:8080/v1
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// For llamacpp, a GGUF file or a Hugging Face name
    #[arg(long)]
    model: Option<String>,
    /// The name of the secret that holds its key
    #[arg(long, value_name = "NAME")]
    secret: Option<String>,
    /// Read the key from standard input
    #[arg(long)]
    key_stdin: bool,
    #[arg(long, value_name = "TOKENS")]
    context_window: Option<u64>,
    #[arg(long, value_name = "TOKENS")]
    max_tokens: Option<u64>,
    /// Keep Claude's cache for an hour: dearer to write, and cheaper when turns are 5 to 60 minutes apart
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    long_cache: Option<bool>,
    /// Change a provider of that name. What no flag names is kept, unless the preset or the kind is another
    #[arg(long)]
    replace: bool,
}

impl Add {
    /// What the flags are laid over.
    fn base(&self, old: Option<ProviderConfig>) -> Result<ProviderConfig> {
        let is_kept = |old: &ProviderConfig| {
            (self.preset.is_none() || self.preset == old.preset) && self.kind.is_none_or(|kind| kind == old.kind)
        };
        if let Some(old) = old.filter(is_kept) {
            return Ok(old);
        }
        let wanted = self.preset.as_ref().unwrap_or(&self.name);
        let known = || presets().iter().map(|preset| preset.name).chain(["llamacpp"]).collect::<Vec<_>>().join(", ");
        Ok(match presets().iter().find(|preset| preset.name == wanted) {
            Some(preset) => preset.config(),
            None if wanted == "llamacpp" => ProviderConfig { kind: Kind::Llamacpp, ..ProviderConfig::default() },
            None if self.preset.is_none() && (self.kind.is_some() || self.base_url.is_some()) => {
                ProviderConfig { kind: Kind::OpenaiChat, ..ProviderConfig::default() }
            }
            None => bail!("{wanted:?} is not a preset; choose one of {}, or give --base-url and --model", known()),
        })
    }

    fn settings(&self, old: Option<ProviderConfig>) -> Result<ProviderConfig> {
        let base = self.base(old)?;
        // The host may run in another directory than this command.
        let as_file = |model: &String| {
            std::fs::canonicalize(model).ok().filter(|_| self.kind.unwrap_or(base.kind) == Kind::Llamacpp)
        };
        let model =
            self.model.as_ref().map(|model| as_file(model).map_or(model.clone(), |path| path.display().to_string()));
        Ok(ProviderConfig {
            kind: self.kind.unwrap_or(base.kind),
            model: model.or(base.model),
            base_url: self.base_url.clone().or(base.base_url),
            secret: self.secret.clone().or(base.secret),
            context_window: self.context_window.or(base.context_window),
            max_tokens: self.max_tokens.or(base.max_tokens),
            long_cache: self.long_cache.or(base.long_cache),
            ..base
        })
    }

    async fn run(self, client: &Client) -> Result<()> {
        let name = &self.name;
        let listed = client.get(&["providers"]).await?;
        let old = named(&listed, name);
        if old.is_some() && !self.replace {
            bail!("there is already a provider {name:?}; give --replace, or another name and --preset");
        }
        let revision = old.map_or(json!("none"), |old| old["revision"].clone());
        let mut settings =
            self.settings(old.map(|old| serde_json::from_value(old["settings"].clone())).transpose()?)?;
        let stored = client.get(&["secrets"]).await?;
        let lacks_key = settings.secret.as_ref().is_some_and(|name| !list(&stored["secrets"]).contains(&json!(name)));
        let asks = self.key_stdin || (lacks_key && stdin().is_terminal());
        let key =
            asks.then(|| secret::read("API key (or Enter to set it later)")).transpose()?.filter(|key| !key.is_empty());
        let is_shared = |secret: &str| {
            list(&listed["providers"])
                .iter()
                .any(|other| other["name"] != *name && other["settings"]["secret"] == secret)
        };
        // A second account with one vendor must not take the place of the first's key.
        if key.is_some() && !lacks_key && self.secret.is_none() && settings.secret.as_deref().is_some_and(is_shared) {
            let own = format!("{}_API_KEY", name.to_uppercase().replace('-', "_"));
            let mut names = [own.clone()].into_iter().chain((2..).map(|number| format!("{own}_{number}")));
            settings.secret =
                names.find(|secret| !is_shared(secret) && !list(&stored["secrets"]).contains(&json!(secret)));
        }
        if settings.model.is_none() && settings.kind != Kind::Llamacpp && settings.check().is_err() {
            let offered = client.post(&["models"], json!({ "settings": settings, "key": key })).await;
            let offered = offered.context("no --model was given, and the endpoint's models could not be listed")?;
            match list(&offered["models"]) {
                [only] => settings.model = Some(text(&only["id"])),
                _ => bail!("choose a model with --model:\n{}", models(&offered)),
            }
        }
        let answer =
            client.put(&["providers", name], json!({ "settings": settings, "key": key, "revision": revision })).await?;
        let added = named(&answer, name).unwrap_or(&Value::Null);
        let verb = if old.is_some() { "Changed" } else { "Added" };
        let mut said = format!("{verb} the provider {name}, with the model {}.", text(&added["model"]));
        said += &figures::cost_and_cap(&added["figures"]);
        if added["keyMissing"] == true {
            said += &format!("\nGive it its key with `insula secret set {}`.", text(&added["settings"]["secret"]));
        }
        client.show(&answer, || {
            format!(
                "{said}\nTry it with `insula provider test {name}`, and switch to it with `insula provider use {name}`."
            )
        })
    }
}

fn named<'a>(answer: &'a Value, name: &str) -> Option<&'a Value> {
    list(&answer["providers"]).iter().find(|known| known["name"] == name)
}

fn models(answer: &Value) -> String {
    table(["MODEL", "WINDOW"], list(&answer["models"]).iter().map(|model| [text(&model["id"]), text(&model["window"])]))
}

fn tested(name: &str, result: &Value) -> String {
    let known = |value: &Value| if value.is_null() { "unknown".into() } else { text(value) };
    let tools = match result["callsTools"] == true {
        true if result["heedsEvents"] == true => "it called the test tool".into(),
        true => "it called the test tool, but not as the event asked; try `frames = \"user_text\"`".into(),
        false => {
            format!("it did not call the test tool, and a bot speaks only through tools. It said: {}", result["text"])
        }
    };
    let usage = &result["usage"];
    let picture = if result["pictureSent"] == true { "a picture" } else { "no picture" };
    let too_small =
        figures::ollama_advice(result).map_or(String::new(), |advice| format!(", which is too small: {advice}"));
    let rows = [
        ("Sent", format!("an event, {} of the bot's tools and {picture}", result["toolsSent"])),
        ("Tools", tools),
        ("Window", known(&result["window"]) + &too_small),
        ("Tokens", format!("{} in, {} out", known(&usage["input"]), known(&usage["output"]))),
    ];
    table([name, &format!("answered in {} ms", result["elapsedMs"])], rows.map(|(name, value)| [name.into(), value]))
}

impl Command {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::Add(add) => add.run(client).await,
            Self::List => {
                let answer = client.get(&["providers"]).await?;
                let row = |provider: &Value| {
                    let note = if provider["keyMissing"] == true { "its key is missing" } else { "" };
                    let [name, kind, model, window] =
                        ["name", "kind", "model", "window"].map(|key| text(&provider[key]));
                    [name, kind, model, window, figures::short_price(&provider["figures"]), note.into()]
                };
                let presets: Vec<_> = list(&answer["presets"]).iter().map(|preset| text(&preset["name"])).collect();
                let providers = table(
                    ["PROVIDER", "KIND", "MODEL", "WINDOW", "PRICE IN/OUT", ""],
                    list(&answer["providers"]).iter().map(row),
                );
                client.show(&answer, || {
                    let catalogue = text(&answer["providers"][0]["figures"]["catalogue"]);
                    format!(
                        "{providers}\n\nPrices are for a million tokens. The catalogue is of {catalogue}.\n\
                         `insula provider show NAME` says where each figure comes from.\n\
                         Presets for `insula provider add`: {}, llamacpp",
                        presets.join(", ")
                    )
                })
            }
            Self::Show { name } => {
                let answer = client.get(&["providers"]).await?;
                let provider = named(&answer, &name).with_context(|| format!("there is no provider {name:?}"))?;
                client.show(provider, || figures::sheet(provider))
            }
            Self::Models { name } => {
                let answer = client.get(&["providers", &name, "models"]).await?;
                client.show(&answer, || models(&answer))
            }
            Self::Test { name } => {
                let bot = client.bot().await?;
                let name = match name {
                    Some(name) => name,
                    None => text(&client.get(&["bots", &bot]).await?["provider"]["name"]),
                };
                let answer = client.post(&["providers", &name, "test"], json!({ "bot": bot })).await?;
                client.show(&answer, || tested(&name, &answer))
            }
            Self::Use { name, fallback } => {
                let bot = client.bot().await?;
                let answer =
                    client.put(&["bots", &bot, "provider"], json!({ "name": name, "fallback": fallback })).await?;
                let caps = cap::summary(&client.get(&["bots", &bot]).await?);
                client.show(&answer, || match fallback {
                    true => format!("{bot} now falls back on {name}."),
                    false => format!("{bot} now uses {name}.{caps}"),
                })
            }
            Self::Remove { name } => {
                client.show(&client.delete(&["providers", &name]).await?, || format!("Removed the provider {name}."))
            }
        }
    }
}
