//! Deletes a bot's old data, when the operator asks and as its settings say.

use std::num::NonZeroU16;
use std::sync::Arc;

use insula_core::{Core, Millis, Result};
use insula_store::{BotStore, DataKind};

use crate::defaults::MEMORY_DAYS;
use crate::memory::FileMemory;
use crate::settings::Retention;
use crate::shared::Shared;

const DAY_MS: Millis = 24 * 3600 * 1000;

pub(super) struct Eraser<'a> {
    pub name: &'a str,
    pub shared: &'a Shared,
    pub core: &'a Arc<Core>,
    pub store: &'a dyn BotStore,
    pub memory: &'a FileMemory,
}

impl Eraser<'_> {
    pub async fn delete_before(&self, kind: DataKind, before: Millis) -> Result<u64> {
        self.compact_after(self.delete_rows(kind, before).await?).await
    }

    /// Returns how many versions went.
    pub async fn delete_memory_history_before(&self, before: Millis) -> Result<u64> {
        self.compact_after(self.memory.delete_before(before).await?).await
    }

    /// Deletes the events stored since the host started.
    pub async fn clear_run(&self) -> Result<()> {
        self.core.clear_run().await?;
        self.store.compact().await
    }

    async fn compact_after(&self, deleted: u64) -> Result<u64> {
        if deleted > 0 {
            self.store.compact().await?;
        }
        Ok(deleted)
    }

    async fn delete_rows(&self, kind: DataKind, before: Millis) -> Result<u64> {
        // Before, so that a request made meanwhile builds on none that goes, and after, in case it went too.
        if kind == DataKind::Requests && self.store.has_requests_before(before).await? {
            self.core.forget_last_requests().await;
        }
        let deleted = self.store.delete_before(kind, before).await;
        if kind == DataKind::Requests && deleted != Ok(0) {
            self.core.forget_last_requests().await;
        }
        self.shared.changed();
        deleted
    }

    pub async fn apply(&self, retention: Retention) {
        let Retention { events_days, attachments_days, transcript_days, memory_days } = retention;
        let mut deleted = 0;
        let of_session =
            [DataKind::Transcript, DataKind::ToolLog, DataKind::Requests].map(|kind| (kind, transcript_days));
        for (kind, days) in
            [(DataKind::Events, events_days), (DataKind::Attachments, attachments_days)].into_iter().chain(of_session)
        {
            let Some(days) = days else { continue };
            let before = self.core.now() - DAY_MS * Millis::from(days.get());
            match self.delete_rows(kind, before).await.inspect(|rows| deleted += *rows) {
                Ok(0) => {}
                Ok(rows) => tracing::info!(bot = self.name, "deleted {rows} rows of {kind:?} older than {days} days"),
                Err(why) => tracing::warn!(bot = self.name, "old {kind:?} could not be deleted: {why}"),
            }
        }
        match self.trim_memory_history(memory_days).await.inspect(|versions| deleted += *versions) {
            Ok(0) => {}
            Ok(versions) => tracing::info!(bot = self.name, "deleted {versions} old versions of Memory"),
            Err(why) => tracing::warn!(bot = self.name, "Memory's history could not be brought up to date: {why}"),
        }
        if deleted > 0
            && let Err(why) = self.store.compact_if_small().await
        {
            tracing::warn!(bot = self.name, "the database could not be compacted: {why}");
        }
    }

    /// Nobody chose the default, so it counts no version as older than its move into the database.
    async fn trim_memory_history(&self, days: Option<NonZeroU16>) -> Result<u64> {
        let before = self.core.now() - DAY_MS * Millis::from(days.map_or(MEMORY_DAYS, NonZeroU16::get));
        let is_spared = days.is_none() && self.memory.adopted().await? >= before;
        self.memory.delete_before(if is_spared { Millis::MIN } else { before }).await
    }
}
