//! Reads a git repository into Memory's history, as far as it can be read. It changes nothing there.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use gix::ObjectId;
use gix::objs::{FindExt, FindHeader, Kind};
use insula_core::{Clock, Millis, Result, SystemClock};
use insula_store::{MemoryHistory, MemoryLog, NewVersion};

use super::to_git::AUTHOR;
use crate::defaults::MEMORY_FILE_BYTES;

/// Far beyond what Memory allows, and far short of the stack's end.
const DEEPEST: usize = 64;

struct Commit {
    tree: ObjectId,
    parent: Option<ObjectId>,
    is_ours: bool,
    ts: Millis,
    message: String,
}

/// By path, with none for a file that went.
type Changes = BTreeMap<String, Option<ObjectId>>;

/// Its objects are opened by themselves, since git takes a directory with no `HEAD` for no repository.
struct Repository {
    path: PathBuf,
    objects: gix::odb::Handle,
}

fn words(why: impl Display) -> String {
    why.to_string()
}

fn head(path: &Path) -> Result<Option<ObjectId>, String> {
    let repository = gix::ThreadSafeRepository::open_opts(path, gix::open::Options::isolated()).map_err(words)?;
    let repository = repository.to_thread_local();
    let head = repository.head().map_err(words)?;
    Ok(head.id().map(|id| id.detach()))
}

impl Repository {
    fn commit(&self, id: ObjectId) -> Result<Commit, String> {
        let mut buffer = Vec::new();
        let commit = self.objects.find_commit(&id, &mut buffer).map_err(words)?;
        let (committer, parent) = (commit.committer().map_err(words)?, commit.parents().next());
        Ok(Commit {
            tree: commit.tree(),
            parent,
            is_ours: committer.name == AUTHOR,
            ts: committer.seconds().saturating_mul(1000),
            message: commit.message.to_string().trim().into(),
        })
    }

    /// Whether or not anything leads to them.
    fn commits(&self, unread: &mut Vec<String>) -> HashMap<ObjectId, Commit> {
        let mut commits = HashMap::new();
        let all = self.objects.iter().inspect_err(|why| unread.push(format!("its objects cannot be listed: {why}")));
        for id in all.into_iter().flatten() {
            let Ok(id) = id.inspect_err(|why| unread.push(format!("some objects cannot be listed: {why}"))) else {
                continue;
            };
            let read = match self.objects.try_header(&id) {
                Ok(Some(header)) if header.kind == Kind::Commit => self.commit(id),
                Ok(_) => continue,
                Err(why) => Err(words(why)),
            };
            match read {
                Ok(commit) => drop(commits.insert(id, commit)),
                Err(why) => unread.push(format!("the object {id} cannot be read: {why}")),
            }
        }
        commits
    }

    /// Tells apart commits of one second.
    fn written(&self, id: &ObjectId) -> Option<SystemTime> {
        let hex = id.to_string();
        self.path.join("objects").join(hex.get(..2)?).join(hex.get(2..)?).metadata().ok()?.modified().ok()
    }

    /// The commits that are versions, oldest first.
    fn line(&self, commits: &HashMap<ObjectId, Commit>, unread: &mut Vec<String>) -> Vec<ObjectId> {
        let head = head(&self.path).inspect_err(|why| unread.push(format!("its HEAD cannot be read: {why}")));
        let head = head.ok().flatten();
        // A commit and those before it that have no place yet, oldest first.
        let mut placed = HashSet::new();
        let mut with_ancestors = |mut next: Option<ObjectId>| {
            let mut chain = Vec::new();
            while let Some((id, commit)) = next.and_then(|id| commits.get_key_value(&id))
                && placed.insert(*id)
            {
                chain.push(*id);
                next = commit.parent;
            }
            chain.reverse();
            (chain, next)
        };
        let (mut line, lost) = with_ancestors(head);
        let lost = lost.filter(|_| !self.path.join("shallow").exists());
        unread.extend(lost.map(|id| format!("the version {id} is missing")));

        let is_whole = head.is_some() && lost.is_none();
        // While a stale lock held the branch, each change still made a commit, with the branch's last as its parent.
        let is_wanted = |commit: &Commit| !is_whole || (commit.is_ours && commit.parent == head);
        let mut strays: Vec<_> = commits.iter().filter(|(_, commit)| is_wanted(commit)).collect();
        strays.sort_by_cached_key(|(id, commit)| (commit.ts, self.written(id), **id));
        let strays: Vec<ObjectId> = strays.into_iter().flat_map(|(id, _)| with_ancestors(Some(*id)).0).collect();
        if is_whole {
            line.extend(strays);
        } else {
            line = [strays, line].concat();
        }
        if commits.len() > line.len() {
            unread.push(format!("{} commits are not on the line of its HEAD", commits.len() - line.len()));
        }
        line
    }

