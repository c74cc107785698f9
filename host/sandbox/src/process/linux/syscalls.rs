//! The system calls that namespaces or Landlock leave open, and that a program may not make.

use std::io;

use libc::*;
use seccompiler::SeccompCmpOp::{self, MaskedEq};
use seccompiler::{BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule};

use crate::process::Level;

/// The same calls under the x32 numbering, which the filter's check of the architecture lets through.
const X32: i64 = 0x4000_0000;
/// Those that have other numbers there.
const X32_ONLY: std::ops::RangeInclusive<i64> = 512..=547;
/// `fchmodat2`, `setxattrat`, `removexattrat` and `file_setattr`, which have these numbers on every architecture.
const NEWER_ATTRIBUTE_CALLS: [i64; 4] = [452, 463, 466, 469];
const SET_OWNER_EXTENDED: c_int = 15;
/// `FIOSETOWN` and `SIOCSPGRP`.
const SET_OWNER_REQUESTS: [c_int; 2] = [0x8901, 0x8902];
/// Each has its target as the first argument.
pub const SIGNAL_CALLS: [i64; 5] = [SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo];

/// An argument's number, and what it is compared with.
type Test = (u8, SeccompCmpOp, c_int);

/// A call matches if all tests of one of its cases hold. One with no cases always does.
#[derive(Default)]
struct Calls(Vec<(i64, Vec<Vec<Test>>)>);

fn is(argument: u8, value: c_int) -> Test {
    (argument, SeccompCmpOp::Eq, value)
}

fn is_not(argument: u8, value: c_int) -> Test {
    (argument, SeccompCmpOp::Ne, value)
}

fn has(argument: u8, mask: c_int, value: c_int) -> Test {
    (argument, MaskedEq(mask as u64), value)
}

/// Without the flags that go beside a socket's type.
fn of_type(kind: c_int) -> Test {
    has(1, 0xf, kind)
}

impl Calls {
    /// The kernel's keyrings hold credentials, and `io_uring` would get around a filter.
    fn never_allowed() -> Self {
        let mut calls = Self::default();
        calls.always([SYS_io_uring_setup, SYS_keyctl, SYS_add_key, SYS_request_key]);
        calls.always(X32_ONLY.map(|call| call | X32));
        calls
    }

    fn always(&mut self, calls: impl IntoIterator<Item = i64>) {
        self.0.extend(calls.into_iter().map(|call| (call, Vec::new())));
    }

    fn when(&mut self, call: i64, cases: Vec<Vec<Test>>) {
        self.0.push((call, cases));
    }

    /// Sockets of other families than these, but for the one that lists the network's interfaces.
    fn other_sockets(&mut self, families: &[c_int], mut also: Vec<Vec<Test>>) {
        also.push(families.iter().chain(&[AF_NETLINK]).map(|family| is_not(0, *family)).collect());
        also.push(vec![is(0, AF_NETLINK), is_not(2, NETLINK_ROUTE)]);
        self.when(SYS_socket, also);
        if !families.contains(&AF_UNIX) {
            // One of a pair for datagrams can be turned to any other socket.
            self.when(SYS_socketpair, vec![vec![of_type(SOCK_DGRAM)], vec![of_type(SOCK_RAW)]]);
        }
    }

    fn compile(self, action: SeccompAction) -> io::Result<BpfProgram> {
        let build = || -> Result<BpfProgram, seccompiler::BackendError> {
            let condition = |(argument, how, value): Test| {
                SeccompCondition::new(argument, SeccompCmpArgLen::Dword, how, value as u64)
            };
            let mut rules = std::collections::BTreeMap::new();
            for (call, cases) in self.0 {
                let mut of_call = Vec::new();
                for tests in cases {
                    of_call.push(SeccompRule::new(tests.into_iter().map(condition).collect::<Result<_, _>>()?)?);
                }
                rules.insert(call | X32, Vec::new());
                rules.insert(call, of_call);
            }
            SeccompFilter::new(rules, SeccompAction::Allow, action, std::env::consts::ARCH.try_into()?)?.try_into()
        };
        build().map_err(io::Error::other)
    }

    /// With the same error as Landlock gives.
    fn refused(self) -> io::Result<BpfProgram> {
        self.compile(SeccompAction::Errno(EACCES as u32))
    }
}

