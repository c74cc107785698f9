//! Looks after the bots that sleep. Nothing watches their files, so they are looked at in turn.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::household::Household;
use crate::catalog::SETTLE;
use crate::files;

const EVERY: Duration = Duration::from_secs(1);
const BOTS_A_LOOK: usize = 200;

pub(super) fn start(house: &Arc<Household>) {
    let closing = &house.shared.closing;
    tokio::spawn(closing.clone().run_until_cancelled_owned(prepare(house.clone())));
    tokio::spawn(closing.clone().run_until_cancelled_owned(look_for_edits(house.clone())));
    tokio::spawn(closing.clone().run_until_cancelled_owned(return_memory(house.clone())));
}

/// Loads the code that they will wake with and asks their providers' windows, so that no first waking waits for that.
async fn prepare(house: Arc<Household>) {
    let (mut code, mut providers) = (BTreeMap::new(), BTreeSet::new());
    for sleeper in house.bots.asleep() {
        code.extend(sleeper.files().map(|file| (file.digest.clone(), file)));
        providers.extend(sleeper.providers().map(String::from));
    }
    providers.iter().for_each(|name| house.shared.providers.take_into_use(name));
    for file in code.into_values() {
        let _told_when_it_is_mounted = file.compile().await;
    }
}

async fn look_for_edits(house: Arc<Household>) {
    let mut after = String::new();
    loop {
        sleep(EVERY).await;
        let sleepers = house.bots.asleep_after(&after, BOTS_A_LOOK);
        after = sleepers.get(BOTS_A_LOOK - 1).map(|last| last.name().to_owned()).unwrap_or_default();
        if sleepers.is_empty() {
            continue;
        }
        let edited = sleepers.into_iter().filter(|sleeper| !sleeper.is_current());
        let looking = files::blocking(move || Ok(Vec::from_iter(edited.map(|sleeper| sleeper.name().to_owned()))));
        let edited = looking.await.unwrap_or_default();
        if !edited.is_empty() {
            sleep(SETTLE).await;
            house.bots.reload(edited);
        }
    }
}

/// The allocator would keep what they have freed. This waits for a lull, since it holds up all else.
async fn return_memory(house: Arc<Household>) {
    let (mut returned, mut seen) = (0, 0);
    loop {
        sleep(EVERY).await;
        let departures = house.bots.room.departures();
        if departures == seen && departures != returned {
            returned = departures;
            let _only_kept_longer = tokio::task::spawn_blocking(insula_sandbox::return_free_memory).await;
        }
        seen = departures;
    }
}
