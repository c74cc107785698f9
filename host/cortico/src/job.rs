//! What the parts of an import share.

use std::path::PathBuf;

use insula_runtime::transfer::Arrival;

use crate::report::{Progress, Report};

/// Lines in one transaction.
pub const BATCH: usize = 5000;

pub struct Job<'a> {
    /// The deployment, which is only read.
    pub source: PathBuf,
    /// Its `data/`, which may be elsewhere.
    pub data: PathBuf,
    pub bot: Arrival,
    pub report: Report,
    pub progress: Progress<'a>,
}
