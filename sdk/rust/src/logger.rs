//! Sends the lines of the `log` crate to the host.

#[cfg(target_family = "wasm")]
use crate::bindings::host::insula::plugin::log::{Level, write};
#[cfg(not(target_family = "wasm"))]
use crate::testing::imports::log::{Level, write};

struct ToHost;

impl log::Log for ToHost {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        let level = match record.level() {
            log::Level::Error => Level::Error,
            log::Level::Warn => Level::Warn,
            log::Level::Info => Level::Info,
            log::Level::Debug | log::Level::Trace => Level::Debug,
        };
        write(level, &record.args().to_string());
    }

    fn flush(&self) {}
}

/// Leaves out `trace`, with which libraries would use up the mount's allowance of lines.
pub fn install() {
    #[cfg(target_family = "wasm")]
    crate::panics::install();
    if log::set_logger(&ToHost).is_ok() {
        log::set_max_level(log::LevelFilter::Debug);
    }
}
