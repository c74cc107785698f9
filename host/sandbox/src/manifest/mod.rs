//! What a plugin says about itself. It is read before any of its code is compiled or run.

mod empty_grants;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use insula_core::{Error, Grants, MountSpec, Result, limits};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use wasmparser::{Encoding, Parser, Payload};

use self::empty_grants::Declared;
use crate::grants::{Grant, Requested, Schema, SecretSpec};

pub const MANIFEST_SECTION: &str = "insula-manifest";
const API: i64 = 1;
pub(crate) const REBUILD: &str = "upgrade Insula, or build the plugin again with this version's `insula plugin build`";
const MANIFEST_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum PluginKind {
    World,
    Persona,
}

/// Which guests a World's tools are safe for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Guests {
    /// Those that it routes. It keeps each to their own room.
    Own,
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
    /// Whether it wants a directory of its own.
    #[serde(default)]
    pub private_folder: bool,
    /// Files in Memory that a Persona cannot move or delete.
    #[serde(default)]
    pub protected: Vec<String>,
    pub guests: Option<Guests>,
    /// Whether a World loses nothing by being stopped while its bot is idle.
    #[serde(default)]
    pub sleeps: bool,
    /// A JSON Schema.
    pub settings: Option<Value>,
    #[serde(default)]
    pub secrets: BTreeMap<String, SecretSpec>,
    #[serde(default)]
    pub(crate) grants: Requested,
    #[serde(skip)]
    exports: Vec<String>,
}

fn yes() -> bool {
    true
}

