//! Keeps glibc's allocator from hoarding free memory. Other allocators are left alone.
#![allow(unsafe_code)]

/// Call this before any thread starts. By default there are eight arenas for each core, and as threads come and go,
/// each grows to the largest thing that any of them ever did.
pub fn limit_arenas() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if std::env::var_os("MALLOC_ARENA_MAX").is_none() {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // SAFETY: it only sets a number, under the allocator's lock.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, cores.try_into().unwrap_or(0)) };
    }
}

/// For after work that needed many times what the host needs at rest, as the compiler does. Blocks.
pub fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes the allocator's locks, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}
