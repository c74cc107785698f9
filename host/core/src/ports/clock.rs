use chrono::Utc;
use tokio::time::Instant;

use crate::types::Millis;

pub trait Clock: Send + Sync {
    fn now(&self) -> Millis;
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Millis {
        Utc::now().timestamp_millis()
    }
}

/// Wall time that follows tokio's clock, and so jumps when a test pauses that.
pub struct VirtualClock {
    start: Millis,
    origin: Instant,
}

impl VirtualClock {
    pub fn starting_at(start: Millis) -> Self {
        Self { start, origin: Instant::now() }
    }
}

impl Clock for VirtualClock {
    fn now(&self) -> Millis {
        self.start + self.origin.elapsed().as_millis() as Millis
    }
}
