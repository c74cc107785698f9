//! What a plugin says about itself. It is read before any of its code is compiled or run.

use std::collections::BTreeMap;

use insula_core::{Error, Grants, MountSpec, Result, limits};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use wasmparser::{Encoding, Parser, Payload};

const SECTION: &str = "insula-manifest";
const API: i64 = 1;
const MANIFEST_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum PluginKind {
    World,
    Persona,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub api: i64,
    pub kind: PluginKind,
    pub id: String,
    pub version: String,
    #[serde(default)]
    pub description: String,
    /// False for a plugin whose toolchain has no async, so that it can serve one call at a time.
    #[serde(default = "yes")]
    pub concurrent: bool,
    /// Files in Memory that a Persona cannot move or delete.
    #[serde(default)]
    pub protected: Vec<String>,
    /// A JSON Schema.
    pub settings: Option<Value>,
    #[serde(default)]
    pub secrets: BTreeMap<String, SecretSpec>,
    #[serde(default)]
    pub(crate) grants: Requested,
}

fn yes() -> bool {
    true
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SecretSpec {
    pub description: String,
    pub required: bool,
    pub readable: bool,
    pub writable: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Requested {
    operator: bool,
    history: bool,
    observe: bool,
    cognition: bool,
    pub inbound: Option<Inbound>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Inbound {
    /// The secret that a request must present. With none, anyone who can reach the port gets through.
    pub bearer: Option<String>,
}

/// One thing for the operator to approve. Whatever widens it changes its id, so that it needs approval again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Grant {
    pub id: String,
    pub description: String,
}

impl Manifest {
    pub fn of_component(bytes: &[u8]) -> Result<Self> {
        if !bytes.starts_with(b"\0asm") {
            return Err(Error::invalid("it is not a WebAssembly file"));
        }
        let mut sections = Vec::new();
        for (index, payload) in Parser::new(0).parse_all(bytes).enumerate() {
            match payload.map_err(|why| Error::invalid(format!("it is cut short or corrupt: {why}")))? {
                Payload::Version { encoding: Encoding::Module, .. } if index == 0 => {
                    return Err(Error::invalid("it is a core module, not a component; build it for wasm32-wasip2"));
                }
                Payload::CustomSection(section) if section.name() == SECTION => sections.push(section.data()),
                _ => {}
            }
        }
        match sections[..] {
            [section] => Self::parse(section),
            [] => Err(Error::invalid(format!(
                "it has no `{SECTION}` section, so it is not an Insula plugin or is cut short"
            ))),
            _ => Err(Error::invalid(format!("it has more than one `{SECTION}` section"))),
        }
    }

    fn parse(section: &[u8]) -> Result<Self> {
        limits::fits("its manifest", section.len(), MANIFEST_BYTES)?;
        let unreadable = |why: toml::de::Error| Error::invalid(format!("its manifest is wrong: {}", why.message()));
        let text = String::from_utf8_lossy(section);
        // A newer manifest may have keys that we do not know, and its age is the better explanation.
        let table: toml::Table = toml::from_str(&text).map_err(unreadable)?;
        if let Some(api) = table.get("api").and_then(toml::Value::as_integer).filter(|api| *api != API) {
            return Err(Error::invalid(format!("it is built for plugin API {api}, and this Insula has {API}")));
        }
        let manifest: Self = table.try_into().map_err(unreadable)?;
        manifest.check().map_err(|why| why.context("its manifest is wrong"))?;
        Ok(manifest)
    }

    fn check(&self) -> Result<()> {
        MountSpec::check_id(&self.id)?;
        limits::fits("`version`", self.version.len(), 64)?;
        limits::fits("`description`", self.description.len(), 2000)?;
        limits::at_most("secrets", self.secrets.len(), 32)?;
        self.secrets.keys().try_for_each(|name| MountSpec::check_id(name))?;
        let bearer = self.grants.inbound.as_ref().and_then(|inbound| inbound.bearer.as_ref());
        match bearer.filter(|name| !self.secrets.contains_key(*name)) {
            Some(name) => {
                Err(Error::invalid(format!("`inbound.bearer` names the secret {name:?}, which is not declared")))
            }
            None => Ok(()),
        }
    }

    /// Everything that the operator must approve before this plugin is mounted.
    pub fn requested(&self) -> Vec<Grant> {
        let Requested { operator, history, observe, cognition, inbound } = &self.grants;
        let mut grants = Vec::new();
        let mut ask = |wanted: bool, id: &str, description: &str| {
            grants.extend(wanted.then(|| Grant { id: id.into(), description: description.into() }));
        };
        ask(
            self.kind == PluginKind::Persona,
            "persona",
            "Be the bot: read and change Memory, read all history, and spend tokens.",
        );
        ask(*operator, "operator", "Speak to the bot as you, the operator. The bot takes that as instructions.");
        ask(*history, "history", "Read every World's events.");
        ask(*observe, "observe", "Watch everything that the model writes, its private thought included.");
        ask(*cognition, "cognition", "Ask the Persona to think. That spends tokens and may disclose Memory.");
        match inbound.as_ref().map(|inbound| &inbound.bearer) {
            Some(Some(name)) => {
                ask(true, "inbound", &format!("Answer HTTP requests under /hooks that present the secret `{name}`."))
            }
            Some(None) => {
                ask(true, "inbound:open", "Answer HTTP requests under /hooks from anyone who can reach this host.")
            }
            None => {}
        }
        for (name, secret) in &self.secrets {
            ask(true, &format!("secret:{name}"), &format!("Have the host use the secret `{name}` for it."));
            ask(secret.readable, &format!("secret:{name}:read"), &format!("Read the value of the secret `{name}`."));
            ask(secret.writable, &format!("secret:{name}:write"), &format!("Replace the secret `{name}`."));
        }
        grants
    }

    /// The part of what it asks for that Core enforces.
    pub fn core_grants(&self) -> Grants {
        let Requested { operator, history, observe, cognition, .. } = self.grants;
        Grants { operator, history, observe, cognition }
    }

    pub fn takes_requests(&self) -> bool {
        self.grants.inbound.is_some()
    }

    /// The settings with the schema's defaults filled in, at every depth.
    pub fn with_defaults(&self, mut settings: Value) -> Value {
        fn fill(value: &mut Value, schema: &Value) {
            let Some((members, properties)) = value.as_object_mut().zip(schema["properties"].as_object()) else {
                return;
            };
            for (name, property) in properties {
                if let Some(default) = property.get("default") {
                    members.entry(name).or_insert_with(|| default.clone());
                }
                members.get_mut(name).into_iter().for_each(|member| fill(member, property));
            }
        }
        self.settings.iter().for_each(|schema| fill(&mut settings, schema));
        settings
    }
}
