//! Gives a program files, processes and a network of its own, through bubblewrap.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{Arc, LazyLock};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::{FdFlags, fcntl_setfd};

use super::view::View;
use super::{rules, syscalls};
use crate::process::Level;
use crate::process::toolchains::find_program;

/// Why bubblewrap cannot be used.
pub struct Lack {
    pub cause: String,
    pub cure: &'static str,
}

/// The program, if a trial shows that it works here.
pub fn found() -> Result<&'static Path, &'static Lack> {
    static FOUND: LazyLock<Result<PathBuf, Lack>> = LazyLock::new(|| {
        let missing = || Lack {
            cause: "bubblewrap is not installed".into(),
            cure: "install the package `bubblewrap`, and start Insula again",
        };
        let program = find_program("/usr/bin/bwrap").or_else(|| find_program("bwrap")).ok_or_else(missing)?;
        let restriction = fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
        let cure = if restriction.is_ok_and(|value| value.trim() == "1") {
            "AppArmor keeps user namespaces from it: add the profile in docs/programs.md, and start Insula again"
        } else {
            "it has to be version 0.8 or newer, and allowed to make user namespaces"
        };
        try_out(&program).map_err(|why| Lack { cause: format!("bubblewrap does not work here ({why})"), cure })?;
        Ok(program)
    });
    FOUND.as_deref()
}

fn complaint(output: &Output) -> io::Error {
    io::Error::other(String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or("it gave no reason").to_owned())
}

fn try_out(program: &Path) -> io::Result<()> {
    let mut command = Command::new(program);
    enclose(&mut command, &View::of_the_system(), Some(Arc::new(Loopback::new(program)?)), 1 << 20)?;
    let output = command.args(["/bin/sh", "-c", ":"]).env_clear().current_dir("/").stdin(Stdio::null()).output()?;
    if output.status.success() { Ok(()) } else { Err(complaint(&output)) }
}

/// A network with nothing but a loopback of its own. It lasts as long as these are open.
pub struct Loopback {
    owner: File,
    network: File,
}

impl Loopback {
    /// Bubblewrap makes it, since on Ubuntu only a program with a profile may.
    pub fn new(bubblewrap: &Path) -> io::Result<Self> {
        let mut maker = Command::new(bubblewrap)
            .args(["--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "/bin/sh", "-c", "echo $$; read -r _"])
            .env_clear()
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let id = maker.stdout.take().and_then(|stdout| BufReader::new(stdout).lines().next()?.ok());
        let made = id.map(|id| -> io::Result<Self> {
            let open = |kind: &str| File::open(format!("/proc/{id}/ns/{kind}"));
            Ok(Self { owner: open("user")?, network: open("net")? })
        });
        // This closes its input, which ends it.
        let output = maker.wait_with_output()?;
        made.unwrap_or_else(|| Err(complaint(&output)))
    }

    #[allow(unsafe_code)]
    fn join(&self) -> io::Result<()> {
        for (namespace, kind) in [(&self.owner, libc::CLONE_NEWUSER), (&self.network, libc::CLONE_NEWNET)] {
            // SAFETY: the call takes only numbers, and the file is open.
            if unsafe { libc::setns(namespace.as_raw_fd(), kind) } != 0 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(())
    }
}

fn lay_out(command: &mut Command, view: &View, memory_bytes: u64) {
    let (is_full, size) = (view.level == Level::Full, memory_bytes.to_string());
    if is_full {
        command.args(["--bind", "/", "/"]);
    } else {
        command.args(["--size", &size, "--tmpfs", "/tmp"]);
    }
    command.args(["--proc", "/proc", "--dev", "/dev", "--size", &size, "--tmpfs", "/dev/shm"]);
    if let Some(hidden) = &view.hidden {
        command.args(["--perms", "0111", "--tmpfs"]).arg(hidden);
    }
    for (how, paths) in [("--ro-bind-try", &view.readable), ("--bind", &view.writable)] {
        for path in paths {
            command.arg(how).arg(path).arg(path);
        }
    }
    // Root could otherwise change the kernel's settings in `/proc`, which takes no capability.
    let closed = ["/proc", "/dev"].into_iter().chain((!is_full).then_some("/")).map(Path::new);
    for path in closed.chain(view.hidden.as_deref()) {
        command.arg("--remount-ro").arg(path);
    }
}

/// Adds bubblewrap's options to its command. With no `loopback` the program has the host's network.
#[allow(unsafe_code)]
pub fn enclose(
    command: &mut Command,
    view: &View,
    loopback: Option<Arc<Loopback>>,
    memory_bytes: u64,
) -> io::Result<()> {
    // Abstract sockets belong to the network, and the host's lead to its display and its buses.
    let mut scope = loopback.is_none().then(rules::own_abstract_sockets).flatten();
    let local_sockets = view.level != Level::Full && (loopback.is_some() || scope.is_some());
    let mut filter = File::from(memfd_create("filter", MemfdFlags::CLOEXEC)?);
    filter.write_all(&syscalls::as_bytes(&syscalls::in_namespaces(local_sockets)?))?;
    filter.rewind()?;

    command.args(["--unshare-user", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"]);
    command.arg("--seccomp").arg(filter.as_raw_fd().to_string());
    lay_out(command, view, memory_bytes);
    let in_child = move || -> io::Result<()> {
        fcntl_setfd(&filter, FdFlags::empty())?;
        loopback.as_deref().map_or(Ok(()), Loopback::join)?;
        scope.take().map_or(Ok(()), rules::enforce)
    };
    // SAFETY: between fork and exec this makes only system calls, on files that were opened before.
    unsafe { command.pre_exec(in_child) };
    Ok(())
}
