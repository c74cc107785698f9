//! How many files the process may have open, and how many it has.

#[cfg(unix)]
pub(super) fn limit() -> u64 {
    rustix::process::getrlimit(rustix::process::Resource::Nofile).current.unwrap_or(u64::MAX)
}

#[cfg(not(unix))]
pub(super) fn limit() -> u64 {
    u64::MAX
}

/// Linux tells this from version 6.2 on, without their being listed.
pub(super) fn taken() -> Option<u64> {
    Some(std::fs::metadata("/proc/self/fd").ok()?.len()).filter(|taken| *taken > 0)
}
