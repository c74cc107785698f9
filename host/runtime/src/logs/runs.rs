//! The host's starts and stops.

use std::path::Path;

use insula_core::{Clock, Millis, SystemClock};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::files;

const KEPT: usize = 200;
const FILE: &str = "runs.json";

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Run {
    pub id: String,
    pub version: String,
    pub started: Millis,
    /// None for the current run, and for one that was killed.
    pub stopped: Option<Millis>,
}

pub(super) fn read(directory: &Path) -> Vec<Run> {
    serde_json::from_slice(&std::fs::read(directory.join(FILE)).unwrap_or_default()).unwrap_or_default()
}

pub(super) fn note(directory: &Path, id: &str, stopped: bool) {
    let (mut runs, now) = (read(directory), SystemClock.now());
    match runs.first_mut().filter(|run| run.id == id) {
        Some(run) => run.stopped = stopped.then_some(now),
        None => runs
            .insert(0, Run { id: id.into(), version: env!("CARGO_PKG_VERSION").into(), started: now, stopped: None }),
    }
    runs.truncate(KEPT);
    let _only_a_record = files::write(&directory.join(FILE), serde_json::to_vec(&runs).unwrap_or_default());
}