    /// By name and whether it is a folder. Links and submodules were never part of Memory.
    fn entries(&self, tree: Option<ObjectId>) -> Result<HashMap<(String, bool), ObjectId>, String> {
        let (Some(tree), mut buffer) = (tree, Vec::new()) else { return Ok(HashMap::new()) };
        let entries = self.objects.find_tree(&tree, &mut buffer).map_err(words)?.entries.into_iter();
        let kept = entries.filter(|entry| entry.mode.is_tree() || entry.mode.is_blob());
        Ok(kept.map(|entry| ((entry.filename.to_string(), entry.mode.is_tree()), entry.oid.to_owned())).collect())
    }

    fn compare(&self, [old, new]: [Option<ObjectId>; 2], folder: &str, changes: &mut Changes) -> Result<(), String> {
        if folder.matches('/').count() > DEEPEST {
            return Err(format!("it has folders more than {DEEPEST} levels deep"));
        }
        let (old, new) = (self.entries(old)?, self.entries(new)?);
        for key in new.keys().chain(old.keys().filter(|key| !new.contains_key(*key))) {
            let ((name, is_folder), sides) = (key, [old.get(key).copied(), new.get(key).copied()]);
            if sides[0] == sides[1] {
                continue;
            }
            if *is_folder {
                self.compare(sides, &format!("{folder}{name}/"), changes)?;
            } else {
                changes.insert(format!("{folder}{name}"), sides[1]);
            }
        }
        Ok(())
    }

    fn content(&self, id: ObjectId) -> Result<Vec<u8>, String> {
        if self.objects.try_header(&id).map_err(words)?.is_some_and(|header| header.size > MEMORY_FILE_BYTES as u64) {
            return Err("it is larger than a file in Memory can be".into());
        }
        let mut buffer = Vec::new();
        let bytes = self.objects.find_blob(&id, &mut buffer).map_err(words)?.data.to_vec();
        let hash = gix::objs::compute_hash(id.kind(), Kind::Blob, &bytes).map_err(words)?;
        if hash == id { Ok(bytes) } else { Err("it does not match its hash".into()) }
    }

    fn copy_to(&self, log: &dyn MemoryLog) -> Result<Vec<String>> {
        let mut unread = Vec::new();
        let commits = self.commits(&mut unread);
        let (line, mut last_tree) = (self.line(&commits, &mut unread), None);
        for (id, commit) in line.iter().filter_map(|id| commits.get_key_value(id)) {
            let mut changes = Changes::new();
            if let Err(why) = self.compare([last_tree, Some(commit.tree)], "", &mut changes) {
                unread.push(format!("the version {id} cannot be read: {why}"));
                continue;
            }
            last_tree = Some(commit.tree);
            let version = NewVersion { id: id.to_string(), ts: commit.ts, message: commit.message.clone() };
            if log.has(&version.id)? {
                continue;
            }
            if changes.is_empty() {
                log.add_empty(&version)?;
            }
            let mut files = changes.into_iter().filter_map(|(path, blob)| {
                let content = blob.map(|blob| self.content(blob)).transpose();
                let note = |why: &String| unread.push(format!("{path} of the version {id} cannot be read: {why}"));
                let content = content.inspect_err(note).ok()?;
                Some((path, content))
            });
            log.add(&version, &mut files)?;
        }
        log.mark_adopted(SystemClock.now()).map(|()| unread)
    }
}

/// Versions keep their commits' ids. Returns a line for each thing that could not be read or has no place.
pub async fn read_repository(history: &Arc<dyn MemoryHistory>, path: PathBuf) -> Result<Vec<String>> {
    let read = history.extend(move |log| match gix::odb::at(path.join("objects"), gix::hash::Kind::Sha1) {
        Ok(objects) => Repository { path, objects }.copy_to(log),
        Err(why) => Ok(vec![format!("its objects cannot be read: {why}")]),
    });
    read.await
}
