//! Waiting, background work and cancellation.

use std::pin::pin;
use std::time::Duration;

use futures::future::{Either, select};

use crate::{CallId, Error, Result, calls, clock};

/// Waits, while other calls into the plugin go on.
pub async fn sleep(duration: Duration) {
    clock::sleep(duration.as_millis().try_into().unwrap_or(u64::MAX)).await;
}

/// Runs a task in the background. It goes on after the call that spawned it has returned.
pub fn spawn(task: impl Future<Output = ()> + 'static) {
    #[cfg(target_family = "wasm")]
    wit_bindgen::spawn_local(task);
    #[cfg(not(target_family = "wasm"))]
    crate::testing::spawn(task);
}

/// Drops the work and gives none if `ended` comes first.
pub async fn unless<T>(work: impl Future<Output = T>, ended: impl Future) -> Option<T> {
    match select(pin!(work), pin!(ended)).await {
        Either::Left((done, _)) => Some(done),
        Either::Right(_) => None,
    }
}

/// Drops the work and fails with `TimedOut` if it takes longer than this.
pub async fn timeout<T>(allowed: Duration, work: impl Future<Output = T>) -> Result<T> {
    let late = || Error::TimedOut(format!("it took longer than {} s", allowed.as_secs_f64()));
    unless(work, sleep(allowed)).await.ok_or_else(late)
}

/// Drops the work and fails with `Cancelled` if the host cancels the call with this id first.
pub async fn cancellable<T>(call: CallId, work: impl Future<Output = T>) -> Result<T> {
    unless(work, calls::ended(call)).await.ok_or_else(|| Error::Cancelled("the call was cancelled".into()))
}
