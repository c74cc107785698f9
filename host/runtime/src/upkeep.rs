//! Deletes old data when the operator asks and each hour as the settings say, and warns before the disk is full.

use std::collections::HashSet;
use std::num::NonZeroU16;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use insula_core::{AlarmKind, Millis, Result};
use insula_store::DataKind;
use serde::{Deserialize, Serialize};

use crate::bot::Bot;
use crate::files;
use crate::runtime::Runtime;

const DAY_MS: Millis = 24 * 3600 * 1000;
const MEMORY_DAYS: u16 = 90;
const EVERY: Duration = Duration::from_secs(3600);
const DISK_EVERY: Duration = Duration::from_secs(10);
const LOW_DISK: &str = "the home's disk is nearly full; make room, clear stored data, or keep it for fewer days";
/// Compiled code of a plugin that has gone stays this long, since going back to it is likeliest soon after.
const UNUSED_CODE: Duration = Duration::from_secs(24 * 3600);

/// `[retention]` in `bot.toml`. What has no number of days is kept for ever, except Memory's history.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    pub events_days: Option<NonZeroU16>,
    pub attachments_days: Option<NonZeroU16>,
    /// The transcript, the tool log and the requests.
    pub transcript_days: Option<NonZeroU16>,
    /// Earlier versions of Memory's files. None means 90.
    pub memory_days: Option<NonZeroU16>,
}

impl Bot {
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
            self.core.forget_last_requests();
        }
        let deleted = self.store.delete_before(kind, before).await;
        if kind == DataKind::Requests && deleted != Ok(0) {
            self.core.forget_last_requests();
        }
        self.shared.changed();
        deleted
    }

    pub(crate) async fn apply_retention(&self) {
        let Retention { events_days, attachments_days, transcript_days, memory_days } = self.settings().retention;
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

/// Under 1 GiB and under a tenth, so that neither a small disk nor a huge one is low all the time.
#[cfg(unix)]
fn is_low(home: &Path) -> bool {
    rustix::fs::statvfs(home)
        .is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) < 1 << 30 && disk.f_bavail < disk.f_blocks / 10)
}

#[cfg(not(unix))]
fn is_low(_home: &Path) -> bool {
    false
}

impl Runtime {
    async fn watch_disk(self: Arc<Self>) {
        loop {
            let home = self.home().path().to_owned();
            let is_low = files::blocking(move || Ok(is_low(&home))).await == Ok(true);
            for bot in self.bots().into_values().flatten() {
                bot.core.set_alarm(AlarmKind::Disk, is_low.then(|| LOW_DISK.into()));
            }
            tokio::time::sleep(DISK_EVERY).await;
        }
    }

    /// Blocks, since it hashes the interpreter in each plugin.
    fn prune_cache(&self) {
        let mut wanted: HashSet<_> = self.library().list().into_iter().map(|(file, _)| file.digest.clone()).collect();
        wanted
            .extend(self.bots().into_values().flatten().flat_map(|bot| bot.worlds()).filter_map(|world| world.digest));
        wanted.extend(self.library().shared_code());
        for entry in std::fs::read_dir(self.home().cache()).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let age = entry.metadata().ok().and_then(|facts| facts.modified().ok()?.elapsed().ok());
            let digest = name.strip_suffix(".cwasm").and_then(|name| name.split('-').next());
            if digest.is_some_and(|digest| !wanted.contains(digest)) && age > Some(UNUSED_CODE) {
                let _tried_again_later = std::fs::remove_file(entry.path());
            }
        }
    }

    pub(crate) fn start_upkeep(self: &Arc<Self>) {
        let runtime = self.clone();
        let upkeep = async move {
            loop {
                runtime.shared.logs.prune();
                let pruning = runtime.clone();
                let _tried_again_later = tokio::task::spawn_blocking(move || pruning.prune_cache()).await;
                for bot in runtime.bots().into_values().flatten() {
                    bot.apply_retention().await;
                }
                tokio::time::sleep(EVERY).await;
            }
        };
        tokio::spawn(self.shared.closing.clone().run_until_cancelled_owned(upkeep));
        tokio::spawn(self.shared.closing.clone().run_until_cancelled_owned(self.clone().watch_disk()));
    }
}
