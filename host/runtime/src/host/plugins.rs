//! Adds files to the plugins directory or takes them out, and finds the mounts that they concern.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use insula_core::{Error, Result, limits};
use insula_sandbox::{Manifest, PluginFile};
use serde::Serialize;
use utoipa::ToSchema;

use super::household::Household;
use crate::files::{self, explain};
use crate::mount::Update;
use crate::mount::sleep::Held;

const SOURCE_BYTES: usize = 2000;
const MOUNTS_NAMED: usize = 20;
/// How long an upload waits for its mounts, which first let their calls finish.
const UPGRADES: Duration = Duration::from_secs(120);

/// A mount that goes on with another version than its file holds.
#[derive(Serialize, ToSchema)]
pub struct HeldBack {
    bot: String,
    /// Its id, or `persona`.
    world: String,
    /// The version that it runs.
    serving: String,
    /// None while the upgrade is under way.
    update: Option<Update>,
}

fn source_file(house: &Household, name: &str) -> PathBuf {
    house.shared.home.plugins().join(format!("{name}.source"))
}

/// Where a file was fetched from, if it still is what was fetched.
pub(super) fn source(house: &Household, file: &PluginFile) -> Option<String> {
    let noted = fs::read_to_string(source_file(house, &file.name)).ok()?;
    Some(noted.strip_prefix(&file.digest)?.trim().into())
}

/// Each as `BOT/WORLD`.
pub(super) fn mounts_of(house: &Household, file: &PluginFile) -> Vec<String> {
    let mut mounts = Vec::new();
    for bot in house.bots.awake() {
        mounts.extend(bot.mounts_of(file).iter().map(|id| format!("{}/{id}", bot.name())));
    }
    for sleeper in house.bots.asleep() {
        mounts.extend(sleeper.mounts_of(file).iter().map(|id| format!("{}/{id}", sleeper.name())));
    }
    mounts.sort();
    mounts
}

/// For a message, which cannot name ten thousand.
fn some_of(mounts: &[String]) -> String {
    let (named, others) = mounts.split_at(mounts.len().min(MOUNTS_NAMED));
    named.join(", ") + if others.is_empty() { "" } else { ", …" }
}

pub(super) fn held_back(house: &Household, file: &PluginFile) -> Vec<HeldBack> {
    let mut held = Vec::new();
    for bot in house.bots.awake() {
        for (world, serving) in bot.other_versions_of(file) {
            let update = bot.world(&world).ok().and_then(|view| view.update);
            held.push(HeldBack { bot: bot.name().into(), world, serving, update });
        }
    }
    for sleeper in house.bots.asleep() {
        let is_other = |own: &PluginFile| !file.bundled && own.name == file.name && own.digest != file.digest;
        for Held { id, serving, update, .. } in sleeper.held().iter().filter(|held| is_other(&held.serving)) {
            let serving = serving.manifest.as_ref().map(|manifest| manifest.version.clone()).unwrap_or_default();
            held.push(HeldBack {
                bot: sleeper.name().into(),
                world: id.clone(),
                serving,
                update: Some(update.clone()),
            });
        }
    }
    held
}

/// Saves it only if it can run here. Replacing a file upgrades its mounts, with their approvals, before this returns.
pub(super) async fn add(
    house: &Household,
    bytes: Bytes,
    replace: bool,
    source: Option<&str>,
) -> Result<Arc<PluginFile>> {
    limits::fits("the source", source.map_or(0, str::len), SOURCE_BYTES)?;
    let unusable = |why: Error| why.context("the file cannot be used");
    let id = Manifest::of_component(&bytes).map_err(unusable)?.id;
    house.scan_plugins().await;
    let known = house.shared.library.list().into_iter().map(|(file, _)| file);
    let old = known.filter(|file| file.id() == Some(&id) || file.name == format!("{id}.wasm"));
    let old = old.min_by_key(|file| (!file.bundled, file.id() != Some(&id)));
    let name = old.as_ref().map_or(format!("{id}.wasm"), |old| old.name.clone());
    let new = house.shared.library.loose(&name, bytes);
    match old {
        Some(old) if old.bundled => {
            return Err(Error::invalid(format!("the id {id:?} belongs to a bundled plugin")));
        }
        Some(old) if !replace && old.digest != new.digest => {
            let advice = "replace it only with a version that you trust, since that inherits its approvals and secrets";
            let mounts = Some(some_of(&mounts_of(house, &old))).filter(|mounts| !mounts.is_empty());
            let mounted = mounts.map(|mounts| format!(", mounted as {mounts}")).unwrap_or_default();
            return Err(Error::conflict(format!("{name} is already there{mounted}; {advice}")));
        }
        _ => new.compile().await?,
    }
    let saved = house.edit(|| {
        source
            .map(|source| files::write(&source_file(house, &name), format!("{} {source}\n", new.digest)))
            .transpose()?;
        files::write(&house.shared.home.plugins().join(&name), &new.bytes)
    });
    saved.await?.wait_at_most(UPGRADES).await;
    Ok(new)
}

/// By its id or its file's name.
pub(super) async fn remove(house: &Household, name: &str) -> Result<()> {
    house.scan_plugins().await;
    let mut files = house.shared.library.list().into_iter().map(|(file, _)| file);
    let file = files.find(|file| if file.bundled { file.id() == Some(name) } else { file.name == name });
    let file = file.map_or_else(|| house.shared.library.find(name, None), Ok)?;
    if file.bundled {
        return Err(Error::invalid(format!("{name:?} is bundled, and cannot be removed")));
    }
    if let mounts @ [_, ..] = &mounts_of(house, &file)[..] {
        return Err(Error::conflict(format!("{} is mounted as {}; unmount it first", file.name, some_of(mounts))));
    }
    let path = house.shared.home.plugins().join(&file.name);
    let _there_may_be_none = fs::remove_file(source_file(house, &file.name));
    house.edit_and_wait(|| fs::remove_file(&path).map_err(|why| explain(&path, why))).await
}
