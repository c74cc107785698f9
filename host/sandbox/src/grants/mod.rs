//! What a manifest can ask for, in the words that the operator approves.

mod programs;
mod secret;

use std::collections::{BTreeMap, BTreeSet};

use insula_core::{Error, Grants, MountSpec, Result, limits};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

pub use secret::SecretSpec;
pub(crate) use secret::{Place, Placement};

use self::programs::ProcessSpec;
use crate::manifest::{Manifest, PluginKind};
use crate::network::Rule;

/// Before a name in a grant, it means the value of that setting.
const SETTING: &str = "setting:";
const ENTRIES: usize = 64;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Requested {
    operator: bool,
    history: bool,
    observe: bool,
    cognition: bool,
    prompt: bool,
    pub inbound: Option<Inbound>,
    pub network: Vec<String>,
    pub folders: BTreeMap<String, FolderSpec>,
    pub process: ProcessSpec,
}

/// With no credential named, anyone who can reach the port gets through. With several, any will do.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Inbound {
    /// The secret that a request presents as its bearer token.
    pub bearer: Option<String>,
    pub signature: Option<Signature>,
    /// The secret that GitLab, Slack, Stripe or a sender of Standard Webhooks presents in its own way.
    pub services: Option<String>,
}

/// An HMAC-SHA256 of the body, in hexadecimal.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Signature {
    pub secret: String,
    pub header: String,
    #[serde(default)]
    pub prefix: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FolderSpec {
    /// The setting in which the operator names the directory.
    pub setting: String,
    #[serde(default)]
    pub writable: bool,
}

/// One thing for the operator to approve. Whatever widens it changes its id, so that it needs approval again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Grant {
    pub id: String,
    pub description: String,
}

/// A name in a grant, with its settings looked up.
pub(crate) struct Named {
    pub value: String,
    /// The operator wrote it, not the plugin's author.
    pub by_operator: bool,
}

impl Manifest {
    pub(crate) fn check_grants(&self) -> Result<()> {
        let Requested { network, folders, process, .. } = &self.grants;
        limits::at_most(
            "grants",
            network.len() + folders.len() + process.programs.len() + self.secrets.len(),
            ENTRIES,
        )?;
        folders.keys().chain(self.secrets.keys()).try_for_each(|name| MountSpec::check_id(name))?;
        let placements = self.secrets.values().flat_map(|secret| &secret.place);
        placements.clone().try_for_each(Placement::check)?;
        let toward_hosts =
            placements.filter(|placement| placement.at != Place::Environment).flat_map(|placement| &placement.to);
        for rule in network.iter().chain(toward_hosts).filter(|rule| !rule.starts_with(SETTING)) {
            Rule::parse(rule).ok_or_else(|| {
                Error::invalid(format!("{rule:?} is not a host, `*.` and a domain, `public` or `setting:NAME`"))
            })?;
        }
        self.check_process_settings()?;
        match self.inbound_secrets().find(|name| self.secrets.get(*name).is_none_or(|secret| secret.writable)) {
            Some(name) => Err(Error::invalid(format!(
                "`inbound` names the secret {name:?}, which is not declared, or is writable"
            ))),
            None => Ok(()),
        }
    }

    /// The secrets that requests are checked against.
    pub fn inbound_secrets(&self) -> impl Iterator<Item = &String> {
        let inbound = self.grants.inbound.iter();
        inbound.flat_map(|Inbound { bearer, signature, services }| {
            bearer.iter().chain(signature.iter().map(|signed| &signed.secret)).chain(services)
        })
    }

    /// Everything that the operator must approve before this plugin is mounted.
    pub fn requested(&self) -> Vec<Grant> {
        let mut grants = Vec::new();
        self.clone().sift(&mut |grant| {
            grants.push(grant);
            true
        });
        grants
    }

    /// This manifest as if it had never asked for these grants.
    pub fn without(&self, revoked: &[String]) -> Self {
        let mut manifest = self.clone();
        manifest.sift(&mut |grant| !revoked.contains(&grant.id));
        manifest
    }

