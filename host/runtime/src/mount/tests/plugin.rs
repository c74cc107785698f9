//! Plugins that are only a manifest.

use insula_sandbox::Manifest;

use crate::mount::code::Code;
use crate::settings::MountSettings;

#[derive(Clone)]
pub struct Plugin {
    pub name: String,
    pub digest: &'static str,
    pub bundled: bool,
    pub manifest: Manifest,
}

impl Plugin {
    /// `rest` is the end of its manifest.
    pub fn new(kind: &str, id: &str, digest: &'static str, rest: &str) -> Self {
        let manifest = format!("api = 1\nkind = {kind:?}\nid = {id:?}\nversion = {digest:?}\n{rest}");
        Self { name: format!("{id}.wasm"), digest, bundled: false, manifest: toml::from_str(&manifest).unwrap() }
    }

    pub fn bundled(self) -> Self {
        Self { bundled: true, ..self }
    }

    pub fn code(&self) -> Code<'_> {
        Code { name: &self.name, digest: self.digest, bundled: self.bundled, manifest: &self.manifest }
    }
}

pub fn dice(digest: &'static str, rest: &str) -> Plugin {
    Plugin::new("world", "dice", digest, rest)
}

pub fn table(text: &str) -> MountSettings {
    toml::from_str(text).unwrap()
}
