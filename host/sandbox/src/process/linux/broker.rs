//! Decides the calls that Landlock cannot, so that programs reach each other over loopback and by signals, and nobody else.
//!
//! A program could change an address after it was checked. So the broker listens and connects in its place, on a copy
//! of its socket.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, LazyLock};
use std::thread;

use libc::{seccomp_notif, seccomp_notif_resp};
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};
use seccompiler::BpfProgram;
use socket2::Socket;

use super::census::Process;
use super::syscalls::{SIGNAL_CALLS, notifying};

/// The inodes of the sockets on which one instance's programs listen.
#[derive(Default)]
pub struct Listeners(Mutex<HashSet<u64>>);

/// The program's end of a broker that waits for it.
pub struct Broker {
    filter: BpfProgram,
    channel: UnixStream,
}

/// A process can have one listener, and some containers have taken it.
pub fn is_possible() -> bool {
    static POSSIBLE: LazyLock<bool> = LazyLock::new(|| {
        // A filter holds only for the thread that installs it.
        let trial = thread::Builder::new().spawn(|| install(&notifying(vec![libc::SYS_listen])?).map(drop));
        trial.is_ok_and(|trial| matches!(trial.join(), Ok(Ok(()))))
    });
    *POSSIBLE
}

/// Docker, for one, refuses the call that copies another process's socket.
pub fn gives_loopback() -> bool {
    let own = pidfd_open(rustix::process::getpid(), PidfdFlags::empty());
    is_possible() && own.and_then(|own| pidfd_getfd(&own, own.as_raw_fd(), PidfdGetfdFlags::empty())).is_ok()
}

#[allow(unsafe_code)]
fn install(filter: &BpfProgram) -> io::Result<OwnedFd> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut().cast() };
    // A call that the broker has begun is not repeated after a signal.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: the kernel only reads the filter, whose steps have its own layout, and returns a new descriptor.
    unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64);
        match libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) {
            -1 => Err(io::Error::last_os_error()),
            listener => Ok(OwnedFd::from_raw_fd(listener as RawFd)),
        }
    }
}

impl Broker {
    /// Its thread ends with the last process under the filter, or when this is dropped unused.
    pub fn start(filter: BpfProgram, listeners: Arc<Listeners>) -> io::Result<Self> {
        let (channel, own_end) = UnixStream::pair()?;
        thread::Builder::new().name("broker".into()).spawn(move || {
            if let Some(calls) = receive(&own_end) {
                Calls(calls).serve(&listeners);
            }
        })?;
        Ok(Self { filter, channel })
    }

    /// Allocates nothing, so that it can run between fork and exec.
    pub fn take_over(&self) -> io::Result<()> {
        let listener = install(&self.filter)?;
        let (files, mut space) = ([listener.as_fd()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
        let mut beside = SendAncillaryBuffer::new(&mut space);
        beside.push(SendAncillaryMessage::ScmRights(&files));
        sendmsg(&self.channel, &[IoSlice::new(&[0])], &mut beside, SendFlags::empty())?;
        Ok(())
    }
}

fn receive(channel: &UnixStream) -> Option<OwnedFd> {
    let (mut byte, mut space) = ([0], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut beside = RecvAncillaryBuffer::new(&mut space);
    recvmsg(channel, &mut [IoSliceMut::new(&mut byte)], &mut beside, RecvFlags::CMSG_CLOEXEC).ok()?;
    beside.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    })
}

/// The calls that wait for an answer.
struct Calls(OwnedFd);

#[allow(unsafe_code)]
impl Calls {
    fn next(&self) -> Option<seccomp_notif> {
        // SAFETY: it holds only numbers, the kernel wants them zeroed, and the request fills in just that type.
        unsafe {
            let mut call: seccomp_notif = std::mem::zeroed();
            (libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) == 0).then_some(call)
        }
    }

    /// While it waits, its number has not gone to another process.
    fn still_waits(&self, call: &seccomp_notif) -> bool {
        // SAFETY: the request reads one 64-bit number.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &raw const call.id) == 0 }
    }

    fn answer(&self, mut answer: seccomp_notif_resp) {
        // SAFETY: the request reads just that type. It fails only if the caller has gone.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut answer) };
    }

    fn serve(&self, listeners: &Listeners) {
        loop {
            let mut waited = [PollFd::new(&self.0, PollFlags::IN)];
            match poll(&mut waited, None) {
                Err(Errno::INTR) => continue,
                Ok(_) if waited[0].revents().contains(PollFlags::IN) => {}
                _ => return,
            }
            let Some(call) = self.next() else { continue };
            let (done, flags) = if SIGNAL_CALLS.contains(&call.data.nr.into()) {
                (may_signal(&call), libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32)
            } else {
                (self.make_in_its_place(&call, listeners), 0)
            };
            let (error, flags) =
                done.map_or_else(|why| (-why.raw_os_error().unwrap_or(libc::EACCES), 0), |()| (0, flags));
            self.answer(seccomp_notif_resp { id: call.id, val: 0, error, flags });
        }
    }

