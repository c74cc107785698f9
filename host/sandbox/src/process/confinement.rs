//! How far a program reaches, in terms that hold on every system.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Level {
    #[default]
    ReadOnly,
    WorkspaceWrite,
    Full,
}

/// How this machine confines programs, in words.
pub struct ProgramConfinement {
    pub is_enforced: bool,
    pub summary: String,
    /// Empty where there is nothing to gain.
    pub advice: String,
}

/// What the operator has given a mount's programs.
#[derive(Clone, Default)]
pub(crate) struct ProgramPaths {
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Those added from the user's home: their place in it, and where they really are.
    pub in_home: Vec<(PathBuf, PathBuf)>,
}
