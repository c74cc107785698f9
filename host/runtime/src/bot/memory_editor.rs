//! One conversation's own Memory, as the operator reads and changes it. Nothing here wakes a guest.

use std::fs::File;
use std::sync::Arc;

use bytes::Bytes;
use insula_core::{Blob, ConversationId, Memory, MemoryFile, Millis, Result};
use insula_store::{MemorySize, MemoryVersion};

use super::stores::Stores;
use crate::memory::FileMemory;

pub struct MemoryEditor {
    stores: Stores,
    conversation: ConversationId,
    memory: Arc<FileMemory>,
}

impl MemoryEditor {
    pub(super) async fn open(stores: Stores, conversation: &ConversationId) -> Result<Self> {
        // Taken before the check, so that a guest who is forgotten in between cannot be given files again.
        let memory = stores.memories.own(conversation);
        if !conversation.is_main() {
            stores.conversation(conversation).await?;
        }
        Ok(Self { stores, conversation: conversation.clone(), memory })
    }

    /// The prefix may quote Memory, and any guest's may quote `main`'s. One who is asleep gets a new one on waking.
    async fn renew_prefix(&self) {
        let core = &self.stores.core;
        if self.conversation.is_main() {
            core.reload_prefix().await;
        } else if core.presence(&self.conversation).is_some()
            && let Ok(visit) = core.visit(&self.conversation).await
        {
            visit.reload_prefix().await;
        }
    }

    pub async fn files(&self) -> Result<Vec<MemoryFile>> {
        self.memory.files().await
    }

    /// As it is, or as it was at a version.
    pub async fn read(&self, path: &str, version: Option<String>) -> Result<Blob> {
        match version {
            Some(version) => self.memory.read_version(version, path).await,
            None => self.memory.read(path).await,
        }
    }

    /// With no bytes, a deletion. With a revision, only if the file is still at that.
    pub async fn edit(&self, path: &str, bytes: Option<Bytes>, revision: Option<String>) -> Result<()> {
        // A guest's file that one of `main`'s has come to hide can still be deleted.
        if bytes.is_some() || self.memory.read(path).await.is_err() {
            self.stores.memories.refuse_change(&self.conversation, path)?;
        }
        self.memory.edit(path, bytes, revision).await?;
        self.renew_prefix().await;
        Ok(())
    }

    /// Newest first, starting below the version `before`. With a path, only those that changed that file.
    pub async fn versions(
        &self,
        before: Option<String>,
        path: Option<&str>,
        limit: usize,
    ) -> Result<Vec<MemoryVersion>> {
        self.memory.versions(before, path, limit).await
    }

    /// Brings back one file, or all of them, as it was.
    pub async fn restore(&self, version: String, path: Option<&str>) -> Result<()> {
        self.memory.restore(version, path).await?;
        self.renew_prefix().await;
        Ok(())
    }

    /// Deletes a file and all its versions. Returns how many those were.
    pub async fn forget(&self, path: &str) -> Result<u64> {
        let deleted = self.memory.forget(path).await;
        self.renew_prefix().await;
        deleted
    }

    /// Returns how many versions went.
    pub async fn delete_history_before(&self, before: Millis) -> Result<u64> {
        let deleted = self.memory.delete_before(before).await?;
        if deleted > 0 {
            self.stores.store.compact().await?;
        }
        Ok(deleted)
    }

    /// Where deleted versions may still be.
    pub fn leftovers(&self) -> Vec<String> {
        self.memory.leftovers()
    }

    pub async fn size(&self) -> Result<MemorySize> {
        self.memory.size().await
    }

    /// A tar file with no name, which holds the history as a bare git repository.
    pub async fn export(&self) -> Result<File> {
        self.memory.export().await
    }
}
