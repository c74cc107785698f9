//! Where the host may put a secret's value. The manifest fixes it all, so a running plugin can only say when.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use insula_core::{Error, Result, fill, placeholders};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::schema::SETTING;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SecretSpec {
    pub description: String,
    pub required: bool,
    pub(crate) readable: bool,
    pub(crate) writable: bool,
    pub(crate) place: Vec<Placement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Place {
    Header,
    /// Before the URL's path.
    Path,
    /// In a WebSocket text frame.
    Json,
    /// A whole line on a TCP connection.
    Line,
    Environment,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Placement {
    pub at: Place,
    /// Hosts as in the `network` grant, or for the environment, programs.
    pub to: Vec<String>,
    /// The header or variable, either of which can be `setting:NAME`; the JSON pointer; or how the path starts.
    #[serde(default)]
    pub name: String,
    /// `{{secret}}` and the plugin's text settings are filled in.
    #[serde(default = "only_the_secret")]
    template: String,
    /// A template whose base64 stands in for `{{secret}}`.
    base64: Option<String>,
    /// Members that a frame must have.
    #[serde(default)]
    pub when: Map<String, Value>,
}

fn only_the_secret() -> String {
    "{{secret}}".into()
}

impl Placement {
    pub fn check(&self) -> Result<()> {
        let fault = match self.at {
            _ if self.to.is_empty() => "needs `to`",
            _ if self.to.iter().any(|target| ["public", "*"].contains(&target.as_str())) => "must name who gets it",
            Place::Header if http::HeaderName::try_from(self.name.trim_start_matches(SETTING)).is_err() => {
                "needs a header's `name`"
            }
            Place::Json if !self.name.starts_with('/') || self.when.is_empty() => {
                "needs a JSON pointer as `name`, and `when`"
            }
            Place::Environment if self.name.is_empty() || self.name.contains(['=', '\0']) => {
                "needs a variable's `name`"
            }
            Place::Path if !self.template.starts_with('/') => "needs a `template` that starts with /",
            _ => return Ok(()),
        };
        Err(Error::invalid(format!("a secret's `place` {fault}")))
    }

    /// With its name looked up, if that is a setting's.
    pub fn under(&self, settings: &Value) -> Result<Self> {
        let setting = self.name.strip_prefix(SETTING).filter(|_| matches!(self.at, Place::Header | Place::Environment));
        let Some(setting) = setting else { return Ok(self.clone()) };
        let name =
            settings[setting].as_str().map(str::trim).filter(|name| !name.is_empty() && !name.contains(['=', '\0']));
        let unset =
            || Error::invalid(format!("the setting `{setting}` must name the header or variable for the secret"));
        Ok(Self { name: name.ok_or_else(unset)?.into(), ..self.clone() })
    }

    /// The settings that are sent beside the secret.
    pub fn settings(&self) -> impl Iterator<Item = &str> {
        let filled = self.base64.iter().chain([&self.template]).flat_map(|text| placeholders(text));
        filled.filter(|name| *name != "secret").chain(self.name.strip_prefix(SETTING))
    }

    pub fn holds_secret(&self) -> bool {
        self.base64.iter().chain([&self.template]).all(|text| placeholders(text).any(|name| name == "secret"))
    }

    pub fn in_words(&self) -> String {
        let Self { name, template, base64, when, .. } = self;
        let place = match self.at {
            Place::Header => format!("in the header `{name}`"),
            Place::Path if name.is_empty() => "at the start of the path".into(),
            Place::Path => format!("in the path, after `{name}`"),
            Place::Json => format!("at `{name}` in frames with {}", Value::from(when.clone())),
            Place::Line => "on a line of its own".into(),
            Place::Environment => format!("in the variable `{name}`"),
        };
        let encoded = base64.as_ref().map(|inner| format!(", encoded as the base64 of {inner:?}")).unwrap_or_default();
        format!("{place} as {template:?}{encoded}")
    }

    /// The text to send. It is always one line, whatever the secret and the settings hold.
    pub fn render(&self, secret: &SecretString, settings: &Value) -> Result<SecretString> {
        let texts = settings
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(name, value)| Some((name.clone(), value.as_str()?.into())));
        let mut variables: Vec<(String, String)> =
            [("secret".into(), secret.expose_secret().into())].into_iter().chain(texts).collect();
        if let Some(inner) = &self.base64 {
            variables[0].1 = BASE64_STANDARD.encode(fill(inner, &variables));
        }
        let text = fill(&self.template, &variables);
        if text.contains(['\r', '\n', '\0']) {
            return Err(Error::invalid("the secret, or a setting beside it, holds a line break"));
        }
        Ok(text.into())
    }
}