/// The parser's own errors would not name the key.
fn check_conversation_keys(table: &toml::Table) -> Result<()> {
    let (guests, sleeps) = (table.get("guests"), table.get("sleeps"));
    let is_persona = table.get("kind").and_then(toml::Value::as_str) == Some("persona");
    if guests.is_some_and(|guests| guests.as_str() != Some("own")) {
        Err(Error::invalid("`guests` can only be \"own\"; it is the operator who allows a World to all guests"))
    } else if sleeps.is_some_and(|sleeps| !sleeps.is_bool()) {
        Err(Error::invalid("`sleeps` must be true or false"))
    } else if is_persona && (guests.is_some() || sleeps.and_then(toml::Value::as_bool) == Some(true)) {
        Err(Error::invalid(
            "`guests` and `sleeps` are for Worlds; a Persona always serves guests, and can always sleep",
        ))
    } else {
        Ok(())
    }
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
                Payload::CustomSection(section) if section.name() == MANIFEST_SECTION => sections.push(section.data()),
                _ => {}
            }
        }
        match sections[..] {
            [section] => Ok(Self { exports: interfaces_of(bytes).1, ..Self::parse(section)? }),
            [] => Err(Error::invalid(format!(
                "it has no `{MANIFEST_SECTION}` section, so it is not an Insula plugin or is cut short; `insula plugin build` adds one"
            ))),
            _ => Err(Error::invalid(format!("it has more than one `{MANIFEST_SECTION}` section"))),
        }
    }

    pub(crate) fn parse(section: &[u8]) -> Result<Self> {
        limits::fits("its manifest", section.len(), MANIFEST_BYTES)?;
        let unreadable = |why: toml::de::Error| Error::invalid(format!("its manifest is wrong: {}", why.message()));
        let text = String::from_utf8_lossy(section);
        // A newer manifest may have keys that we do not know, and its age is the better explanation.
        let table: toml::Table = toml::from_str(&text).map_err(unreadable)?;
        if let Some(api) = table.get("api").and_then(toml::Value::as_integer).filter(|api| *api != API) {
            return Err(Error::invalid(format!(
                "it is built for plugin API {api}, and this Insula has {API}; {REBUILD}"
            )));
        }
        check_conversation_keys(&table).map_err(|why| why.context("its manifest is wrong"))?;
        let manifest: Self = table.try_into().map_err(|why: toml::de::Error| {
            let advice =
                if why.message().starts_with("unknown") { "; if it is for a later Insula, upgrade" } else { "" };
            Error::invalid(format!("{}{advice}", unreadable(why)))
        })?;
        manifest.check().map_err(|why| why.context("its manifest is wrong"))?;
        Ok(manifest)
    }

    fn check(&self) -> Result<()> {
        MountSpec::check_id(&self.id)?;
        limits::fits("`version`", self.version.len(), 64)?;
        limits::fits("`description`", self.description.len(), 2000)?;
        self.grants.check(&self.secrets, self.schema())
    }

    /// For authors: each grant that can never give anything, in a sentence. A host still loads such a plugin.
    pub fn empty_grants(&self) -> Vec<String> {
        let declared = Declared {
            is_world: self.kind == PluginKind::World,
            protects_files: !self.protected.is_empty(),
            settings: self.settings.as_ref(),
            secrets: &self.secrets,
            grants: &self.grants,
        };
        empty_grants::find(&declared, &self.exports)
    }

    /// The settings with the schema's defaults filled in, at every depth.
    pub fn with_defaults(&self, settings: Value) -> Value {
        self.schema().with_defaults(settings)
    }

    pub(crate) fn schema(&self) -> Schema<'_> {
        Schema(self.settings.as_ref())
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

    /// Without what would let a guest's instance reach the owner's files, or change what all instances use.
    pub(crate) fn for_guest(mut self) -> Self {
        self.grants.withhold_from_guest();
        self.secrets.values_mut().for_each(|secret| secret.writable = false);
        self
    }

    fn sift(&mut self, keep: &mut dyn FnMut(Grant) -> bool) {
        let is_persona = self.kind == PluginKind::Persona;
        self.grants.sift(&mut self.secrets, Schema(self.settings.as_ref()), is_persona, keep);
    }

    /// The secrets that requests are checked against.
    pub fn inbound_secrets(&self) -> impl Iterator<Item = &String> {
        self.grants.inbound_secrets()
    }

    /// Whether a grant means something else under the new settings, so that what is open under the old must close.
    pub fn grants_differ(&self, old: &Value, new: &Value) -> bool {
        self.grants.differ(old, new)
    }

    /// The part of what it asks for that Core enforces.
    pub fn core_grants(&self) -> Grants {
        Grants { keeps_rooms: self.keeps_rooms(), ..self.grants.for_core() }
    }

    /// Whether it can be stopped while it is at rest. A component without `lifecycle` has no work of its own.
    pub fn can_sleep(&self, exports_lifecycle: bool) -> bool {
        self.sleeps || self.kind == PluginKind::Persona || !exports_lifecycle
    }

    /// Whether it is a World from the JavaScript or Python SDK before `calls.act-for`, which makes a call's imports on
    /// other tasks. Each of those SDKs exports a function that is never called.
    pub(crate) fn hides_its_calls(&self) -> bool {
        let exports = |wanted: &str| self.exports.iter().any(|name| name == wanted);
        self.kind == PluginKind::World
            && exports("insula:plugin/plugin@1.0.0")
            && (exports("bell") || exports("python-bell"))
    }

    pub fn keeps_rooms(&self) -> bool {
        self.guests == Some(Guests::Own)
    }

    pub fn takes_requests(&self) -> bool {
        self.grants.inbound.is_some()
    }
}

/// The names of what a component imports and exports.
pub fn interfaces_of(component: &[u8]) -> (Vec<String>, Vec<String>) {
    let (mut imports, mut exports, mut depth) = (Vec::new(), Vec::new(), 0);
    for payload in Parser::new(0).parse_all(component).map_while(Result::ok) {
        match payload {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(section) if depth == 1 => {
                imports.extend(section.into_iter().flatten().map(|import| import.name.name.to_owned()));
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                exports.extend(section.into_iter().flatten().map(|export| export.name.name.to_owned()));
            }
            _ => {}
        }
    }
    (imports, exports)
}
