//! Reads text as people's editors save it, and writes files so that a crash leaves the old or the new.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use insula_core::{Error, Result, limits};
use insula_store::sync_directory;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::defaults::SETTINGS_BYTES;

pub fn explain(path: &Path, why: io::Error) -> Error {
    let message = format!("{}: {why}", path.display());
    if why.kind() == ErrorKind::NotFound { Error::not_found(message) } else { Error::unavailable(message) }
}

/// UTF-8, or what its byte-order mark says, with any line ends.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if is_malformed {
        let (line, encoding) = (line_of(&text, char::REPLACEMENT_CHARACTER), encoding.name());
        return Err(Error::invalid(format!("line {line} is not {encoding} text; save the file as UTF-8")));
    }
    Ok(text)
}

/// No setting or prompt holds one, and they would reach a model unnoticed.
pub fn refuse_zero_bytes(text: &str) -> Result<()> {
    if text.contains('\0') {
        let line = line_of(text, '\0');
        return Err(Error::invalid(format!(
            "line {line} holds a zero byte, which is not text; save the file as UTF-8"
        )));
    }
    Ok(())
}

fn line_of(text: &str, wanted: char) -> usize {
    text.lines().take_while(|line| !line.contains(wanted)).count() + 1
}

/// None if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let length = match fs::metadata(path) {
        Err(why) if why.kind() == ErrorKind::NotFound => return Ok(None),
        facts => facts.map_err(|why| explain(path, why))?.len(),
    };
    limits::fits(&path.display().to_string(), length.try_into().unwrap_or(usize::MAX), SETTINGS_BYTES)?;
    let bytes = fs::read(path).map_err(|why| explain(path, why))?;
    decode(&bytes)
        .and_then(|text| refuse_zero_bytes(&text).map(|()| Some(text)))
        .map_err(|why| why.context(path.display()))
}

/// What a directory holds. One that cannot be read holds nothing.
pub fn inside(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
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
        sync_directory(directory)
    };
    replace().map_err(|why| explain(path, why))
}

/// A rename that outlasts a power cut.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)?;
    [to, from].into_iter().filter_map(Path::parent).try_for_each(sync_directory)
}

/// A removal that outlasts a power cut.
pub fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).and_then(|()| path.parent().map_or(Ok(()), sync_directory)).map_err(|why| explain(path, why))
}

/// With all that it holds. It is no fault if there is none.
pub fn remove_directory(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(why) if why.kind() != ErrorKind::NotFound => Err(explain(path, why)),
        _ => Ok(()),
    }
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
