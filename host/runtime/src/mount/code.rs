//! What a decision needs to know of a plugin's file.

use insula_core::Result;
use insula_sandbox::{Manifest, PluginFile};

#[derive(Clone, Copy)]
pub(super) struct Code<'a> {
    /// The file's.
    pub name: &'a str,
    pub digest: &'a str,
    pub bundled: bool,
    pub manifest: &'a Manifest,
}

impl<'a> Code<'a> {
    pub fn of(file: &'a PluginFile) -> Result<Self> {
        let manifest = file.manifest.as_deref().map_err(Clone::clone)?;
        Ok(Self { name: &file.name, digest: &file.digest, bundled: file.bundled, manifest })
    }

    pub fn is_another_version_of(self, other: Code<'_>) -> bool {
        self.name == other.name && self.manifest.id == other.manifest.id && self.digest != other.digest
    }
}
