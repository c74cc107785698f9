//! Puts what a plugin prints into the span of the call that prints it.
//!
//! A stream is not told who writes to it, so WASI's two functions for writing are replaced by ones that call them.

use tracing::Instrument;
use wasmtime::AsContextMut;
use wasmtime::component::{Linker, Resource, ResourceTable};
use wasmtime_wasi::p2::bindings::io::streams::{Host, HostOutputStream, StreamError};
use wasmtime_wasi::p2::{DynOutputStream, StreamResult};

use super::serving::{access, span_of_import};
use super::state::State;

type Writing = (Resource<DynOutputStream>, Vec<u8>);

fn answer(table: &mut ResourceTable, written: StreamResult<()>) -> wasmtime::Result<(Result<(), StreamError>,)> {
    match written {
        Ok(()) => Ok((Ok(()),)),
        Err(why) => Ok((Err(Host::convert_stream_error(table, why)?),)),
    }
}

/// Comes after WASI is linked. The version must be the one that `wasmtime-wasi` defines.
pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    linker.allow_shadowing(true);
    let mut streams = linker.instance("wasi:io/streams@0.2.12")?;
    streams.func_wrap("[method]output-stream.write", |mut store, (stream, bytes): Writing| {
        let span = span_of_import(&mut access(store.as_context_mut()));
        let table = &mut store.data_mut().table;
        let written = span.in_scope(|| HostOutputStream::write(table, stream, bytes));
        answer(table, written)
    })?;
    streams.func_wrap_async(
        "[method]output-stream.blocking-write-and-flush",
        |mut store, (stream, bytes): Writing| {
            let span = span_of_import(&mut access(store.as_context_mut()));
            Box::new(async move {
                let table = &mut store.data_mut().table;
                let written = HostOutputStream::blocking_write_and_flush(table, stream, bytes).instrument(span).await;
                answer(table, written)
            })
        },
    )?;
    linker.allow_shadowing(false);
    Ok(())
}