    /// Puts each grant to `keep`, and takes out what that refuses. Asking and revoking therefore cannot disagree.
    fn sift(&mut self, keep: &mut dyn FnMut(Grant) -> bool) {
        let shown = self.clone();
        let mut ask = |id: String, description: String| keep(Grant { id, description });
        if self.kind == PluginKind::Persona {
            ask("persona".into(), "Be the bot: read and change Memory, read all history, and spend tokens.".into());
        }
        let Requested { operator, history, observe, cognition, prompt, inbound, network, folders, process } =
            &mut self.grants;
        let flags = [
            (operator, "operator", "Speak to the bot as you, the operator. The bot takes that as instructions."),
            (history, "history", "Read every World's events."),
            (observe, "observe", "Watch all that the model is told and writes, its private thought included."),
            (cognition, "cognition", "Ask the Persona to think. That spends tokens and may disclose Memory."),
            (prompt, "prompt", "Add instructions to the bot's prompt from a hook."),
        ];
        for (flag, id, description) in flags {
            let comes_with_persona = shown.kind == PluginKind::Persona && id != "prompt";
            *flag = *flag && !comes_with_persona && ask(id.into(), description.into());
        }
        inbound.take_if(|_| {
            let names = Vec::from_iter(BTreeSet::from_iter(shown.inbound_secrets().cloned()));
            !match &names[..] {
                [] => ask(
                    "inbound-open".into(),
                    "Answer HTTP requests under /hooks from anyone who can reach this host.".into(),
                ),
                _ => ask(
                    format!("inbound:{}", names.join("+")),
                    format!("Answer HTTP requests under /hooks that present the secret `{}`.", names.join("` or `")),
                ),
            }
        });
        network.retain(|rule| {
            let whom = if rule == "public" { "any public host".into() } else { shown.in_words(rule, "the hosts") };
            ask(format!("network:{}", shown.with_default(rule)), format!("Connect to {whom}."))
        });
        folders.retain(|name, FolderSpec { setting, writable }| {
            let (source, (mode, verb)) = (
                format!("{SETTING}{setting}"),
                if *writable { ("write", "Read and change") } else { ("read", "Read") },
            );
            ask(
                format!("folder:{name}:{mode}:{}", shown.with_default(&source)),
                format!("{verb} all in {}.", shown.in_words(&source, "the directory")),
            )
        });
        let (terms, terms_in_words) = process.terms();
        process.programs.retain(|program| {
            let which = if program == "*" { "any program".into() } else { shown.in_words(program, "the program") };
            ask(
                format!("process:{}:{terms}", shown.with_default(program)),
                format!("Run {which}, with any arguments. {terms_in_words}"),
            )
        });
        self.secrets.retain(|name, secret| {
            let kept = ask(format!("secret:{name}"), format!("Have the host use the secret `{name}` for it."));
            secret.place.retain(|placement| {
                let to: Vec<_> = placement.to.iter().map(|target| shown.with_default(target)).collect();
                let beside: Vec<_> = placement.settings().map(|name| format!("{SETTING}{name}")).collect();
                let defaults: Vec<_> = beside.iter().map(|name| shown.with_default(name)).collect();
                let terms = serde_json::json!([placement, to, defaults]).to_string();
                let beside: String =
                    beside.iter().map(|name| format!(", with {}", shown.in_words(name, "the text"))).collect();
                let to = placement
                    .to
                    .iter()
                    .map(|target| shown.in_words(target, "what is named"))
                    .collect::<Vec<_>>()
                    .join(", ");
                let description = format!(
                    "Send the secret `{name}` to {to}, {}{beside}. The receiver could send it back to the plugin.",
                    placement.in_words()
                );
                ask(format!("secret:{name}:send:{}", hex::encode(&Sha256::digest(terms)[..12])), description)
            });
            secret.readable = secret.readable
                && ask(format!("secret:{name}:read"), format!("READ THE VALUE of the secret `{name}`."));
            secret.writable =
                secret.writable && ask(format!("secret:{name}:write"), format!("Replace the secret `{name}`."));
            kept
        });
    }

    fn default_of(&self, name: &str) -> Option<&Value> {
        self.settings.as_ref()?["properties"][name.strip_prefix(SETTING)?].get("default")
    }

    /// A setting's default is the author's choice, so it is part of what is approved.
    fn with_default(&self, name: &str) -> String {
        self.default_of(name).map_or_else(|| name.into(), |default| format!("{name}={default}"))
    }

    fn in_words(&self, name: &str, what: &str) -> String {
        let Some(setting) = name.strip_prefix(SETTING) else { return format!("`{name}`") };
        let default = self.default_of(name).map(|default| format!(" (by default {default})"));
        format!("{what} in its setting `{setting}`{}", default.unwrap_or_default())
    }

    /// A setting may hold one name or a list of them.
    pub(crate) fn resolve(&self, names: &[String], settings: &Value) -> Vec<Named> {
        let texts = |value: &Value| match value {
            Value::Array(list) => list.iter().filter_map(Value::as_str).map(String::from).collect(),
            single => Vec::from_iter(single.as_str().map(String::from)),
        };
        let mut resolved = Vec::new();
        for name in names {
            let Some(setting) = name.strip_prefix(SETTING) else {
                resolved.push(Named { value: name.clone(), by_operator: false });
                continue;
            };
            let defaults = self.default_of(name).map(texts).unwrap_or_default();
            let values = texts(&settings[setting]).into_iter().filter(|value| !value.trim().is_empty());
            resolved.extend(
                values.map(|value| Named { by_operator: !defaults.contains(&value), value: value.trim().into() }),
            );
        }
        resolved
    }

    /// Whether a grant means something else under the new settings, so that what is open under the old must close.
    pub fn grants_differ(&self, old: &Value, new: &Value) -> bool {
        let Requested { network, folders, process, .. } = &self.grants;
        let named = network.iter().chain(&process.programs).filter_map(|name| name.strip_prefix(SETTING));
        named
            .chain(process.level.setting())
            .chain(process.network.setting())
            .chain(folders.values().map(|folder| folder.setting.as_str()))
            .any(|setting| old[setting] != new[setting])
    }

    /// The part of what it asks for that Core enforces.
    pub fn core_grants(&self) -> Grants {
        let Requested { operator, history, observe, prompt, cognition, .. } = self.grants;
        Grants { operator, history, observe, prompt, cognition }
    }

    pub fn takes_requests(&self) -> bool {
        self.grants.inbound.is_some()
    }
}
