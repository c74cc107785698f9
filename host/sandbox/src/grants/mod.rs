//! What a manifest can ask for, in the words that the operator approves.

mod programs;
mod schema;
mod secret;

use std::collections::{BTreeMap, BTreeSet};

use insula_core::{Error, Grants, MountSpec, Result, limits};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use self::programs::ProcessSpec;
use self::schema::SETTING;
use crate::network::Rule;

pub(crate) use schema::{Named, Schema};
pub use secret::SecretSpec;
pub(crate) use secret::{Place, Placement};

const ENTRIES: usize = 64;

pub(crate) type SecretSpecs = BTreeMap<String, SecretSpec>;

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

impl Requested {
    pub fn check(&self, secrets: &SecretSpecs, schema: Schema) -> Result<()> {
        let Requested { network, folders, process, .. } = self;
        limits::at_most("grants", network.len() + folders.len() + process.programs.len() + secrets.len(), ENTRIES)?;
        folders.keys().chain(secrets.keys()).try_for_each(|name| MountSpec::check_id(name))?;
        let placements = secrets.values().flat_map(|secret| &secret.place);
        placements.clone().try_for_each(Placement::check)?;
        let toward_hosts =
            placements.filter(|placement| placement.at != Place::Environment).flat_map(|placement| &placement.to);
        for rule in network.iter().chain(toward_hosts).filter(|rule| !rule.starts_with(SETTING)) {
            Rule::parse(rule).ok_or_else(|| {
                Error::invalid(format!("{rule:?} is not a host, `*.` and a domain, `public` or `setting:NAME`"))
            })?;
        }
        process.check_defaults(schema)?;
        match self.inbound_secrets().find(|name| secrets.get(*name).is_none_or(|secret| secret.writable)) {
            Some(name) => Err(Error::invalid(format!(
                "`inbound` names the secret {name:?}, which is not declared, or is writable"
            ))),
            None => Ok(()),
        }
    }

    pub fn inbound_secrets(&self) -> impl Iterator<Item = &String> {
        let inbound = self.inbound.iter();
        inbound.flat_map(|Inbound { bearer, signature, services }| {
            bearer.iter().chain(signature.iter().map(|signed| &signed.secret)).chain(services)
        })
    }

    /// Puts each grant to `keep`, and takes out what that refuses. Asking and revoking therefore cannot disagree.
    pub fn sift(
        &mut self,
        secrets: &mut SecretSpecs,
        schema: Schema,
        is_persona: bool,
        keep: &mut dyn FnMut(Grant) -> bool,
    ) {
        let names = Vec::from_iter(BTreeSet::from_iter(self.inbound_secrets().cloned()));
        let mut ask = |id: String, description: String| keep(Grant { id, description });
        if is_persona {
            ask("persona".into(), "Be the bot: read and change Memory, read all history, and spend tokens.".into());
        }
        let Requested { operator, history, observe, cognition, prompt, inbound, network, folders, process } = self;
        let flags = [
            (operator, "operator", "Speak to the bot as you, the operator. The bot takes that as instructions."),
            (history, "history", "Read every World's events."),
            (observe, "observe", "Watch all that the model is told and writes, its private thought included."),
            (cognition, "cognition", "Ask the Persona to think. That spends tokens and may disclose Memory."),
            (prompt, "prompt", "Add instructions to the bot's prompt from a hook."),
        ];
        for (flag, id, description) in flags {
            let comes_with_persona = is_persona && id != "prompt";
            *flag = *flag && !comes_with_persona && ask(id.into(), description.into());
        }
        inbound.take_if(|_| !match &names[..] {
            [] => ask(
                "inbound-open".into(),
                "Answer HTTP requests under /hooks from anyone who can reach this host.".into(),
            ),
            _ => ask(
                format!("inbound:{}", names.join("+")),
                format!("Answer HTTP requests under /hooks that present the secret `{}`.", names.join("` or `")),
            ),
        });
        network.retain(|rule| {
            let whom = if rule == "public" { "any public host".into() } else { schema.in_words(rule, "the hosts") };
            ask(format!("network:{}", schema.with_default(rule)), format!("Connect to {whom}."))
        });
        folders.retain(|name, FolderSpec { setting, writable }| {
            let (source, (mode, verb)) = (
                format!("{SETTING}{setting}"),
                if *writable { ("write", "Read and change") } else { ("read", "Read") },
            );
            ask(
                format!("folder:{name}:{mode}:{}", schema.with_default(&source)),
                format!("{verb} all in {}.", schema.in_words(&source, "the directory")),
            )
        });
        let (terms, terms_in_words) = process.terms();
        process.programs.retain(|program| {
            let which = if program == "*" { "any program".into() } else { schema.in_words(program, "the program") };
            ask(
                format!("process:{}:{terms}", schema.with_default(program)),
                format!("Run {which}, with any arguments. {terms_in_words}"),
            )
        });
        secrets.retain(|name, secret| {
            let kept = ask(format!("secret:{name}"), format!("Have the host use the secret `{name}` for it."));
            secret.place.retain(|placement| {
                let to: Vec<_> = placement.to.iter().map(|target| schema.with_default(target)).collect();
                let beside: Vec<_> = placement.settings().map(|name| format!("{SETTING}{name}")).collect();
                let defaults: Vec<_> = beside.iter().map(|name| schema.with_default(name)).collect();
                let terms = serde_json::json!([placement, to, defaults]).to_string();
                let beside: String =
                    beside.iter().map(|name| format!(", with {}", schema.in_words(name, "the text"))).collect();
                let to = placement
                    .to
                    .iter()
                    .map(|target| schema.in_words(target, "what is named"))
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

    pub fn withhold_from_guest(&mut self) {
        self.folders.clear();
        self.process = ProcessSpec::default();
        self.inbound = None;
    }

    pub fn differ(&self, old: &Value, new: &Value) -> bool {
        let Requested { network, folders, process, .. } = self;
        let named = network.iter().chain(&process.programs).filter_map(|name| name.strip_prefix(SETTING));
        named
            .chain(process.level.setting())
            .chain(process.network.setting())
            .chain(folders.values().map(|folder| folder.setting.as_str()))
            .any(|setting| old[setting] != new[setting])
    }

    pub fn for_core(&self) -> Grants {
        let Requested { operator, history, observe, prompt, cognition, .. } = *self;
        Grants { operator, history, observe, prompt, cognition, ..Grants::default() }
    }
}
