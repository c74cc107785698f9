//! Changes Memory's files and keeps the history in step with them, at a cost that does not grow with their number.
//!
//! The files are the truth. Whatever differs from the history, through a person's edit or a kill, becomes a version
//! before it is overwritten.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use bytes::Bytes;
use insula_core::{Clock, Error, ErrorKind, MemoryFile, Millis, Result, SystemClock, limits};
use insula_store::{MemoryHistory, NewVersion};

use super::directory::{Directory, Room, Root, in_directory, tidy_path};
use crate::files;
use crate::random::random_hex;

const BY_HAND: &str = "Keep changes made outside the bot";
/// Up to this many files are all looked at before each change. Of more, only those that it touches are.
const FEW_FILES: usize = 200;
/// More than this at once is spread over several versions.
const VERSION_BYTES: usize = 16 << 20;
/// A file changed this recently could change again without its time changing.
const TIME_RESOLUTION_MS: Millis = 2000;

pub enum Change {
    /// With no bytes, a deletion. With a revision, only if the file is still at that.
    Put {
        path: String,
        bytes: Option<Bytes>,
        revision: Option<String>,
    },
    Move {
        path: String,
        to: String,
    },
}

/// A path, with the size and time that it was listed with if those can be relied on.
pub struct Suspect(String, Option<Stamp>);
type Stamp = (u64, Millis);

/// Counted now and then, and kept up through the changes between.
#[derive(Clone, Copy)]
struct Totals {
    files: usize,
    bytes: usize,
}

impl Totals {
    fn of(files: &[MemoryFile]) -> Self {
        Self { files: files.len(), bytes: files.iter().map(|file| file.size as usize).sum() }
    }

    /// Takes a file's size before and after, with none for no file.
    fn after(self, old: Option<usize>, new: Option<usize>) -> Self {
        Self {
            files: self.files.saturating_sub(old.iter().count()) + new.iter().count(),
            bytes: self.bytes.saturating_sub(old.unwrap_or(0)) + new.unwrap_or(0),
        }
    }

    fn check(self, room: Room) -> Result<Self> {
        limits::at_most("files in Memory", self.files, room.files)?;
        limits::fits("Memory as a whole", self.bytes, room.bytes).map(|()| self)
    }
}

/// None for what has no place in the history: no file, a link, or a larger one, which only a person can put there.
fn content(directory: &Directory, path: &str) -> Result<Option<Vec<u8>>> {
    match tidy_path(path).and_then(|_| directory.read(path)) {
        Err(why) if why.kind == ErrorKind::Unavailable => Err(why),
        read => Ok(read.ok()),
    }
}

fn unstamped(paths: &[String]) -> Vec<Suspect> {
    paths.iter().rev().map(|path| Suspect(path.clone(), None)).collect()
}

pub struct Recorder {
    root: Root,
    history: Arc<dyn MemoryHistory>,
    /// The files of the newest version, each with the stamp at which it is known to be as recorded.
    recorded: HashMap<String, Option<Stamp>>,
    is_loaded: bool,
    totals: Option<Totals>,
    /// Its conversation has been forgotten.
    is_closed: bool,
}

impl Recorder {
    pub fn new(root: Root, history: Arc<dyn MemoryHistory>) -> Self {
        Self { root, history, recorded: HashMap::new(), is_loaded: false, totals: None, is_closed: false }
    }

    pub fn close(&mut self) {
        self.is_closed = true;
    }

    pub fn refuse_closed(&self) -> Result<()> {
        if self.is_closed { Err(Error::not_found("this conversation has been forgotten")) } else { Ok(()) }
    }

    /// Those that a kill left half written.
    pub async fn remove_drafts(&mut self) -> Result<()> {
        in_directory(self.root.clone(), |directory| {
            directory.remove_drafts();
            Ok(())
        })
        .await
    }

    /// Of all the files, those that may differ from the newest version, with the first to record at the end.
    pub async fn unrecorded(&mut self, files: &[MemoryFile]) -> Result<Vec<Suspect>> {
        if !self.is_loaded {
            self.remove_drafts().await?;
            self.recorded = self.history.paths().await?.into_iter().map(|path| (path, None)).collect();
            self.is_loaded = true;
        }
        self.totals = Some(Totals::of(files));
        let settled = SystemClock.now() - TIME_RESOLUTION_MS;
        let (mut suspects, mut present) = (Vec::new(), HashSet::new());
        for file in files.iter().rev().filter(|file| file.size <= self.root.room.file_bytes as u64) {
            let stamp = Some((file.size, file.modified));
            if self.recorded.get(&file.path) != Some(&stamp) {
                suspects.push(Suspect(file.path.clone(), stamp.filter(|_| file.modified < settled)));
            }
            present.insert(&file.path);
        }
        let gone = self.recorded.keys().filter(|path| !present.contains(path));
        suspects.extend(gone.map(|path| Suspect(path.clone(), None)));
        Ok(suspects)
    }

    /// Returns those that are left for another version.
    pub async fn record_some_edits(&mut self, suspects: Vec<Suspect>) -> Result<Vec<Suspect>> {
        self.record_some(suspects, BY_HAND, false).await
    }

