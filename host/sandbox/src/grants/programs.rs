//! How far a plugin's programs reach: as its manifest says, or as the operator chooses in its settings.

use insula_core::{Error, Result};
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::schema::{SETTING, Schema};
use crate::process::{Level, is_enforced};

#[derive(Clone, Debug)]
pub(crate) enum Choice<T> {
    Fixed(T),
    Setting(String),
}

impl<T: Default> Default for Choice<T> {
    fn default() -> Self {
        Self::Fixed(T::default())
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Choice<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(from)?;
        match value.as_str().and_then(|text| text.strip_prefix(SETTING)) {
            Some(name) => Ok(Self::Setting(name.into())),
            None => T::deserialize(value).map(Self::Fixed).map_err(D::Error::custom),
        }
    }
}

impl<T: Copy + Default + DeserializeOwned> Choice<T> {
    pub fn setting(&self) -> Option<&str> {
        if let Self::Setting(name) = self { Some(name) } else { None }
    }

    /// A value that cannot be read is the narrowest.
    fn under(&self, settings: &Value) -> T {
        match self {
            Self::Fixed(value) => *value,
            Self::Setting(name) => T::deserialize(&settings[name]).unwrap_or_default(),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ProcessSpec {
    /// Names, `setting:NAME`, or `*`.
    pub programs: Vec<String>,
    pub level: Choice<Level>,
    pub network: Choice<bool>,
}

impl ProcessSpec {
    pub fn is_widened(&self) -> bool {
        !matches!((&self.level, &self.network), (Choice::Fixed(Level::ReadOnly), Choice::Fixed(false)))
    }

    /// The part of a grant's id that says how far a program reaches, and the same in words.
    pub fn terms(&self) -> (String, String) {
        if !is_enforced() {
            let warning =
                "THIS SYSTEM CANNOT CONFINE IT: that is running arbitrary code as you. You are asked each time.";
            return ("unconfined".into(), warning.into());
        }
        let (name, files) = match &self.level {
            Choice::Fixed(Level::ReadOnly) => ("read-only".into(), "change none of them".into()),
            Choice::Fixed(Level::WorkspaceWrite) => ("workspace-write".into(), "change those that are writable".into()),
            Choice::Fixed(Level::Full) => {
                ("full".into(), "also READ AND CHANGE all your files outside Insula's home".into())
            }
            Choice::Setting(name) => {
                (format!("level={name}"), format!("do what more you allow in its setting `{name}`"))
            }
        };
        let (suffix, reach) = match &self.network {
            Choice::Fixed(true) => (":network".into(), "can reach ANY HOST".into()),
            Choice::Fixed(false) => (String::new(), "has no network".into()),
            Choice::Setting(name) => (format!(":network={name}"), format!("reaches any host if you set `{name}`")),
        };
        let (name, files, reach): (String, String, String) = (name, files, reach);
        (
            name + &suffix,
            format!("It can read the system's programs and the folders that you give it, and {files}. It {reach}."),
        )
    }

    /// The level that needs no approval, and whether the network needs none.
    pub fn reach(&self, settings: &Value) -> (Level, bool) {
        (self.level.under(settings), self.network.under(settings))
    }

    /// Only the operator may widen what programs can do, so the author's defaults must be the narrowest.
    pub fn check_defaults(&self, schema: Schema) -> Result<()> {
        let (level, network) = self.reach(&schema.with_defaults(Value::Object(Default::default())));
        let is_wide = self.level.setting().is_some() && level != Level::ReadOnly;
        if is_wide || (self.network.setting().is_some() && network) {
            return Err(Error::invalid("a setting for `level` or `network` can only default to read-only or false"));
        }
        Ok(())
    }
}
