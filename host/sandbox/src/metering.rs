//! Holds an instance to its share of memory and processor time.

use std::future::poll_fn;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wasmtime::{ResourceLimiter, UpdateDeadline, bail};

/// How long a guest runs before other tasks get a turn.
const SLICE: Duration = Duration::from_millis(10);
const TABLE_ELEMENTS: usize = 1_000_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    pub memory_bytes: usize,
    /// Processor time in one stretch, without waiting for anything.
    pub cpu: Duration,
    /// Requests and connections open at once.
    pub connections: usize,
    /// How long the peer of a TCP connection may say nothing.
    pub silence: Duration,
    /// In its private folder.
    pub folder_bytes: u64,
    /// For one program and all that it starts.
    pub program_memory_bytes: u64,
    /// Likewise. A thread counts as one.
    pub program_processes: u64,
    /// Not for a server, which runs in the background and belongs to no call.
    pub program_time: Duration,
    /// What programs see besides the granted folders and the system. `~` is the user's home.
    pub program_reads: Vec<PathBuf>,
    /// What they can also change, above `read-only`.
    pub program_writes: Vec<PathBuf>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory_bytes: 256 << 20,
            cpu: Duration::from_secs(5),
            connections: 64,
            silence: Duration::from_secs(600),
            folder_bytes: 256 << 20,
            program_memory_bytes: 4096 << 20,
            program_processes: 2048,
            program_time: Duration::from_secs(4 * 3600),
            program_reads: Vec::new(),
            program_writes: Vec::new(),
        }
    }
}

/// Counts all of an instance's memories together, as a component may have many.
pub(crate) struct MemoryCap {
    limit: usize,
    bytes: usize,
    elements: usize,
}

impl MemoryCap {
    pub fn new(limit: usize) -> Self {
        Self { limit, bytes: 0, elements: 0 }
    }
}

impl ResourceLimiter for MemoryCap {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.bytes = self.bytes.saturating_add(desired.saturating_sub(current));
        if self.bytes > self.limit {
            bail!("it needed more than its {} MiB of memory", self.limit >> 20);
        }
        Ok(true)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.elements = self.elements.saturating_add(desired.saturating_sub(current));
        if self.elements > TABLE_ELEMENTS {
            bail!("it needed more than {TABLE_ELEMENTS} table elements");
        }
        Ok(true)
    }
}

/// Advances the engine's epoch while any guest runs, and sleeps while none does.
#[derive(Default)]
pub(crate) struct Ticker {
    running: AtomicUsize,
    asleep: AtomicBool,
    thread: OnceLock<Thread>,
}

impl Ticker {
    pub fn start(engine: &wasmtime::Engine) -> std::io::Result<Arc<Self>> {
        let (ticker, engine) = (Arc::new(Self::default()), engine.weak());
        let shared = ticker.clone();
        let thread = thread::Builder::new().name("epoch".into()).spawn(move || {
            while engine.upgrade().map(|engine| engine.increment_epoch()).is_some() {
                shared.asleep.store(true, SeqCst);
                if shared.running.load(SeqCst) == 0 {
                    thread::park();
                }
                shared.asleep.store(false, SeqCst);
                thread::sleep(SLICE);
            }
        })?;
        ticker.thread.get_or_init(|| thread.thread().clone());
        Ok(ticker)
    }

    fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        self.running.fetch_add(1, SeqCst);
        if let Some(thread) = self.thread.get().filter(|_| self.asleep.load(SeqCst)) {
            thread.unpark();
        }
        let done = work();
        self.running.fetch_sub(1, SeqCst);
        done
    }
}

/// The processor time that this thread has had. The clock on the wall also runs while a busy machine gives it none.
#[cfg(unix)]
fn thread_time() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

#[cfg(not(unix))]
fn thread_time() -> Duration {
    static FIRST: OnceLock<Instant> = OnceLock::new();
    FIRST.get_or_init(Instant::now).elapsed()
}

/// One poll of the guest, all of which is on one thread.
struct Slice {
    began: Instant,
    thread_time: Duration,
}

impl Slice {
    fn begin() -> Self {
        Self { began: Instant::now(), thread_time: thread_time() }
    }

    fn used(&self) -> Duration {
        thread_time().saturating_sub(self.thread_time)
    }
}

struct Stretch {
    /// The processor time of its earlier slices.
    used: Duration,
    slice: Slice,
    preempted: bool,
}

/// Measures how long a guest has run since it last waited of its own accord.
pub(crate) struct CpuMeter {
    limit: Duration,
    stretch: Mutex<Stretch>,
}

impl CpuMeter {
    pub fn new(limit: Duration) -> Arc<Self> {
        let stretch = Stretch { used: Duration::ZERO, slice: Slice::begin(), preempted: false };
        Arc::new(Self { limit, stretch: Mutex::new(stretch) })
    }

    /// Called from within the guest at each epoch.
    pub fn on_epoch(&self) -> wasmtime::Result<UpdateDeadline> {
        let mut stretch = self.stretch.lock();
        if stretch.used + stretch.slice.used() > self.limit {
            bail!("it ran for {} s without yielding", self.limit.as_secs_f64());
        }
        if stretch.slice.began.elapsed() < SLICE / 2 {
            return Ok(UpdateDeadline::Continue(1));
        }
        stretch.preempted = true;
        // Unlike a plain yield, this lets tokio poll its timers and sockets before the guest goes on.
        Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
    }

    /// Drives the future that runs the guest.
    pub async fn measure<T>(&self, ticker: &Ticker, guest: impl Future<Output = T>) -> T {
        let mut guest = pin!(guest);
        poll_fn(|context| {
            self.stretch.lock().slice = Slice::begin();
            let polled = ticker.during(|| guest.as_mut().poll(context));
            let mut stretch = self.stretch.lock();
            let preempted = std::mem::take(&mut stretch.preempted);
            stretch.used = if preempted { stretch.used + stretch.slice.used() } else { Duration::ZERO };
            polled
        })
        .await
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    const LIMIT: Duration = Duration::from_millis(30);

    /// How many slices like this one a guest gets before it is ended, out of ten.
    async fn slices_allowed(slice: impl Fn()) -> usize {
        let meter = CpuMeter::new(LIMIT);
        let guest = async {
            for done in 0..10 {
                slice();
                if meter.on_epoch().is_err() {
                    return done;
                }
                tokio::task::yield_now().await;
            }
            10
        };
        meter.measure(&Ticker::default(), guest).await
    }

    #[tokio::test]
    async fn only_time_on_the_processor_counts_toward_the_limit() {
        let spin = || {
            let slice = Slice::begin();
            while slice.used() < SLICE {}
        };
        assert!((1..=3).contains(&slices_allowed(spin).await));
        assert_eq!(slices_allowed(|| thread::sleep(SLICE)).await, 10);
    }
}
