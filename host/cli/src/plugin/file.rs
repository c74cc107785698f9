//! Reads a plugin's file.

use std::path::Path;

use anyhow::Result;

pub fn read(path: &Path) -> Result<Vec<u8>> {
    Ok(insula_sandbox::read_plugin(path).map_err(|why| why.context(path.display()))?)
}
