use std::cell::Cell;
use std::time::{Duration, Instant};

const STRETCH: Duration = Duration::from_millis(100);

thread_local! {
    static LAST_PAUSE: Cell<Instant> = Cell::new(Instant::now());
}

/// For long work to call between its steps, since the host ends a plugin that computes for long without a pause.
pub async fn pause_if_due() {
    if LAST_PAUSE.get().elapsed() > STRETCH {
        insula_sdk::sleep(Duration::from_millis(1)).await;
        LAST_PAUSE.set(Instant::now());
    }
}
