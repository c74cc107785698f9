//! Memory's files.

use insula_core::Millis;
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
pub struct MemoryFile {
    path: String,
    size: u64,
    modified: Millis,
}

impl From<insula_core::MemoryFile> for MemoryFile {
    fn from(file: insula_core::MemoryFile) -> Self {
        Self { path: file.path, size: file.size, modified: file.modified }
    }
}
