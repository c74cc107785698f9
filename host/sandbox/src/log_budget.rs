//! How much a plugin may log.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

const LINES_PER_WINDOW: u32 = 200;
const WINDOW: Duration = Duration::from_secs(10);
/// The oldest lines of the log go first, so one plugin could otherwise push out every bot's.
const MIB_PER_HOUR: usize = 1;
const HOUR: Duration = Duration::from_secs(3600);
/// What the log adds to each line.
const LINE_OVERHEAD: usize = 160;

/// One for an instance, or for all the instances that serve a Persona's guests.
pub(crate) struct LogBudget {
    window: Mutex<(Instant, u32)>,
    /// Bytes by level, so that chatter costs no errors.
    hour: Mutex<(Instant, [usize; 5])>,
}

impl Default for LogBudget {
    fn default() -> Self {
        Self { window: Mutex::new((Instant::now(), 0)), hour: Mutex::new((Instant::now(), [0; 5])) }
    }
}

impl LogBudget {
    pub fn fits_window(&self, mount: &str) -> bool {
        let mut window = self.window.lock();
        if window.0.elapsed() > WINDOW {
            *window = (Instant::now(), 0);
        }
        window.1 = window.1.saturating_add(1);
        if window.1 == LINES_PER_WINDOW + 1 {
            tracing::warn!(mount, "it logged {LINES_PER_WINDOW} lines within {WINDOW:?}; more are dropped");
        }
        window.1 <= LINES_PER_WINDOW
    }

    /// `level` counts from 0 for `trace`.
    pub fn fits_hour(&self, mount: &str, level: usize, bytes: usize) -> bool {
        let mut hour = self.hour.lock();
        if hour.0.elapsed() > HOUR {
            *hour = (Instant::now(), [0; 5]);
        }
        let used = &mut hour.1[level];
        if *used >= MIB_PER_HOUR << 20 {
            return false;
        }
        *used += bytes + LINE_OVERHEAD;
        if *used >= MIB_PER_HOUR << 20 {
            tracing::warn!(
                mount,
                "it logged {MIB_PER_HOUR} MiB at one level within an hour; more at that level is dropped"
            );
        }
        true
    }
}
