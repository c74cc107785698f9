//! Confines programs on Linux: in namespaces through bubblewrap where that works, and else with Landlock.

mod broker;
mod bubblewrap;
mod census;
mod disks;
mod guard;
mod rules;
mod support;
mod syscalls;
mod view;
mod warden;

use std::collections::HashMap;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Once};
use std::{fs, io};

use insula_core::{Error, Result};
use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags};
use rustix::process::{Resource, Rlimit, Signal, getrlimit, set_parent_process_death_signal, setrlimit, setsid};

use self::disks::Disks;
use self::guard::Guard;
use self::view::View;
use self::warden::{Watch, records};
use super::Level;
use super::child::Warden;
use super::launch::Launch;
use super::toolchains::find_program;
use crate::terms::{Environment, Terms};

pub use support::{is_enforced, program_confinement};

/// Room in the kernel's own limit on processes for what else the user starts meanwhile.
const SPARE_PROCESSES: u64 = 1024;

/// What one instance's programs have in common.
#[derive(Default)]
pub struct Confiner {
    loopback: Mutex<Option<Arc<bubblewrap::Loopback>>>,
    listeners: Arc<broker::Listeners>,
    /// Kept between programs for what they know of their folders.
    guards: Mutex<HashMap<PathBuf, Arc<Guard>>>,
}

fn recover(terms: &Terms) {
    for remark in Guard::recover(&records(terms)) {
        tracing::warn!("{remark}");
        let _listed = terms.deny(remark);
    }
}

/// The warden counts a program's processes now and then. This stops one that multiplies faster than that.
fn process_ceiling(allowed: u64) -> Option<Rlimit> {
    let load = fs::read_to_string("/proc/loadavg").ok()?;
    let existing: u64 = load.split_once('/')?.1.split(' ').next()?.parse().ok()?;
    let most = (existing + allowed + SPARE_PROCESSES).min(getrlimit(Resource::Nproc).current.unwrap_or(u64::MAX));
    Some(Rlimit { current: Some(most), maximum: Some(most) })
}

#[allow(unsafe_code)]
fn detach(command: &mut Command, ceiling: Option<Rlimit>) {
    let in_child = move || -> io::Result<()> {
        // Also takes the host's terminal from it.
        setsid()?;
        set_parent_process_death_signal(Some(Signal::KILL))?;
        if let Some(ceiling) = ceiling {
            setrlimit(Resource::Nproc, ceiling)?;
        }
        // When the machine runs out of memory, programs go before the host.
        if let Ok(score) = rustix::fs::open(c"/proc/self/oom_score_adj", OFlags::WRONLY, Mode::empty()) {
            let _only_a_preference = rustix::io::write(&score, b"1000");
        }
        Ok(())
    };
    // SAFETY: between fork and exec this makes only system calls.
    unsafe { command.pre_exec(in_child) };
}

impl Confiner {
    /// Also looks at what the mount's programs left when the host last ended.
    pub(super) fn new(terms: &Arc<Terms>) -> Self {
        if terms.host.is_some() && fs::read_dir(records(terms)).is_ok_and(|mut files| files.next().is_some()) {
            let terms = terms.clone();
            tokio::task::spawn_blocking(move || recover(&terms));
        }
        Self::default()
    }

    pub(super) fn confine(self: &Arc<Self>, launch: &Launch) -> Result<(Command, Box<dyn Warden>)> {
        // A service can be held more tightly than the shell in which `doctor` runs.
        static TOLD: Once = Once::new();
        TOLD.call_once(|| tracing::info!("programs: {}", program_confinement().summary));
        let program = &launch.program;
        let is_in_its_directory = program.contains('/') && launch.directory.join(program).exists();
        if !is_in_its_directory && find_program(program).is_none() {
            return Err(Error::failed(format!("{program:?} could not be started: the host finds no such program")));
        }
        self.prepare(launch).map_err(|why| Error::failed(format!("the program cannot be confined: {why}")))
    }

    fn prepare(&self, launch: &Launch) -> io::Result<(Command, Box<dyn Warden>)> {
        recover(&launch.terms);
        let Environment { home, limits, .. } = &launch.terms.environment;
        let view = View::of(launch.level, &launch.paths, &launch.surroundings, home)?;
        let bubblewrap = bubblewrap::found().ok();
        let mut command = Command::new(bubblewrap.map_or(launch.program.as_ref(), |found| found.as_os_str()));
        detach(&mut command, process_ceiling(limits.program_processes));
        match bubblewrap {
            Some(found) => {
                let loopback = (!launch.network).then(|| self.loopback(found)).transpose()?;
                bubblewrap::enclose(&mut command, &view, loopback, limits.program_memory_bytes)?;
                command.arg("--chdir").arg(&launch.directory).arg("--").arg(&launch.program);
            }
            None => rules::restrict(&mut command, &view, launch.network, &self.listeners)?,
        }
        command.args(&launch.arguments).current_dir(&launch.directory);

        // At `full` the operator has allowed every change.
        let folders =
            launch.paths.writable.iter().filter(|path| launch.level == Level::WorkspaceWrite && path.is_dir());
        let guard =
            |folder: &PathBuf| self.guards.lock().entry(folder.clone()).or_insert_with(|| Guard::of(folder)).clone();
        Ok((
            command,
            Box::new(Watch::begin(
                launch,
                Disks::under(&view.writable),
                folders.map(guard).collect(),
                bubblewrap.is_some(),
            )?),
        ))
    }

    fn loopback(&self, bubblewrap: &std::path::Path) -> io::Result<Arc<bubblewrap::Loopback>> {
        let mut loopback = self.loopback.lock();
        match loopback.as_ref() {
            Some(made) => Ok(made.clone()),
            None => Ok(loopback.insert(Arc::new(bubblewrap::Loopback::new(bubblewrap)?)).clone()),
        }
    }
}
