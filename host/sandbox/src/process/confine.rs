//! Confines a child with Landlock: away from the home, to its level, and off the network unless it is granted that.
//!
//! Landlock's version 6 (Linux 6.12) is the least that will do, since before it a child could signal the host.

use std::path::{Path, PathBuf};

use insula_core::Result;
use tokio::process::Command;

use super::Level;

pub struct Confinement<'a> {
    pub level: Level,
    pub network: bool,
    pub home: &'a Path,
    pub writable: Vec<PathBuf>,
}

#[cfg(not(target_os = "linux"))]
pub fn is_enforced() -> bool {
    false
}

#[cfg(not(target_os = "linux"))]
pub fn confine(_: &mut Command, _: Confinement) -> Result<()> {
    Ok(())
}

#[cfg(target_os = "linux")]
pub use linux::{confine, is_enforced};

#[cfg(target_os = "linux")]
mod linux {
    use std::sync::LazyLock;
    use std::{fs, io};

    use insula_core::Error;
    use landlock::{
        ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
        RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
    };
    use rustix::process::{Signal, set_parent_process_death_signal};

    use super::*;
    use crate::process::syscalls;

    const LEAST: ABI = ABI::V6;
    /// What a newer kernel can also hold back, it does: local sockets from version 9, and UDP from 10.
    const MOST: ABI = ABI::V10;
    const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

    fn least() -> Result<Ruleset, RulesetError> {
        let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        Ok(strict
            .handle_access(AccessFs::from_all(LEAST))?
            .scope(Scope::from_all(LEAST))?
            .set_compatibility(CompatLevel::BestEffort))
    }

    pub fn is_enforced() -> bool {
        static ENFORCED: LazyLock<bool> =
            LazyLock::new(|| syscalls::is_supported() && least().and_then(Ruleset::create).is_ok());
        *ENFORCED
    }

    /// Landlock only allows, so all but the home is each entry beside the way down to it. Links are left out, because
    /// a rule on one would be a rule on its target. So is `/dev`, where a disk can be read whole.
    fn all_but(home: &Path) -> Vec<PathBuf> {
        let entries =
            home.ancestors().skip(1).flat_map(|directory| fs::read_dir(directory).into_iter().flatten().flatten());
        let plain =
            entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink())).map(|entry| entry.path());
        plain.filter(|path| !home.starts_with(path) && path != Path::new("/dev")).collect()
    }

    fn rules(confinement: Confinement) -> Result<RulesetCreated, RulesetError> {
        let Confinement { level, network, home, writable } = confinement;
        let mut handled = least()?.handle_access(AccessFs::from_all(MOST))?;
        if !network {
            handled = handled.handle_access(AccessNet::from_all(MOST))?;
        }
        let (read, all) =
            (AccessFs::from_read(LEAST), AccessFs::from_all(MOST) & !(AccessFs::MakeBlock | AccessFs::MakeChar));
        handled
            .create()?
            .add_rules(path_beneath_rules(all_but(home), if level == Level::Full { all } else { read }))?
            .add_rules(path_beneath_rules(writable.iter().filter(|_| level > Level::ReadOnly), all))?
            .add_rules(path_beneath_rules(DEVICES, all))
    }

    #[allow(unsafe_code)]
    pub fn confine(command: &mut Command, confinement: Confinement) -> Result<()> {
        let filter = is_enforced().then(|| syscalls::filter(confinement.level, confinement.network)).transpose()?;
        let rules = is_enforced().then(|| rules(confinement)).transpose();
        let mut rules = rules.map_err(|why| Error::failed(format!("the program cannot be confined: {why}")))?;
        let in_child = move || {
            if filter.is_some() {
                syscalls::drop_capabilities()?;
            }
            set_parent_process_death_signal(Some(Signal::KILL))?;
            let confined = rules.take().is_none_or(|rules| rules.restrict_self().is_ok())
                && filter.as_ref().is_none_or(|filter| seccompiler::apply_filter(filter).is_ok());
            confined.then_some(()).ok_or_else(|| io::ErrorKind::PermissionDenied.into())
        };
        // SAFETY: between fork and exec this makes only system calls, on a ruleset and a filter that were built before.
        unsafe { command.pre_exec(in_child) };
        Ok(())
    }
}
