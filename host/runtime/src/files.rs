//! Reads text as people's editors save it, and writes files so that a crash leaves the old or the new.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use insula_core::{Error, Result, limits};
use serde::Serialize;
use sha2::{Digest, Sha256};

const SETTINGS_BYTES: usize = 4 << 20;

pub fn explain(path: &Path, why: io::Error) -> Error {
    let message = format!("{}: {why}", path.display());
    if why.kind() == ErrorKind::NotFound { Error::not_found(message) } else { Error::unavailable(message) }
}

/// UTF-8 or UTF-16, with or without a byte-order mark, and with any line ends.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = bytes.as_chunks();
        let text =
            String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>()).ok().filter(|_| odd.is_empty());
        text.ok_or_else(|| Error::invalid("it is not valid UTF-16 text"))
    };
    let text = match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        [1..0x80, 0, 1..0x80, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0, 1..0x80, 0, 1..0x80, ..] => utf16(bytes, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes.to_vec()).map_err(|why| {
            let line = bytes.iter().take(why.utf8_error().valid_up_to()).filter(|byte| **byte == b'\n').count() + 1;
            Error::invalid(format!("line {line} is not UTF-8 text; save the file as UTF-8"))
        })?,
    };
    Ok(text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// None if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let length = match fs::metadata(path) {
        Err(why) if why.kind() == ErrorKind::NotFound => return Ok(None),
        facts => facts.map_err(|why| explain(path, why))?.len(),
    };
    limits::fits(&path.display().to_string(), length.try_into().unwrap_or(usize::MAX), SETTINGS_BYTES)?;
    let bytes = fs::read(path).map_err(|why| explain(path, why))?;
    decode(&bytes).map(Some).map_err(|why| why.context(path.display()))
}

/// Only the owner can read the result. A link is followed, so that settings kept elsewhere stay linked.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let replace = || {
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        let directory = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(directory)?;
        let mut file = tempfile::NamedTempFile::new_in(directory)?;
        file.write_all(content.as_ref())?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        // Not every system can sync a directory.
        let _best_effort = fs::File::open(directory).and_then(|directory| directory.sync_all());
        Ok(())
    };
    replace().map_err(|why| explain(path, why))
}

pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|why| Error::failed(why.to_string()))?
}

/// Names some content, so that a save can tell whether it has changed since it was read.
pub fn revision(content: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(content)[..16])
}

/// The order of keys does not count, since a file keeps its own.
pub fn revision_of(settings: &impl Serialize) -> String {
    let mut settings = serde_json::to_value(settings).unwrap_or_default();
    settings.sort_all_objects();
    revision(settings.to_string())
}

/// `none` stands for nothing being there.
pub fn refuse_stale(what: &str, now: Option<&[u8]>, expected: Option<&str>) -> Result<()> {
    expected.map_or(Ok(()), |_| refuse_other_revision(what, &now.map_or("none".into(), revision), expected))
}

pub fn refuse_other_revision(what: &str, now: &str, expected: Option<&str>) -> Result<()> {
    match expected {
        Some(expected) if now != expected => Err(Error::conflict(format!(
            "{what} has changed since you read it, so nothing was saved; read it again and redo your change"
        ))),
        _ => Ok(()),
    }
}
