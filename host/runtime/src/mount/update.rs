//! Why a plugin's file is not what serves.

use insula_sandbox::Grant;
use serde::Serialize;
use utoipa::ToSchema;

use super::code::Code;

/// What keeps a plugin's file from serving.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = UpdateObstacle)]
pub enum Obstacle {
    /// It is gone, or is no plugin that could take this place.
    Unusable,
    /// The operator rolled back from it.
    Declined,
    Grants,
    /// It needs a secret, or other settings.
    Input,
    /// It did not start.
    Failed,
    /// A turn is under way.
    Turn,
}

/// The plugin's file differs from what serves.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = PluginUpdate)]
pub struct Update {
    pub digest: Option<String>,
    pub version: Option<String>,
    pub obstacle: Obstacle,
    /// Why it does not serve.
    pub reason: String,
    /// What it asks for beyond what is approved. Mounting it again with approval upgrades it.
    pub grants: Vec<Grant>,
    /// Whether the mount that upgrades it must also give a secret or other settings.
    pub needs_input: bool,
}

impl Update {
    pub(super) fn of(code: Option<Code<'_>>, obstacle: Obstacle, reason: impl ToString) -> Self {
        let (digest, version) = code.map(|code| (code.digest.to_owned(), code.manifest.version.clone())).unzip();
        Self { digest, version, obstacle, reason: reason.to_string(), grants: Vec::new(), needs_input: false }
    }
}
