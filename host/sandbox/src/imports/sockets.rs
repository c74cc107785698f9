//! Puts the TCP sockets of `wasi:sockets` under the mount's limits on connections and silence.
//!
//! WASI has no hook for either, so some of its functions are replaced by ones that call them.

use std::time::Duration;

use wasmtime::AsContextMut;
use wasmtime::component::{Access, Linker, Resource, ResourceType};
use wasmtime_wasi::sockets::{WasiSockets, WasiSocketsView};

use super::silence::{self, Watched};
use super::state::State;

/// A peer that is gone is noticed after the idle time and all the probes: 90 s, as on a WebSocket.
const IDLE: Duration = Duration::from_secs(45);
const BETWEEN_PROBES: Duration = Duration::from_secs(15);
const PROBES: u32 = 3;

/// The two versions of WASI differ here only in names.
macro_rules! govern {
    ($linker:ident, $maker:literal, $make:literal, $owner:literal, $create:path) => {
        $linker.instance($maker)?.func_wrap($make, |mut store, (family,): (IpAddressFamily,)| {
            let state: &mut State = store.data_mut();
            let Ok(slot) = state.network.open_slot() else { return Ok((Err(ErrorCode::AccessDenied),)) };
            let sockets = &mut state.sockets();
            let made = $create(sockets, family).and_then(|socket| {
                let borrowed = || Resource::new_borrow(socket.rep());
                HostTcpSocket::set_keep_alive_enabled(sockets, borrowed(), true)?;
                HostTcpSocket::set_keep_alive_idle_time(sockets, borrowed(), IDLE.as_nanos() as u64)?;
                HostTcpSocket::set_keep_alive_interval(sockets, borrowed(), BETWEEN_PROBES.as_nanos() as u64)?;
                HostTcpSocket::set_keep_alive_count(sockets, borrowed(), PROBES)?;
                Ok(socket)
            });
            match made {
                Ok(socket) => {
                    state.socket_slots.insert(socket.rep(), slot.into());
                    Ok((Ok(socket),))
                }
                Err(why) => Ok((Err(why.downcast()?),)),
            }
        })?;
        $linker.instance($owner)?.resource("tcp-socket", ResourceType::host::<TcpSocket>(), |mut store, socket| {
            let state: &mut State = store.data_mut();
            state.socket_slots.remove(&socket);
            HostTcpSocket::drop(&mut state.sockets(), Resource::new_own(socket))
        })?;
    };
}

/// Comes after WASI is linked. The versions must be the ones that `wasmtime-wasi` defines.
pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    linker.allow_shadowing(true);
    {
        use wasmtime_wasi::p2::TcpSocket;
        use wasmtime_wasi::p2::bindings::sockets::network::{ErrorCode, IpAddressFamily};
        use wasmtime_wasi::p2::bindings::sockets::tcp::HostTcpSocket;
        use wasmtime_wasi::p2::bindings::sockets::tcp_create_socket::Host;
        govern!(
            linker,
            "wasi:sockets/tcp-create-socket@0.2.12",
            "create-tcp-socket",
            "wasi:sockets/tcp@0.2.12",
            Host::create_tcp_socket
        );
        let mut tcp = linker.instance("wasi:sockets/tcp@0.2.12")?;
        tcp.func_wrap("[method]tcp-socket.finish-connect", |mut store, (socket,): (Resource<TcpSocket>,)| {
            let state: &mut State = store.data_mut();
            match HostTcpSocket::finish_connect(&mut state.sockets(), socket) {
                Ok((input, output)) => {
                    let stream = state.table.get_mut(&input)?;
                    let plain = std::mem::replace(stream, Box::new(wasmtime_wasi::p2::pipe::ClosedInputStream));
                    *stream = Box::new(Watched::new(plain, state.terms.clone()));
                    let stream = state.table.get_mut(&output)?;
                    let plain = std::mem::replace(stream, Box::new(wasmtime_wasi::p2::pipe::ClosedOutputStream));
                    *stream = Box::new(Watched::new(plain, state.terms.clone()));
                    Ok((Ok((input, output)),))
                }
                Err(why) => Ok((Err::<_, ErrorCode>(why.downcast()?),)),
            }
        })?;
    }
    {
        use wasmtime_wasi::p3::bindings::sockets::types::{
            ErrorCode, HostTcpSocket, HostTcpSocketWithStore, IpAddressFamily, TcpSocket,
        };
        govern!(
            linker,
            "wasi:sockets/types@0.3.0",
            "[static]tcp-socket.create",
            "wasi:sockets/types@0.3.0",
            HostTcpSocket::create
        );
        let mut types = linker.instance("wasi:sockets/types@0.3.0")?;
        types.func_wrap("[method]tcp-socket.receive", |mut store, (socket,): (Resource<TcpSocket>,)| {
            let slot = store.data().socket_slots.get(&socket.rep()).cloned();
            let access = Access::<State, WasiSockets>::new(store.as_context_mut(), State::sockets);
            let (stream, ended) = WasiSockets::receive(access, socket)?;
            Ok(((silence::relay(store, stream, slot, true)?, ended),))
        })?;
        types.func_wrap("[method]tcp-socket.send", |mut store, (socket, data): (Resource<TcpSocket>, _)| {
            let slot = store.data().socket_slots.get(&socket.rep()).cloned();
            let data = silence::relay(store.as_context_mut(), data, slot, false)?;
            Ok((WasiSockets::send(Access::<State, WasiSockets>::new(store, State::sockets), socket, data)?,))
        })?;
    }
    linker.allow_shadowing(false);
    Ok(())
}
