//! A bot's conversations, as the operator lists, reads, exports and forgets them. Nothing here wakes one.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use insula_core::{ConversationId, Page, Result, ToolLogRow, TranscriptEntry};
use insula_store::{ConversationPage, ConversationQuery, ConversationSummary, Holdings};

use super::erasing::Erasing;
use super::export;
use super::people::People;
use super::stores::Stores;

pub struct Conversations {
    stores: Stores,
    erasing: Arc<Erasing>,
}

impl Conversations {
    pub(super) fn new(stores: Stores, erasing: Arc<Erasing>) -> Self {
        Self { stores, erasing }
    }

    pub async fn get(&self, id: &ConversationId) -> Result<ConversationSummary> {
        self.stores.conversation(id).await
    }

    /// `before` is the `next` of the page before.
    pub async fn list(&self, search: Option<String>, before: Option<String>, limit: usize) -> Result<ConversationPage> {
        self.stores.store.conversations(ConversationQuery { search: search.unwrap_or_default(), before, limit }).await
    }

    pub async fn guest_count(&self) -> Result<u64> {
        self.stores.store.guest_count().await
    }

    pub async fn held(&self, id: &ConversationId) -> Result<Holdings> {
        self.stores.store.holdings(id.clone()).await
    }

    /// It and the guests that are linked with it, which is what `export` and `forget` cover.
    pub fn person(&self, id: &ConversationId) -> Vec<ConversationId> {
        People::by(&self.stores.core.links()).person(id)
    }

    /// Where its Memory is, or will be.
    pub fn directory(&self, id: &ConversationId) -> PathBuf {
        self.stores.memories.directory(id)
    }

    pub async fn transcript(&self, id: &ConversationId, page: Page) -> Result<Vec<TranscriptEntry>> {
        self.stores.store.transcript(id.clone(), page).await
    }

    pub async fn tool_log(&self, id: &ConversationId, page: Page) -> Result<Vec<ToolLogRow>> {
        self.stores.store.tool_log(id.clone(), page).await
    }

    pub async fn request_of_round(&self, id: &ConversationId, round: u64) -> Result<Option<String>> {
        self.stores.store.request_of_round(id.clone(), round).await
    }

    /// A JSON file with no name, which has all that is held on the person.
    pub async fn export(&self, id: &ConversationId) -> Result<File> {
        self.get(id).await?;
        export::of_person(self.stores.clone(), self.person(id)).await
    }

    /// Erases all that is held on the person. Returns the conversations that went.
    pub async fn forget(&self, id: &ConversationId) -> Result<Vec<ConversationId>> {
        self.erasing.forget(id).await
    }
}
