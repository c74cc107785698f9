//! The log's files. Each is named after the id of its first line, so a reader knows which ones it can skip.
//!
//! A line that cannot be written is dropped: the log must never stop a bot, and standard error has it too.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use chrono::Utc;
use insula_store::sync_directory;

use super::erasing::Mentions;
use super::line::{LogLine, LogQuery};
use crate::settings::LogSettings;

/// Small enough to be read whole for each query.
const FILE_BYTES: u64 = 512 << 10;
/// A file while it is written anew. It has one name, so that what a kill leaves of it is found.
const DRAFT: &str = "erasing.tmp";
const DAY: Duration = Duration::from_secs(24 * 3600);

/// Oldest first, each with its first id.
pub(super) fn list(directory: &Path) -> Vec<(u64, PathBuf)> {
    let numbered = |path: PathBuf| {
        let id = path.file_name()?.to_str()?.strip_prefix("insula-")?.strip_suffix(".jsonl")?.parse().ok()?;
        Some((id, path))
    };
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.filter_map(|entry| numbered(entry.path())).collect();
    files.sort();
    files
}

pub(super) fn lines(path: &Path) -> Vec<LogLine> {
    let bytes = fs::read(path).unwrap_or_default();
    bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

pub(super) fn read(directory: &Path, query: &LogQuery, limit: usize) -> Vec<LogLine> {
    let mut files = list(directory);
    files.retain(|(first, _)| query.before.is_none_or(|before| *first < before));
    let matching = |(_, path): &(u64, PathBuf)| lines(path).into_iter().filter(|line| query.matches(line));
    if let Some(after) = query.after {
        let older = files.partition_point(|(first, _)| *first <= after).saturating_sub(1);
        return files[older..].iter().flat_map(matching).filter(|line| line.id > after).take(limit).collect();
    }
    let mut newest: Vec<_> = files.iter().rev().flat_map(|file| matching(file).rev()).take(limit).collect();
    newest.reverse();
    newest
}

/// None if the file has no such line, or has gone.
pub(super) fn without(path: &Path, mentions: &Mentions) -> io::Result<Option<Vec<u8>>> {
    let bytes = match fs::read(path) {
        Err(why) if why.kind() == io::ErrorKind::NotFound => return Ok(None),
        bytes => bytes?,
    };
    let goes = |line: &[u8]| match serde_json::from_slice::<LogLine>(line) {
        Ok(line) => mentions.include(&line),
        // A kill or a full disk has cut it short.
        Err(_) => mentions.has_id_in(&String::from_utf8_lossy(line)),
    };
    let kept = bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| !goes(line)).collect::<Vec<_>>().concat();
    Ok((kept.len() < bytes.len()).then_some(kept))
}

pub(super) struct Writer {
    directory: PathBuf,
    last_id: u64,
    /// With its first id and its length.
    file: Option<(File, u64, u64)>,
}

impl Writer {
    pub fn new(directory: &Path) -> Self {
        let last_id = list(directory).pop().map_or(0, |(first, path)| lines(&path).pop().map_or(first, |line| line.id));
        let _left_by_a_kill = fs::remove_file(directory.join(DRAFT));
        Self { directory: directory.into(), last_id, file: None }
    }

    pub fn close(&mut self) {
        self.file = None;
    }

    pub fn write(&mut self, line: LogLine, settings: &LogSettings) {
        let now = Utc::now();
        let id = now.timestamp_micros().unsigned_abs().max(self.last_id + 1);
        self.last_id = id;
        let is_done = |(_, first, length): &mut (File, u64, u64)| {
            *length >= FILE_BYTES || Duration::from_micros(id - *first) >= DAY
        };
        if self.file.take_if(is_done).is_some() {
            self.prune(settings);
        }
        if self.file.is_none() {
            let path = self.directory.join(format!("insula-{id}.jsonl"));
            self.file =
                fs::create_dir_all(&self.directory).and_then(|()| File::create(path)).ok().map(|file| (file, id, 0));
        }
        let mut text = serde_json::to_vec(&LogLine { id, ts: now.timestamp_millis(), ..line }).unwrap_or_default();
        text.push(b'\n');
        if let Some((file, _, length)) = &mut self.file
            && file.write_all(&text).is_ok()
        {
            *length += text.len() as u64;
        }
    }

    /// The file keeps its time, by which it is pruned.
    pub fn erase(&mut self, first: u64, path: &Path, mentions: &Mentions) -> io::Result<()> {
        let Some(kept) = without(path, mentions)? else { return Ok(()) };
        self.file.take_if(|(_, open, _)| *open == first);
        let (draft, modified) = (self.directory.join(DRAFT), path.metadata()?.modified()?);
        let replace = || {
            let mut file = File::create(&draft)?;
            file.write_all(&kept)?;
            file.set_modified(modified)?;
            file.sync_all()?;
            fs::rename(&draft, path)
        };
        replace().inspect_err(|_| drop(fs::remove_file(&draft)))?;
        sync_directory(&self.directory)
    }

    pub fn prune(&mut self, settings: &LogSettings) {
        let mut room = (u64::from(settings.max_mib.get()) << 20).saturating_sub(FILE_BYTES);
        let open = self.file.as_ref().map(|(_, first, _)| *first);
        for (_, path) in list(&self.directory).into_iter().rev().filter(|(first, _)| Some(*first) != open) {
            let Ok(facts) = path.metadata() else { continue };
            let age = facts.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
            if facts.len() > room || settings.keep_days.is_some_and(|days| age > DAY * days.get().into()) {
                let _tried_again_later = fs::remove_file(path);
            }
            room = room.saturating_sub(facts.len());
        }
    }
}