    /// A file that cannot be read is passed over, unless all must be recorded.
    async fn record_some(&mut self, mut suspects: Vec<Suspect>, message: &str, must: bool) -> Result<Vec<Suspect>> {
        let read = in_directory(self.root.clone(), move |directory| {
            let (mut files, mut stamps, mut bytes) = (Vec::new(), Vec::new(), 0);
            while bytes < VERSION_BYTES
                && let Some(Suspect(path, stamp)) = suspects.pop()
            {
                let content = match content(directory, &path) {
                    Err(_) if !must => continue,
                    content => content?,
                };
                bytes += content.as_ref().map_or(0, Vec::len);
                stamps.push((path.clone(), content.is_some().then_some(stamp)));
                files.push((path, content));
            }
            Ok((files, stamps, suspects))
        });
        let (files, stamps, left) = read.await?;
        let version = NewVersion { id: random_hex::<20>()?, ts: SystemClock.now(), message: message.into() };
        self.history.extend(move |log| log.add(&version, &mut files.into_iter())).await?;
        for (path, stamp) in stamps {
            match stamp {
                Some(stamp) => self.recorded.insert(path, stamp),
                None => self.recorded.remove(&path),
            };
        }
        Ok(left)
    }

    async fn record(&mut self, mut suspects: Vec<Suspect>, message: &str, must: bool) -> Result<()> {
        while !suspects.is_empty() {
            suspects = self.record_some(suspects, message, must).await?;
        }
        Ok(())
    }

    async fn record_before_changing(&mut self, paths: &[String]) -> Result<()> {
        let were_many = self.totals.is_some_and(|totals| totals.files > FEW_FILES);
        if !were_many {
            match in_directory(self.root.clone(), |directory| directory.files_if_at_most(FEW_FILES)).await? {
                Some(files) => {
                    let edited = self.unrecorded(&files).await?;
                    let _those_that_matter_are_tried_again = self.record(edited, BY_HAND, false).await;
                }
                None => self.totals = None,
            }
        }
        let kept = self.record(unstamped(paths), BY_HAND, true).await;
        kept.map_err(|why| why.context("nothing was changed, since what is there could not be kept in the history"))
    }

    /// The change itself stands, and is found later like an edit by hand.
    async fn record_after_changing(&mut self, paths: &[String], message: &str) {
        let kept = self.record(unstamped(paths), message, true).await;
        kept.unwrap_or_else(|why| tracing::warn!("a change to Memory has no version yet: {why}"));
    }

    async fn put(&mut self, path: String, bytes: Option<Bytes>, revision: Option<String>) -> Result<()> {
        let (totals, room) = (self.totals, self.root.room);
        let put = in_directory(self.root.clone(), move |directory| {
            if revision.is_some() {
                files::refuse_stale(&path, directory.read(&path).ok().as_deref(), revision.as_deref())?;
            }
            let old = directory.size(&path).ok().map(|size| size as usize);
            let Some(bytes) = bytes else {
                return directory.delete(&path).map(|()| totals.map(|totals| totals.after(old, None)));
            };
            let grown = |totals: Totals| totals.after(old, Some(bytes.len())).check(room);
            // A person may have made room since they were counted.
            let totals = match totals.map(grown) {
                Some(Ok(totals)) => totals,
                _ => grown(Totals::of(&directory.files()?))?,
            };
            directory.write(&path, &bytes).map(|()| Some(totals))
        });
        self.totals = put.await?;
        Ok(())
    }

    pub async fn change(&mut self, change: Change, message: &str) -> Result<()> {
        let paths = match &change {
            Change::Put { path, .. } => vec![path.clone()],
            Change::Move { path, to } => vec![path.clone(), to.clone()],
        };
        self.record_before_changing(&paths).await?;
        match change {
            Change::Put { path, bytes, revision } => self.put(path, bytes, revision).await?,
            Change::Move { path, to } => {
                in_directory(self.root.clone(), move |directory| directory.rename(&path, &to)).await?
            }
        }
        self.record_after_changing(&paths, message).await;
        Ok(())
    }

    pub async fn restore(&mut self, version: String, message: &str) -> Result<()> {
        let mut changed = self.history.changed_since(version.clone()).await?;
        // A history that came from git can hold files such as `.gitignore`.
        changed.retain(|(path, _)| tidy_path(path).is_ok_and(|tidy| tidy == *path));
        // Deletions first, since a file may have to give way to a folder of its name.
        changed.sort_by_key(|(_, was_there)| *was_there);
        let paths: Vec<String> = changed.iter().map(|(path, _)| path.clone()).collect();
        self.record_before_changing(&paths).await?;
        let restored = self.bring_back(version, changed).await;
        self.record_after_changing(&paths, message).await;
        restored
    }

    async fn bring_back(&mut self, version: String, changed: Vec<(String, bool)>) -> Result<()> {
        for (path, was_there) in changed {
            let mut bytes = None;
            if was_there {
                bytes = Some(Bytes::from(self.history.content(version.clone(), path.clone()).await?));
            }
            match self.put(path, bytes, None).await {
                Err(why) if why.kind == ErrorKind::NotFound && !was_there => {}
                put => put?,
            }
        }
        Ok(())
    }

    /// The history first: if the file went first, a kill could leave what looks like an ordinary deletion.
    pub async fn forget(&mut self, path: String) -> Result<u64> {
        let versions = self.history.forget(path.clone()).await;
        self.recorded.remove(&path);
        let versions = versions?;
        match self.put(path.clone(), None, None).await {
            // A folder may have taken its name since.
            Err(why) if versions > 0 && [ErrorKind::NotFound, ErrorKind::Invalid].contains(&why.kind) => Ok(versions),
            Err(why) if why.kind == ErrorKind::NotFound => {
                Err(Error::not_found(format!("there is no file {path} in Memory or its history")))
            }
            deleted => deleted.map(|()| versions),
        }
    }
}
