//! Keeps a program from filling a disk, on which every bot may depend.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::census::Family;

/// Or a tenth of a small disk.
const RESERVE_BYTES: u64 = 512 << 20;
/// Where a disk is in its reserve already, a program may still take this part of one, so that it can tidy up.
const LEEWAY: u64 = 16;

pub struct Disks {
    /// Each place that it can write, with the least that must stay free there.
    floors: Vec<(PathBuf, u64)>,
    /// The program's, at the last look that found a disk low.
    pulse: Mutex<Option<Vec<(u32, u64)>>>,
}

/// Bytes that are free, and in all.
fn space(path: &Path) -> Option<(u64, u64)> {
    let disk = rustix::fs::statvfs(path).ok()?;
    Some((disk.f_bavail.saturating_mul(disk.f_frsize), disk.f_blocks.saturating_mul(disk.f_frsize)))
}

impl Disks {
    pub fn under(writable: &[PathBuf]) -> Self {
        let floor = |path: &PathBuf| {
            let (free, size) = space(path)?;
            let reserve = RESERVE_BYTES.min(size / 10);
            Some((path.clone(), reserve.min(free.saturating_sub(reserve / LEEWAY))))
        };
        Self { floors: writable.iter().filter_map(floor).collect(), pulse: Mutex::default() }
    }

    /// A program that sleeps is not the cause.
    pub fn check(&self, family: &Family) -> Result<(), String> {
        let is_low = |(path, floor): &&(PathBuf, u64)| space(path).is_some_and(|(free, _)| free < *floor);
        let mut earlier = self.pulse.lock();
        let Some((path, floor)) = self.floors.iter().find(is_low) else {
            *earlier = None;
            return Ok(());
        };
        match family.pulse() {
            Some(now) if *earlier.get_or_insert_with(|| now.clone()) == now => Ok(()),
            _ => Err(format!("less than {} MiB were left on the disk of {}", floor.div_ceil(1 << 20), path.display())),
        }
    }
}
