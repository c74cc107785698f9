//! Confines a program with Landlock, where it cannot have namespaces.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, LazyLock};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};

use super::broker::{self, Broker, Listeners};
use super::syscalls::{self, Gaps};
use super::view::{View, around};
use crate::process::Level;

/// Linux 5.19. Before it no file could be moved to another directory.
const LEAST: ABI = ABI::V2;
/// What a newer kernel can also hold back, it does.
const MOST: ABI = ABI::V10;
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
const SHARED_MEMORY: &str = "/dev/shm";

fn strictly(version: ABI) -> Result<Ruleset, RulesetError> {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let files = strict.handle_access(AccessFs::from_all(version))?;
    if version >= ABI::V6 { files.scope(Scope::from_all(version)) } else { Ok(files) }
}

/// The newest of the versions that matter here: 3 holds back truncating, and 6 signals.
pub fn version() -> Option<ABI> {
    static VERSION: LazyLock<Option<ABI>> = LazyLock::new(|| {
        [ABI::V6, ABI::V3, LEAST].into_iter().find(|version| strictly(*version).and_then(Ruleset::create).is_ok())
    });
    *VERSION
}

pub fn own_abstract_sockets() -> Option<RulesetCreated> {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    strict.scope(Scope::AbstractUnixSocket).and_then(Ruleset::create).ok()
}

/// Allocates nothing, so that it can run between fork and exec.
pub fn enforce(rules: RulesetCreated) -> io::Result<()> {
    rules.restrict_self().map(drop).map_err(|_| io::ErrorKind::PermissionDenied.into())
}

fn rules(view: &View, version: ABI) -> Result<RulesetCreated, RulesetError> {
    let (read, all) =
        (AccessFs::from_read(LEAST), AccessFs::from_all(MOST) & !(AccessFs::MakeBlock | AccessFs::MakeChar));
    let mut writable = view.writable.clone();
    if view.level == Level::Full {
        // In `/dev` a disk can be read whole.
        let hidden = Vec::from_iter(view.hidden.iter().cloned().chain(["/dev".into()]));
        writable.extend(around(Path::new("/"), &hidden));
    }
    // It is the whole machine's, so it cannot be listed: a program finds there only what it knows the name of.
    let unlisted =
        AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate | AccessFs::MakeReg | AccessFs::RemoveFile;
    let holds_the_home = view.hidden.as_ref().is_some_and(|hidden| hidden.starts_with(SHARED_MEMORY));
    strictly(version)?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(MOST))?
        .create()?
        .add_rules(path_beneath_rules(&view.readable, read))?
        // Landlock itself keeps the memory, variables and files of other processes from it.
        .add_rules(path_beneath_rules(["/proc"], read))?
        .add_rules(path_beneath_rules((!holds_the_home).then_some(SHARED_MEMORY), unlisted))?
        .add_rules(path_beneath_rules(writable, all))?
        .add_rules(path_beneath_rules(DEVICES, all))
}

#[allow(unsafe_code)]
pub fn restrict(command: &mut Command, view: &View, network: bool, listeners: &Arc<Listeners>) -> io::Result<()> {
    let version = version().ok_or(io::ErrorKind::Unsupported)?;
    let mut rules = Some(rules(view, version).map_err(io::Error::other)?);
    let gaps = Gaps {
        level: view.level,
        network,
        truncating: version < ABI::V3,
        signals: version < ABI::V6,
        has_broker: broker::is_possible(),
    };
    let filters = gaps.filters()?;
    let broker = gaps.for_the_broker()?.map(|filter| Broker::start(filter, listeners.clone())).transpose()?;
    let in_child = move || -> io::Result<()> {
        syscalls::drop_capabilities()?;
        rules.take().map_or(Ok(()), enforce)?;
        for filter in &filters {
            seccompiler::apply_filter(filter).map_err(|_| io::ErrorKind::PermissionDenied)?;
        }
        broker.as_ref().map_or(Ok(()), Broker::take_over)
    };
    // SAFETY: between fork and exec this makes only system calls, on a ruleset and filters that were built before.
    unsafe { command.pre_exec(in_child) };
    Ok(())
}
