//! A panic inside a library names a line of that library, so its message also says which tool was running.

use std::cell::Cell;
use std::future::poll_fn;
use std::panic::Location;
use std::pin::pin;

thread_local!(static RUNNING: Cell<Option<&'static Location<'static>>> = const { Cell::new(None) });

/// Runs the work of the tool that was declared at that place.
pub async fn blaming<T>(declared: &'static Location<'static>, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    poll_fn(|context| {
        let outer = RUNNING.replace(Some(declared));
        let polled = work.as_mut().poll(context);
        RUNNING.set(outer);
        polled
    })
    .await
}

/// The host reads this from standard error, and gives it as the cause of the trap that follows.
#[cfg(target_family = "wasm")]
pub fn install() {
    std::panic::set_hook(Box::new(|panic| match RUNNING.get() {
        Some(tool) => eprintln!("{panic}\n(in the tool declared at {}:{})", tool.file(), tool.line()),
        None => eprintln!("{panic}"),
    }));
}
