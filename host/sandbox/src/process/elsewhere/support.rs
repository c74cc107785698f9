//! There is nothing here for confining programs.

use crate::process::ProgramConfinement;

pub fn is_enforced() -> bool {
    false
}

pub fn program_confinement() -> ProgramConfinement {
    let summary = "they cannot be confined here, so each run needs approval".into();
    ProgramConfinement { is_enforced: false, summary, advice: "run Insula on Linux".into() }
}