pub fn is_supported() -> bool {
    cfg!(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64"))
}

/// Root's capabilities would let a child read the host's memory and variables in spite of Landlock.
#[allow(unsafe_code)]
pub fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    let (mut this_thread, empty_sets) = ([VERSION_3, 0], [0u32; 6]);
    // SAFETY: both arrays have the layout that version 3 of the call expects.
    match unsafe { syscall(SYS_capset, this_thread.as_mut_ptr(), empty_sets.as_ptr()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

pub fn as_bytes(filter: &BpfProgram) -> Vec<u8> {
    filter
        .iter()
        .flat_map(|step| [&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat())
        .collect()
}

/// For a program under bubblewrap. A local socket can lead to services outside, such as a session's bus.
pub fn in_namespaces(local_sockets: bool) -> io::Result<BpfProgram> {
    let mut calls = Calls::never_allowed();
    let families: &[c_int] = if local_sockets { &[AF_INET, AF_INET6, AF_UNIX] } else { &[AF_INET, AF_INET6] };
    calls.other_sockets(families, Vec::new());
    calls.refused()
}

fn attribute_calls() -> Vec<i64> {
    let mut calls = vec![SYS_fchmod, SYS_fchmodat, SYS_fchown, SYS_fchownat, SYS_utimensat];
    calls.extend([SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr]);
    #[cfg(target_arch = "x86_64")]
    calls.extend([SYS_chmod, SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat]);
    calls.extend(NEWER_ATTRIBUTE_CALLS);
    calls
}

/// What Landlock leaves open for one program on this kernel.
pub struct Gaps {
    pub level: Level,
    pub network: bool,
    pub truncating: bool,
    pub signals: bool,
    /// Without one, what it would have decided is refused.
    pub has_broker: bool,
}

impl Gaps {
    pub fn filters(&self) -> io::Result<Vec<BpfProgram>> {
        let (mut refused, mut missing) = (Calls::never_allowed(), Calls::default());
        // Its session is how its descendants are known.
        refused.always([SYS_setsid]);
        refused.when(SYS_prlimit64, vec![vec![is_not(0, 0)]]);
        // System V's shared memory and queues are the whole machine's, and go by number.
        refused.always([SYS_shmget, SYS_shmat, SYS_shmctl, SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl]);
        if self.level == Level::ReadOnly {
            refused.always(attribute_calls());
        }
        self.close_sockets(&mut refused);
        if self.truncating {
            refused.always([SYS_truncate]);
            let unwritten = |flags: u8| {
                Vec::from([O_RDONLY, O_RDWR | O_WRONLY].map(|mode| vec![has(flags, O_TRUNC | 3, O_TRUNC | mode)]))
            };
            refused.when(SYS_openat, unwritten(2));
            #[cfg(target_arch = "x86_64")]
            refused.when(SYS_open, unwritten(1));
            missing.always([SYS_openat2]);
        }
        if self.signals {
            // A file's owner is sent signals about it.
            refused.when(SYS_fcntl, vec![vec![is(1, F_SETOWN)], vec![is(1, SET_OWNER_EXTENDED)]]);
            refused.when(SYS_ioctl, SET_OWNER_REQUESTS.map(|request| vec![is(1, request)]).into());
            missing.always([SYS_pidfd_send_signal]);
            if !self.has_broker {
                refused.always(SIGNAL_CALLS);
            }
        }
        // Told that a call does not exist, programs use an older one that a filter can read.
        let missing = (!missing.0.is_empty()).then(|| missing.compile(SeccompAction::Errno(ENOSYS as u32)));
        missing.into_iter().chain([refused.refused()]).collect()
    }

    fn close_sockets(&self, refused: &mut Calls) {
        if self.network {
            return refused.other_sockets(&[AF_INET, AF_INET6], Vec::new());
        }
        if !self.has_broker {
            return refused.other_sockets(&[], Vec::new());
        }
        let mut not_tcp = vec![vec![is_not(2, 0), is_not(2, IPPROTO_TCP)]];
        not_tcp
            .extend((0..16).filter(|kind| *kind != SOCK_STREAM).map(|kind| vec![is_not(0, AF_NETLINK), of_type(kind)]));
        refused.other_sockets(&[AF_INET, AF_INET6], not_tcp);
        // This flag connects without `connect`.
        for (call, flags) in [(SYS_sendto, 3), (SYS_sendmsg, 2), (SYS_sendmmsg, 3)] {
            refused.when(call, vec![vec![has(flags, MSG_FASTOPEN, MSG_FASTOPEN)]]);
        }
    }

    pub fn for_the_broker(&self) -> io::Result<Option<BpfProgram>> {
        let mut calls = Vec::new();
        if !self.network {
            calls.extend([SYS_listen, SYS_connect]);
        }
        if self.signals {
            calls.extend(SIGNAL_CALLS);
        }
        (self.has_broker && !calls.is_empty()).then(|| notifying(calls)).transpose()
    }
}

/// A filter that passes these calls to its listener. The library has no such action, so another is replaced.
pub fn notifying(numbers: Vec<i64>) -> io::Result<BpfProgram> {
    let mut calls = Calls::default();
    calls.always(numbers);
    let mut filter = calls.compile(SeccompAction::Trace(0))?;
    filter.iter_mut().filter(|step| step.k == SECCOMP_RET_TRACE).for_each(|step| step.k = SECCOMP_RET_USER_NOTIF);
    Ok(filter)
}
