//! What an import needs while it serves a call: its share of memory, its handles, and the call that made it.
//!
//! wasmtime knows an import's task only until the import first waits, so the call must be asked for before any `.await`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use insula_core::{CallId, Ending, Error, Host, Result};
use tokio::sync::OwnedSemaphorePermit;
use tracing::{Instrument, Span};
use wasmtime::component::{Access, Accessor, GuestTaskId, HasSelf, Resource};
use wasmtime::{AsContextMut, StoreContextMut};

use super::served::Served;
use super::state::State;
use super::weight::Weight;
use crate::bindings::wit;

pub(super) type Imports = HasSelf<State>;

pub(super) type Reply<T> = Result<T, wit::Error>;

/// For an import that takes a handle: a handle that is not valid traps.
pub(super) type Outcome<T> = wasmtime::Result<Reply<T>>;

/// For what is the same in all of the instance's calls. A Persona's is bound to its conversation.
pub(super) fn own_host<T>(store: &Accessor<T, Imports>) -> Result<Host> {
    store.with(|mut access| access.get().host().cloned())
}

/// That of the conversation for which the import is made, or the instance's own if it is made for no call.
pub(super) fn host_of_call<T>(store: &Accessor<T, Imports>, within: Option<CallId>) -> Result<Host> {
    store.with(|mut access| call_of_import(&mut access, within)).map_or_else(|| own_host(store), |call| Ok(call.host))
}

/// As `host_of_call`, for what would show or change the owner's affairs if it were taken for the wrong conversation.
pub(super) fn private_host<T>(store: &Accessor<T, Imports>, within: Option<CallId>) -> Result<Host> {
    store.with(|mut access| {
        let call = call_of_import(&mut access, within);
        let state = access.get();
        match call {
            Some(call) => Ok(call.host),
            None if hidden_guest(state).is_some() => Err(state.terms.deny(
                "it was built before conversations, so it cannot do this while it serves a guest; build it again",
            )),
            None => state.host().cloned(),
        }
    })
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

/// The call for which the host began the task that is making an import.
pub(super) fn call_of_task<T>(store: &mut Access<T, Imports>) -> Option<Served> {
    if store.get().served.is_empty() {
        return None;
    }
    let tasks: Vec<GuestTaskId> = store.as_context_mut().async_call_stack().ok()?.collect();
    tasks.into_iter().find_map(|task| store.get().served.of_task(task).cloned())
}

fn call_of_import<T>(store: &mut Access<T, Imports>, within: Option<CallId>) -> Option<Served> {
    let named = store.get().served.named(within).cloned();
    named.or_else(|| call_of_task(store))
}

/// A guest's call for which an import may have been made, though its task does not show that.
fn hidden_guest(state: &State) -> Option<&Served> {
    state.served.newest_of_a_guest().filter(|_| state.terms.manifest.hides_its_calls())
}

/// Where an import's log lines belong. Erasing a conversation finds its lines by this.
pub(super) fn span_of_import<T>(store: &mut Access<T, Imports>) -> Span {
    let call = call_of_import(store, None);
    call.or_else(|| hidden_guest(store.get()).cloned()).map_or_else(Span::none, |call| call.span)
}

/// For an import that is linked by hand.
pub(super) fn access(store: StoreContextMut<'_, State>) -> Access<'_, State, Imports> {
    Access::new(store, |state| state)
}

/// Waits for something outside, unless the tool call that is waiting for it is cancelled first.
pub(super) async fn waiting<T, R>(store: &Accessor<T, Imports>, work: impl Future<Output = Result<R>>) -> Reply<R> {
    let (call, span) = store.with(|mut access| (call_of_task(&mut access), span_of_import(&mut access)));
    let (call, work) = (call.map(|call| call.handle), work.instrument(span));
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
