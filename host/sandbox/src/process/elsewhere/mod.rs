//! A system other than Linux, where nothing confines a program.

mod support;

use std::process::Command;
use std::sync::Arc;

use insula_core::{Error, Result};

use super::child::Warden;
use super::launch::Launch;
use crate::terms::Terms;

pub use support::{is_enforced, program_confinement};

pub struct Confiner;

impl Confiner {
    pub fn new(_: &Arc<Terms>) -> Self {
        Self
    }

    pub fn confine(self: &Arc<Self>, _: &Launch) -> Result<(Command, Box<dyn Warden>)> {
        Err(Error::failed("programs can be confined only on Linux"))
    }
}
