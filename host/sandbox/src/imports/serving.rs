//! What an import needs while it serves a call: its share of memory, its handles, and the call that made it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use insula_core::{CallHandle, Ending, Error, Host, Result};
use tokio::sync::OwnedSemaphorePermit;
use tracing::Span;
use wasmtime::AsContextMut;
use wasmtime::component::{Access, Accessor, GuestTaskId, HasSelf, Resource};

use super::state::State;
use super::weight::Weight;
use crate::bindings::wit;

pub(super) type Imports = HasSelf<State>;

pub(super) type Reply<T> = Result<T, wit::Error>;

/// For an import that takes a handle: a handle that is not valid traps.
pub(super) type Outcome<T> = wasmtime::Result<Reply<T>>;

pub(super) fn host<T>(store: &Accessor<T, Imports>) -> Result<Host> {
    store.with(|mut access| access.get().host().cloned())
}

/// Each import gets its own copy of its arguments, so many waiting at once could hold far more than the guest has.
/// Their sum is held to the guest's own memory limit.
pub(super) fn loan<T>(store: &Accessor<T, Imports>, arguments: impl Weight) -> Reply<OwnedSemaphorePermit> {
    let (loans, terms) = store.with(|mut access| (access.get().loans.clone(), access.get().terms.clone()));
    let kib = u32::try_from(arguments.bytes() >> 10).unwrap_or(u32::MAX).saturating_add(1);
    let refusal =
        |_| Error::limit(terms.deny("its waiting calls to the host hold as much as its memory limit").message).into();
    loans.try_acquire_many_owned(kib).map_err(refusal)
}

/// `loan` for an import that returns an `Outcome`, where `?` would make the refusal a trap.
macro_rules! lent {
    ($store:expr, $arguments:expr) => {
        match $crate::imports::serving::loan($store, $arguments) {
            Ok(loan) => loan,
            Err(why) => return Ok(Err(why)),
        }
    };
}
pub(super) use lent;

pub(super) fn held<T, R: 'static>(store: &Accessor<T, Imports>, handle: &Resource<Arc<R>>) -> wasmtime::Result<Arc<R>> {
    Ok(store.with(|mut access| access.get().table.get(handle).cloned())?)
}

pub(super) fn hold<T, R: Send + Sync + 'static>(
    store: &Accessor<T, Imports>,
    made: Reply<R>,
) -> Outcome<Resource<Arc<R>>> {
    match made {
        Ok(made) => Ok(Ok(store.with(|mut access| access.get().table.push(Arc::new(made)))?)),
        Err(why) => Ok(Err(why)),
    }
}

/// The tool call that is making an import, if it is one.
pub(super) fn tool_call<T>(store: &mut Access<T, Imports>) -> Option<(CallHandle, Span)> {
    let tasks: Vec<GuestTaskId> = store.as_context_mut().async_call_stack().ok()?.collect();
    tasks.iter().find_map(|task| store.get().tool_calls.get(task).cloned())
}

/// Waits for something outside, unless the tool call that is waiting for it is cancelled first.
pub(super) async fn waiting<T, R>(store: &Accessor<T, Imports>, work: impl Future<Output = Result<R>>) -> Reply<R> {
    let call = store.with(|mut access| tool_call(&mut access)).map(|(call, _)| call);
    // What a call begins after its cancellation is its cleaning up, and is left alone.
    let cancelled = async { Some(call.filter(|call| !call.has_ended())?.ended().await) };
    tokio::select! {
        biased;
        done = work => Ok(done?),
        Some(Ending::Cancelled) = cancelled => Err(Error::cancelled("the tool call was cancelled").into()),
    }
}

/// Counts a fork as awaited for as long as the import that waits for it lasts.
pub(super) async fn awaiting_fork<T, R>(store: &Accessor<T, Imports>, fork: impl Future<Output = R>) -> R {
    struct Counted(Arc<AtomicUsize>);
    impl Drop for Counted {
        fn drop(&mut self) {
            self.0.fetch_sub(1, Ordering::Relaxed);
        }
    }
    let counted = Counted(store.with(|mut access| access.get().awaited_forks.clone()));
    counted.0.fetch_add(1, Ordering::Relaxed);
    fork.await
}
