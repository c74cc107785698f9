//! The places in which a bot holds what it has been told.

use std::path::PathBuf;
use std::sync::Arc;

use insula_core::{ConversationId, Core, Error, Result};
use insula_store::{BotStore, ConversationSummary};

use crate::memory::BotMemories;
use crate::shared::Shared;

#[derive(Clone)]
pub(super) struct Stores {
    pub bot: String,
    pub shared: Arc<Shared>,
    pub core: Arc<Core>,
    pub store: Arc<dyn BotStore>,
    pub memories: Arc<BotMemories>,
}

impl Stores {
    pub fn directory(&self) -> PathBuf {
        self.shared.home.bot_directory(&self.bot)
    }

    pub async fn conversation(&self, id: &ConversationId) -> Result<ConversationSummary> {
        let unknown = || Error::not_found(format!("there is no conversation {:?}", id.as_str()));
        self.store.conversation(id.clone()).await?.ok_or_else(unknown)
    }

    /// Those of them that exist.
    pub async fn conversations(&self, ids: &[ConversationId]) -> Result<Vec<ConversationSummary>> {
        let mut found = Vec::new();
        for id in ids {
            found.extend(self.store.conversation(id.clone()).await?);
        }
        Ok(found)
    }
}
