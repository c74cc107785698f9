//! The copies that a mount keeps of its plugin, so that what serves does not depend on the file or on the cache.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use insula_core::Result;
use insula_sandbox::{Library, PluginFile};

use crate::files::{self, explain};

const SERVING: &str = "serving.wasm";
const PREVIOUS: &str = "previous.wasm";
/// The digest of the file that the operator rolled back from.
const DECLINED: &str = "declined";

pub(crate) struct Versions(pub PathBuf);

impl Versions {
    pub fn serving(&self, library: &Library, name: &str) -> Option<Arc<PluginFile>> {
        library.kept(name, &self.0.join(SERVING))
    }

    pub fn previous(&self, library: &Library, name: &str) -> Option<Arc<PluginFile>> {
        library.kept(name, &self.0.join(PREVIOUS))
    }

    pub fn can_roll_back(&self) -> bool {
        self.0.join(PREVIOUS).exists()
    }

    pub fn is_declined(&self, file: &PluginFile) -> bool {
        fs::read_to_string(self.0.join(DECLINED)).is_ok_and(|digest| digest == file.digest)
    }

    /// For a mount that starts with this file and has no past.
    pub fn begin_with(&self, file: &PluginFile) -> Result<()> {
        if file.bundled {
            self.forget();
        } else if !fs::read(self.0.join(SERVING)).is_ok_and(|kept| kept == file.bytes) {
            self.forget();
            files::write(&self.0.join(SERVING), &file.bytes)?;
        }
        Ok(())
    }

    pub fn upgraded(&self, from: &PluginFile, to: &PluginFile) -> Result<()> {
        files::write(&self.0.join(PREVIOUS), &from.bytes)?;
        files::write(&self.0.join(SERVING), &to.bytes)?;
        let _there_may_be_none = fs::remove_file(self.0.join(DECLINED));
        Ok(())
    }

    pub fn rolled_back(&self, from: &PluginFile) -> Result<()> {
        files::write(&self.0.join(DECLINED), &from.digest)?;
        fs::rename(self.0.join(PREVIOUS), self.0.join(SERVING)).map_err(|why| explain(&self.0, why))
    }

    pub fn forget(&self) {
        let _there_may_be_none = fs::remove_dir_all(&self.0);
    }
}
