//! A run that is allowed, with all that it is to be given.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::surroundings::Surroundings;
use super::{Level, ProgramPaths};
use crate::terms::Terms;

pub(super) struct Launch {
    pub terms: Arc<Terms>,
    pub program: String,
    pub arguments: Vec<String>,
    pub directory: PathBuf,
    pub level: Level,
    pub network: bool,
    pub paths: ProgramPaths,
    pub surroundings: Surroundings,
    /// The call that waits for it.
    pub call: Option<u64>,
    /// As the operator is shown it.
    pub details: Value,
}
