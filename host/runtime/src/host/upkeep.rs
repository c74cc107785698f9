//! Each hour deletes what is no longer to be kept, and warns before the disk is full.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use insula_core::AlarmKind;

use super::household::Household;
use crate::files;

const EVERY: Duration = Duration::from_secs(3600);
const DISK_EVERY: Duration = Duration::from_secs(10);
const LOW_DISK: &str = "the home's disk is nearly full; make room, clear stored data, or keep it for fewer days";
/// Compiled code of a plugin that has gone stays this long, since going back to it is likeliest soon after.
const UNUSED_CODE: Duration = Duration::from_secs(24 * 3600);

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

async fn watch_disk(house: Arc<Household>) {
    loop {
        let home = house.shared.home.path().to_owned();
        let is_low = files::blocking(move || Ok(is_low(&home))).await == Ok(true);
        for bot in house.bots.awake() {
            // Reading wakes no idle bot, as a command would.
            if bot.core().alarms().iter().any(|alarm| alarm.kind == AlarmKind::Disk) != is_low {
                bot.core().set_alarm(AlarmKind::Disk, is_low.then(|| LOW_DISK.into())).await;
            }
        }
        tokio::time::sleep(DISK_EVERY).await;
    }
}

/// Blocks, since it hashes the interpreter in each plugin.
fn prune_cache(house: &Household) {
    let mut wanted: HashSet<_> = house.shared.library.list().into_iter().map(|(file, _)| file.digest.clone()).collect();
    wanted.extend(house.bots.awake().into_iter().flat_map(|bot| bot.worlds()).filter_map(|world| world.digest));
    for sleeper in house.bots.asleep() {
        wanted.extend(sleeper.held().iter().map(|held| held.serving.digest.clone()));
    }
    wanted.extend(house.shared.library.shared_code());
    for entry in std::fs::read_dir(house.shared.home.cache()).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let age = entry.metadata().ok().and_then(|facts| facts.modified().ok()?.elapsed().ok());
        let digest = name.strip_suffix(".cwasm").and_then(|name| name.split('-').next());
        if digest.is_some_and(|digest| !wanted.contains(digest)) && age > Some(UNUSED_CODE) {
            let _tried_again_later = std::fs::remove_file(entry.path());
        }
    }
}

pub(super) fn start(house: &Arc<Household>) {
    let (closing, disk) = (house.shared.closing.clone(), watch_disk(house.clone()));
    let house = house.clone();
    let upkeep = async move {
        loop {
            house.shared.logs.prune();
            let pruning = house.clone();
            let _tried_again_later = tokio::task::spawn_blocking(move || prune_cache(&pruning)).await;
            // One at a time, so that the others can fall asleep meanwhile. A sleeping bot sees to this itself.
            for name in house.bots.names() {
                if let Some(bot) = house.bots.if_awake(&name) {
                    bot.apply_retention().await;
                }
            }
            tokio::time::sleep(EVERY).await;
        }
    };
    tokio::spawn(closing.clone().run_until_cancelled_owned(upkeep));
    tokio::spawn(closing.run_until_cancelled_owned(disk));
}