    fn make_in_its_place(&self, call: &seccomp_notif, listeners: &Listeners) -> io::Result<()> {
        let status = fs::read_to_string(format!("/proc/{}/status", call.pid))?;
        let process = status.lines().find_map(|line| Pid::from_raw(line.strip_prefix("Tgid:")?.trim().parse().ok()?));
        let process = pidfd_open(process.ok_or(Errno::SRCH)?, PidfdFlags::empty())?;
        let memory = File::open(format!("/proc/{}/mem", call.pid))?;
        if !self.still_waits(call) {
            return Err(Errno::SRCH.into());
        }
        let [socket, argument, length, ..] = call.data.args;
        let socket = Socket::from(pidfd_getfd(&process, socket as RawFd, PidfdGetfdFlags::empty())?);
        match i64::from(call.data.nr) {
            libc::SYS_listen => listeners.listen(&socket, argument as i32),
            libc::SYS_connect => {
                let mut address = vec![0; (length as u32).min(size_of::<libc::sockaddr_in6>() as u32) as usize];
                memory.read_exact_at(&mut address, argument)?;
                listeners.connect(&socket, internet_address(&address).ok_or(Errno::ACCESS)?)
            }
            _ => Err(Errno::ACCESS.into()),
        }
    }
}

/// Only within its own session, which it cannot leave.
fn may_signal(call: &seccomp_notif) -> io::Result<()> {
    let target = match call.data.args[0] as i32 {
        0 => return Ok(()),
        // That is every process.
        -1 => return Err(Errno::PERM.into()),
        group @ ..0 => Process::any_of(group.unsigned_abs()),
        process => Process::read(process.unsigned_abs()),
    };
    let (own, target) = Process::read(call.pid).zip(target).ok_or(Errno::SRCH)?;
    if own.session == target.session { Ok(()) } else { Err(Errno::PERM.into()) }
}

fn internet_address(bytes: &[u8]) -> Option<SocketAddr> {
    let address = match i32::from(u16::from_ne_bytes(*bytes.first_chunk()?)) {
        libc::AF_INET => IpAddr::from(*bytes.get(4..)?.first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*bytes.get(8..)?.first_chunk::<16>()?),
        _ => return None,
    };
    Some(SocketAddr::new(address, u16::from_be_bytes(*bytes.get(2..)?.first_chunk()?)))
}

/// The port and inode of each TCP socket that listens on this machine. The kernel lists those first.
fn listening() -> Vec<(u16, u64)> {
    let row = |line: String| -> Option<(u16, u64)> {
        let fields: Vec<_> = line.split_whitespace().collect();
        let [_, local, _, "0A", _, _, _, _, _, inode, ..] = fields[..] else { return None };
        Some((u16::from_str_radix(local.rsplit(':').next()?, 16).ok()?, inode.parse().ok()?))
    };
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().filter_map(|table| File::open(table).ok());
    tables.flat_map(|table| BufReader::new(table).lines().map_while(Result::ok).skip(1).map_while(row)).collect()
}

impl Listeners {
    fn listen(&self, socket: &Socket, backlog: i32) -> io::Result<()> {
        let port = socket.local_addr()?.as_socket().ok_or(Errno::ACCESS)?.port();
        let (mut own, all) = (self.0.lock(), listening());
        if all.iter().any(|(taken, inode)| *taken == port && !own.contains(inode)) {
            return Err(Errno::ADDRINUSE.into());
        }
        // Whatever address it has, other machines do not reach it. Undoing this takes a capability.
        if socket.device()?.as_deref() != Some(b"lo".as_slice()) {
            socket.bind_device(Some(b"lo".as_slice()))?;
        }
        socket.listen(backlog)?;
        own.retain(|inode| all.iter().any(|(_, open)| open == inode));
        own.insert(rustix::fs::fstat(socket)?.st_ino);
        Ok(())
    }

    fn connect(&self, socket: &Socket, to: SocketAddr) -> io::Result<()> {
        if !(to.ip().to_canonical().is_loopback() || to.ip().is_unspecified()) {
            return Err(Errno::NETUNREACH.into());
        }
        let there: Vec<_> = listening().into_iter().filter(|(port, _)| *port == to.port()).collect();
        if there.is_empty() || !there.iter().all(|(_, inode)| self.0.lock().contains(inode)) {
            return Err(Errno::CONNREFUSED.into());
        }
        socket.connect(&to.into())
    }
}
