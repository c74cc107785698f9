//! Deletes old data: when the operator asks, and each hour as the settings say.

use std::collections::HashSet;
use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::Duration;

use insula_core::{Millis, Result};
use insula_store::DataKind;
use serde::{Deserialize, Serialize};

use crate::bot::Bot;
use crate::runtime::Runtime;

const DAY_MS: Millis = 24 * 3600 * 1000;
const EVERY: Duration = Duration::from_secs(3600);
/// Compiled code of a plugin that has gone stays this long, since going back to it is likeliest soon after.
const UNUSED_CODE: Duration = Duration::from_secs(24 * 3600);

/// `[retention]` in `bot.toml`. What has no number of days is kept for ever.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    pub events_days: Option<NonZeroU16>,
    pub attachments_days: Option<NonZeroU16>,
    /// The transcript, the tool log and the requests.
    pub transcript_days: Option<NonZeroU16>,
}

impl Bot {
    pub async fn delete_before(&self, kind: DataKind, before: Millis) -> Result<u64> {
        let deleted = self.store.delete_before(kind, before).await;
        if kind == DataKind::Requests && deleted != Ok(0) {
            self.core.forget_last_requests();
        }
        self.shared.changed();
        deleted
    }

    pub(crate) async fn apply_retention(&self) {
        let Retention { events_days, attachments_days, transcript_days } = self.settings().retention;
        let of_session =
            [DataKind::Transcript, DataKind::ToolLog, DataKind::Requests].map(|kind| (kind, transcript_days));
        for (kind, days) in
            [(DataKind::Events, events_days), (DataKind::Attachments, attachments_days)].into_iter().chain(of_session)
        {
            let Some(days) = days else { continue };
            match self.delete_before(kind, self.core.now() - DAY_MS * Millis::from(days.get())).await {
                Ok(0) => {}
                Ok(rows) => tracing::info!(bot = self.name, "deleted {rows} rows of {kind:?} older than {days} days"),
                Err(why) => tracing::warn!(bot = self.name, "old {kind:?} could not be deleted: {why}"),
            }
        }
    }
}

impl Runtime {
    fn prune_cache(&self) {
        let mut wanted: HashSet<_> = self.library().list().into_iter().map(|(file, _)| file.digest.clone()).collect();
        wanted
            .extend(self.bots().into_values().flatten().flat_map(|bot| bot.worlds()).filter_map(|world| world.digest));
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
                runtime.prune_cache();
                for bot in runtime.bots().into_values().flatten() {
                    bot.apply_retention().await;
                }
                tokio::time::sleep(EVERY).await;
            }
        };
        tokio::spawn(self.shared.closing.clone().run_until_cancelled_owned(upkeep));
    }
}
