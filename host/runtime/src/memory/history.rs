//! Memory's history, as a bare git repository that any git tool can read.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use gix::objs::tree::{Entry, EntryKind};
use gix::{ObjectId, Repository};
use insula_core::{Clock, Error, MemoryFile, Millis, Result, SystemClock};
use serde::Serialize;
use utoipa::ToSchema;

use super::directory::{Directory, FILE_BYTES};

/// A file changed this recently could change again without its time changing, so its hash is not remembered.
const TIME_RESOLUTION_MS: Millis = 2000;

#[derive(Serialize, ToSchema)]
pub struct MemoryVersion {
    /// A git commit.
    pub id: String,
    pub ts: Millis,
    pub message: String,
    /// The version before it.
    pub parent: Option<String>,
    /// The first 200.
    pub changes: Vec<MemoryChange>,
}

#[derive(Serialize, ToSchema)]
pub struct MemoryChange {
    pub path: String,
    /// `added`, `changed` or `deleted`.
    pub kind: &'static str,
}

fn changes(old: &Files, new: &Files) -> Vec<MemoryChange> {
    let kept = new.iter().filter(|(path, id)| old.get(*path) != Some(id));
    let kept = kept.map(|(path, _)| (path, if old.contains_key(path) { "changed" } else { "added" }));
    let deleted = old.keys().filter(|path| !new.contains_key(*path)).map(|path| (path, "deleted"));
    kept.chain(deleted).map(|(path, kind)| MemoryChange { path: path.clone(), kind }).collect()
}

type Files = BTreeMap<String, ObjectId>;

pub struct History {
    path: PathBuf,
    hashed: HashMap<String, (MemoryFile, ObjectId)>,
}

fn git(why: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("Memory's history: {why}"))
}

impl History {
    pub fn new(path: PathBuf) -> Self {
        Self { path, hashed: HashMap::new() }
    }

    /// Only a person can put a larger file there.
    pub fn keeps(file: &MemoryFile) -> bool {
        file.size <= FILE_BYTES as u64
    }

    /// Opened for each use, so that an idle bot holds nothing. No git settings of the user's apply.
    fn open(&self) -> Result<Repository> {
        let options = gix::open::Options::isolated();
        let repository = match self.path.exists() {
            true => gix::ThreadSafeRepository::open_opts(&self.path, options).map_err(git),
            false => {
                gix::ThreadSafeRepository::init_opts(&self.path, gix::create::Kind::Bare, Default::default(), options)
                    .map_err(git)
            }
        };
        Ok(repository?.to_thread_local())
    }

    /// Adds a version if the files differ from the last one.
    pub fn record(&mut self, directory: &Directory, message: &str) -> Result<()> {
        let repository = self.open()?;
        let now = SystemClock.now();
        let mut files = Files::new();
        let known = std::mem::take(&mut self.hashed);
        for file in directory.files()?.into_iter().filter(Self::keeps) {
            let id = match known.get(&file.path) {
                Some((same, id)) if *same == file => *id,
                _ => repository.write_blob(directory.read(&file.path)?).map_err(git)?.detach(),
            };
            files.insert(file.path.clone(), id);
            if file.modified < now - TIME_RESOLUTION_MS {
                self.hashed.insert(file.path.clone(), (file, id));
            }
        }
        let tree = write_tree(&repository, files.iter().map(|(path, id)| (path.as_str(), *id)).collect())?;
        let head = head(&repository)?;
        let last = head.map(|head| repository.find_commit(head).map_err(git)?.tree_id().map_err(git)).transpose()?;
        if last.map_or(!files.is_empty(), |last| last != tree) {
            let time = format!("{} +0000", now / 1000);
            let host = gix::actor::SignatureRef { name: "Insula".into(), email: "".into(), time: &time };
            repository.commit_as(host, host, "HEAD", message, tree, head).map_err(git)?;
        }
        Ok(())
    }

    pub fn versions(&self, before: Option<&str>, path: Option<&str>, limit: usize) -> Result<Vec<MemoryVersion>> {
        let repository = self.open()?;
        let parent = |commit: &gix::Commit| commit.parent_ids().next().map(|id| id.detach());
        let mut next = match before {
            Some(version) => parent(&find(&repository, version)?),
            None => head(&repository)?,
        };
        let mut versions = Vec::new();
        while let Some(id) = next.filter(|_| versions.len() < limit) {
            let commit = repository.find_commit(id).map_err(git)?;
            let (ts, message) = (commit.time().map_err(git)?.seconds * 1000, commit.message_raw_sloppy().to_string());
            next = parent(&commit);
            let old = next.map(|old| files_of(&repository, &repository.find_commit(old).map_err(git)?)).transpose()?;
            let mut changes = changes(&old.unwrap_or_default(), &files_of(&repository, &commit)?);
            changes.retain(|change| path.is_none_or(|path| change.path == path));
            changes.truncate(200);
            if !changes.is_empty() {
                let parent = next.map(|id| id.to_string());
                versions.push(MemoryVersion {
                    id: id.to_string(),
                    ts,
                    message: message.trim().into(),
                    parent,
                    changes,
                });
            }
        }
        Ok(versions)
    }

    pub fn files(&self, version: &str) -> Result<Files> {
        let repository = self.open()?;
        files_of(&repository, &find(&repository, version)?)
    }

    pub fn content(&self, id: ObjectId) -> Result<Vec<u8>> {
        Ok(self.open()?.find_blob(id).map_err(git)?.take_data())
    }
}

fn head(repository: &Repository) -> Result<Option<ObjectId>> {
    Ok(repository.head().map_err(git)?.id().map(|id| id.detach()))
}

/// By its id, or the start of it.
fn find<'r>(repository: &'r Repository, version: &str) -> Result<gix::Commit<'r>> {
    let unknown = || Error::not_found(format!("Memory has no version {version:?}; `insula memory history` lists them"));
    let prefix = gix::hash::Prefix::from_hex(version).map_err(|_| unknown())?;
    let id = repository.objects.lookup_prefix(prefix, None).map_err(git)?.and_then(Result::ok).ok_or_else(unknown)?;
    repository.find_commit(id).map_err(|_| unknown())
}

fn write_tree(repository: &Repository, files: Vec<(&str, ObjectId)>) -> Result<ObjectId> {
    let mut entries = Vec::new();
    let mut directories: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for (path, oid) in files {
        match path.split_once('/') {
            Some((directory, rest)) => directories.entry(directory).or_default().push((rest, oid)),
            None => entries.push(Entry { mode: EntryKind::Blob.into(), filename: path.into(), oid }),
        }
    }
    for (name, files) in directories {
        entries.push(Entry {
            mode: EntryKind::Tree.into(),
            filename: name.into(),
            oid: write_tree(repository, files)?,
        });
    }
    entries.sort();
    Ok(repository.write_object(gix::objs::Tree { entries }).map_err(git)?.detach())
}

fn files_of(repository: &Repository, commit: &gix::Commit) -> Result<Files> {
    let mut files = Files::new();
    let mut trees = vec![(String::new(), commit.tree_id().map_err(git)?.detach())];
    while let Some((prefix, id)) = trees.pop() {
        for entry in repository.find_tree(id).map_err(git)?.decode().map_err(git)?.entries {
            let path = format!("{prefix}{}", entry.filename);
            match entry.mode.is_tree() {
                true => trees.push((path + "/", entry.oid.into())),
                false => drop(files.insert(path, entry.oid.into())),
            }
        }
    }
    Ok(files)
}
