//! What this machine has for confining programs.

use super::{broker, bubblewrap, rules, syscalls};
use crate::process::ProgramConfinement;

pub fn is_enforced() -> bool {
    syscalls::is_supported() && (rules::version().is_some() || bubblewrap::found().is_ok())
}

pub fn program_confinement() -> ProgramConfinement {
    let is_enforced = is_enforced();
    let (summary, advice) = match bubblewrap::found() {
        _ if !syscalls::is_supported() => {
            ("they cannot be confined on this processor, so each run needs approval".into(), String::new())
        }
        Ok(_) => ("they are confined by bubblewrap".into(), String::new()),
        Err(lack) if is_enforced => {
            let loopback = if broker::gives_loopback() { "only TCP on loopback" } else { "no loopback" };
            (format!("they are confined by Landlock, with {loopback} and no /tmp, as {}", lack.cause), lack.cure.into())
        }
        Err(lack) => {
            let cause = &lack.cause;
            (
                format!("they cannot be confined, so each run needs approval: {cause}, nor has Linux Landlock"),
                lack.cure.into(),
            )
        }
    };
    ProgramConfinement { is_enforced, summary, advice }
}
