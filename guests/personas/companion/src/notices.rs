//! Facts that the bot should know, and that are not worth waking it for.

use insula_sdk::{Moment, NewEvent, Opening, Result, Trigger, WorldChange, clock, conversations};

use crate::{prompts, time};

pub async fn time_line() -> Result<Option<NewEvent>> {
    let (now, zone) = (time::with_weekday(clock::now()), clock::time_zone());
    prompts::TIME.event(&[("time", now.as_str()), ("zone", zone.as_str())]).await
}

pub async fn tell(moment: Moment) -> Result<()> {
    let now = time::with_weekday(clock::now());
    let notice = match moment {
        // These are the operator's affairs, and only the guests who happen to be awake would hear of them.
        Moment::Opening(_) | Moment::WorldChanged(_) if !conversations::is_main() => None,
        Moment::Opening(Opening::Restarted) => prompts::RESTARTED.event(&[("time", now.as_str())]).await?,
        Moment::WorldChanged(world) => {
            let variables = [("id", world.id.as_str()), ("change", describe(world.change)), ("time", now.as_str())];
            prompts::WORLD_CHANGED.event(&variables).await?
        }
        Moment::Recovered(recovery) => {
            let failures = recovery.failures.to_string();
            let quiet = time::duration(recovery.quiet_ms.try_into().unwrap_or(i64::MAX));
            prompts::RECOVERED.event(&[("failures", failures.as_str()), ("quiet", quiet.as_str())]).await?
        }
        Moment::PassedOver(count) => {
            let count = count.to_string();
            prompts::PASSED_OVER.event(&[("count", count.as_str())]).await?
        }
        _ => None,
    };
    if let Some(notice) = notice {
        notice.trigger(Trigger::Piggyback).push().await?;
    }
    Ok(())
}

fn describe(change: WorldChange) -> &'static str {
    match change {
        WorldChange::Mounted => "mounted",
        WorldChange::Unmounted => "unmounted",
        WorldChange::Restarted => "restarted",
        WorldChange::Parked => "stopped after repeated failures",
        // A rollback is reported as this too.
        WorldChange::Upgraded => "switched to another version",
        WorldChange::Hidden => "hidden",
        WorldChange::Shown => "shown again",
    }
}
