//! The host's side of what plugins import. Each file serves a few related interfaces.
//!
//! An interface that is not linked here cannot be imported: a component that needs it is listed with that reason.

mod ask;
mod basics;
mod conversations;
mod events;
mod mind;
mod network;
mod printing;
mod secrets;
mod served;
mod serving;
mod silence;
mod sockets;
mod state;
mod system;
mod weight;

use wasmtime::component::Linker;

pub(crate) use self::served::Served;
use self::serving::Imports;
pub(crate) use self::state::State;
use crate::bindings::host;

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    wasmtime_wasi::p3::add_to_linker(linker)?;
    sockets::link(linker)?;
    printing::link(linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(linker)?;
    wasmtime_wasi_http::p3::add_to_linker(linker)?;
    macro_rules! link {
        ($($interface:ident),*) => {$(host::$interface::add_to_linker::<_, Imports>(linker, |state| state)?;)*};
    }
    link!(log, clock, mount, calls, state, timers, model, events, history, attachments, cognition, mind, memory);
    link!(conversations, ask, secrets, http, websocket, tcp, folders, process);
    Ok(())
}
