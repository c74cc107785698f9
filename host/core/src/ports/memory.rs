use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;

use crate::types::{Blob, ConversationId, Millis, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct MemoryFile {
    pub path: String,
    pub size: u64,
    pub modified: Millis,
}

/// The Persona's files. Core reads them only to resolve `mem:` attachments.
#[async_trait]
pub trait Memory: Send + Sync {
    async fn files(&self) -> Result<Vec<MemoryFile>>;
    async fn read(&self, path: &str) -> Result<Blob>;
    async fn read_text(&self, path: &str) -> Result<String>;
    async fn write(&self, path: &str, bytes: Bytes) -> Result<()>;
    async fn rename(&self, path: &str, to: &str) -> Result<()>;
    async fn delete(&self, path: &str) -> Result<()>;
}

/// A Memory for each conversation. Core keeps a guest's for as long as that is awake.
pub trait Memories: Send + Sync {
    /// Reads and writes nothing yet.
    fn of(&self, conversation: &ConversationId) -> Arc<dyn Memory>;
}
