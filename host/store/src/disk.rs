//! Making files outlast a power cut.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

/// Makes the names in it outlast a power cut, wherever a directory can be opened and synced.
pub fn sync_directory(directory: &Path) -> io::Result<()> {
    let directory = if directory.as_os_str().is_empty() { Path::new(".") } else { directory };
    let cannot = [ErrorKind::PermissionDenied, ErrorKind::InvalidInput, ErrorKind::Unsupported];
    let synced = fs::File::open(directory).and_then(|directory| directory.sync_all());
    synced.or_else(|why| if cannot.contains(&why.kind()) { Ok(()) } else { Err(why) })
}

pub fn put_in_place(draft: &Path, path: &Path) -> io::Result<()> {
    fs::File::open(draft)?.sync_all()?;
    fs::rename(draft, path)?;
    path.parent().map_or(Ok(()), sync_directory)
}
