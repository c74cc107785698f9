//! A system other than Linux, where nothing confines a program.

use std::process::Command;
use std::sync::Arc;

use insula_core::{Error, Result};

use super::child::Warden;
use super::{Launch, ProgramConfinement};
use crate::terms::Terms;

pub struct Confiner;

pub fn is_enforced() -> bool {
    false
}

pub fn program_confinement() -> ProgramConfinement {
    let summary = "they cannot be confined here, so each run needs approval".into();
    ProgramConfinement { is_enforced: false, summary, advice: "run Insula on Linux".into() }
}

impl Confiner {
    pub fn new(_: &Arc<Terms>) -> Self {
        Self
    }

    pub fn confine(self: &Arc<Self>, _: &Launch) -> Result<(Command, Box<dyn Warden>)> {
        Err(Error::failed("programs can be confined only on Linux"))
    }
}
