//! Closes what Landlock leaves open: local sockets, UDP, leaving the process group, files' attributes and root's powers.

use insula_core::{Error, Result};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::Level;

/// The same calls under the x32 numbering, which the filter's check of the architecture lets through.
const X32: i64 = 0x4000_0000;
/// `fchmodat2`, `setxattrat`, `removexattrat` and `file_setattr`, which have these numbers on every architecture.
const NEWER_ATTRIBUTE_CALLS: [i64; 4] = [452, 463, 466, 469];

pub fn is_supported() -> bool {
    cfg!(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64"))
}

/// Root's capabilities would let a child read the host's memory and variables in spite of Landlock.
#[allow(unsafe_code)]
pub fn drop_capabilities() -> std::io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    let (mut this_thread, empty_sets) = ([VERSION_3, 0], [0u32; 6]);
    // SAFETY: both arrays have the layout that version 3 of the call expects.
    match unsafe { libc::syscall(libc::SYS_capset, this_thread.as_mut_ptr(), empty_sets.as_ptr()) } {
        0 => Ok(()),
        _ => Err(std::io::Error::last_os_error()),
    }
}

fn attribute_calls() -> Vec<i64> {
    use libc::*;
    let mut calls = vec![SYS_fchmod, SYS_fchmodat, SYS_fchown, SYS_fchownat, SYS_utimensat];
    calls.extend([SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr]);
    #[cfg(target_arch = "x86_64")]
    calls.extend([SYS_chmod, SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat]);
    calls.extend(NEWER_ATTRIBUTE_CALLS);
    calls
}

pub fn filter(level: Level, network: bool) -> Result<BpfProgram> {
    let build = || -> Result<BpfProgram, seccompiler::BackendError> {
        let other_than =
            |family: i32| SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, family as u64);
        // A local socket leads to services that run outside the confinement, such as a session's bus.
        let sockets = if network {
            vec![SeccompRule::new(vec![other_than(libc::AF_INET)?, other_than(libc::AF_INET6)?])?]
        } else {
            Vec::new()
        };
        let mut always = vec![libc::SYS_setsid, libc::SYS_setpgid, libc::SYS_io_uring_setup];
        if level == Level::ReadOnly {
            always.extend(attribute_calls());
        }
        let refused = always.into_iter().map(|call| (call, Vec::new())).chain([(libc::SYS_socket, sockets)]);
        let refused = refused.flat_map(|(call, rules)| [(call | X32, Vec::new()), (call, rules)]).collect();
        // The same error as Landlock gives.
        let refusal = SeccompAction::Errno(libc::EACCES as u32);
        SeccompFilter::new(refused, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?.try_into()
    };
    build().map_err(|why| Error::failed(format!("the program cannot be confined: {why}")))
}
