//! Deletes a bot's old data, when the operator asks and as its settings say. That is in all its conversations.

use std::num::NonZeroU16;

use insula_core::{Millis, Result};
use insula_store::DataKind;

use super::erasing::Erasing;
use super::stores::Stores;
use crate::defaults::MEMORY_DAYS;
use crate::settings::Retention;

const DAY_MS: Millis = 24 * 3600 * 1000;

pub(super) struct Eraser<'a> {
    pub stores: &'a Stores,
    pub guests: &'a Erasing,
}

impl Eraser<'_> {
    pub async fn delete_before(&self, kind: DataKind, before: Millis) -> Result<u64> {
        let deleted = self.delete_rows(kind, before).await?;
        if deleted > 0 {
            self.stores.store.compact().await?;
        }
        Ok(deleted)
    }

    /// Deletes the events stored since the host started.
    pub async fn clear_run(&self) -> Result<()> {
        self.stores.core.clear_run().await?;
        self.stores.store.compact().await
    }

    fn days_ago(&self, days: u16) -> Millis {
        self.stores.core.now() - DAY_MS * Millis::from(days)
    }

    async fn delete_rows(&self, kind: DataKind, before: Millis) -> Result<u64> {
        // Before, so that a request made meanwhile builds on none that goes, and after, in case it went too.
        if kind == DataKind::Requests && self.stores.store.has_requests_before(before).await? {
            self.stores.core.forget_last_requests().await;
        }
        let deleted = self.stores.store.delete_before(kind, before).await;
        if kind == DataKind::Requests && deleted != Ok(0) {
            self.stores.core.forget_last_requests().await;
        }
        self.stores.shared.changed();
        deleted
    }

    pub async fn apply(&self, retention: Retention) {
        let Retention { events_days, attachments_days, transcript_days, memory_days, conversations_days } = retention;
        let (bot, mut deleted) = (self.stores.bot.as_str(), 0);
        match self.forget_idle_guests(conversations_days).await {
            Ok(0) => {}
            Ok(count) => tracing::info!(bot, "forgot {count} idle conversations"),
            Err(why) => tracing::warn!(bot, "idle conversations could not be forgotten: {why}"),
        }
        let of_session =
            [DataKind::Transcript, DataKind::ToolLog, DataKind::Requests].map(|kind| (kind, transcript_days));
        for (kind, days) in
            [(DataKind::Events, events_days), (DataKind::Attachments, attachments_days)].into_iter().chain(of_session)
        {
            let Some(days) = days else { continue };
            match self.delete_rows(kind, self.days_ago(days.get())).await.inspect(|rows| deleted += *rows) {
                Ok(0) => {}
                Ok(rows) => tracing::info!(bot, "deleted {rows} rows of {kind:?} older than {days} days"),
                Err(why) => tracing::warn!(bot, "old {kind:?} could not be deleted: {why}"),
            }
        }
        match self.trim_memory_history(memory_days).await.inspect(|versions| deleted += *versions) {
            Ok(0) => {}
            Ok(versions) => tracing::info!(bot, "deleted {versions} old versions of Memory"),
            Err(why) => tracing::warn!(bot, "Memory's history could not be brought up to date: {why}"),
        }
        if deleted > 0
            && let Err(why) = self.stores.store.compact_if_small().await
        {
            tracing::warn!(bot, "the database could not be compacted: {why}");
        }
    }

    async fn forget_idle_guests(&self, days: Option<NonZeroU16>) -> Result<u64> {
        self.guests.finish().await.unwrap_or_else(|why| tracing::warn!(bot = self.stores.bot, "{why}"));
        let Some(days) = days else { return Ok(0) };
        self.guests.forget_idle(self.days_ago(days.get())).await
    }

    /// Nobody chose the default, so it counts no version as older than its move into the database.
    async fn trim_memory_history(&self, days: Option<NonZeroU16>) -> Result<u64> {
        let (main, before) = (self.stores.memories.main(), self.days_ago(days.map_or(MEMORY_DAYS, NonZeroU16::get)));
        let of_guests = self.stores.store.delete_guests_memory_history_before(before).await;
        let is_spared = days.is_none() && main.adopted().await? >= before;
        Ok(main.delete_before(if is_spared { Millis::MIN } else { before }).await? + of_guests?)
    }
}
