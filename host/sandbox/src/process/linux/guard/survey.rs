//! Finds the files in a folder that git, editors and shells run without being told to.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use cap_std::fs::Dir;

use super::git::{self, Meaning};
use super::seen::{Content, Seen};

/// The extension of what was set aside.
pub const ASIDE: &str = "unapproved";
/// In any directory: a name, and what is guarded within it. With nothing listed, all of it is.
#[rustfmt::skip]
const GUARDED: &[(&str, &[&str])] = &[
    (".husky", &[]), (".githooks", &[]), (".pre-commit-config.yaml", &[]), ("lefthook.yml", &[]), (".lefthook.yml", &[]),
    ("lefthook-local.yml", &[]), (".hg", &["hgrc"]), (".envrc", &[]),
    (".vscode", &["tasks.json", "settings.json", "launch.json", "mcp.json"]), (".zed", &["settings.json", "tasks.json"]),
    (".devcontainer", &["devcontainer.json"]), (".exrc", &[]), (".nvim.lua", &[]), (".dir-locals.el", &[]),
    (".mcp.json", &[]), (".claude", &["settings.json", "settings.local.json", "hooks"]),
    (".cursor", &["mcp.json", "hooks.json"]), (".gemini", &["settings.json"]), (".codex", &["config.toml"]),
    (".profile", &[]), (".bashrc", &[]), (".bash_profile", &[]), (".bash_login", &[]), (".zshrc", &[]), (".zprofile", &[]),
    (".zshenv", &[]), (".gitconfig", &[]), (".ssh", &["config", "rc", "authorized_keys"]),
    (".config", &["git/config", "fish/config.fish", "fish/conf.d", "autostart", "systemd"]),
];
const OF_GIT: [&str; 5] = [".git", "HEAD", "objects", "refs", "commondir"];
/// Packages come with their authors' editor settings, which nobody opens.
const PACKAGES: [&str; 2] = ["node_modules", "site-packages"];
/// A directory's time of change is coarse, so a listing this soon after one could miss the next.
const SETTLING: Duration = Duration::from_secs(2);
const COPIES_BYTES: usize = 64 << 20;
const LONGEST_PATH: usize = 2048;
const SETTINGS_KEPT: usize = 4096;

#[derive(Default)]
struct Listing {
    /// None if it has to be listed again anyway.
    stamp: Option<(u64, i64, i64)>,
    directories: Vec<OsString>,
    names: Vec<&'static str>,
}

/// Spares a survey the directories and settings that have not changed.
#[derive(Default)]
pub struct Index {
    listings: HashMap<PathBuf, Listing>,
    settings: HashMap<Vec<u8>, Option<Vec<(String, String)>>>,
}

pub struct Survey<'a> {
    folder: &'a Dir,
    root: &'a Path,
    index: &'a mut Index,
    waiting: Vec<PathBuf>,
    repositories: HashSet<PathBuf>,
    room: usize,
    pub found: BTreeMap<PathBuf, Seen>,
}

/// Where a path that a file names leads.
enum Place {
    Inside(PathBuf),
    /// As far as it exists, it stays inside.
    Missing(PathBuf),
    Outside,
}

fn names() -> impl Iterator<Item = &'static str> {
    GUARDED.iter().map(|(name, _)| *name).chain(OF_GIT)
}

fn list(directory: &Path, earlier: Option<Listing>) -> Listing {
    let Ok(facts) = fs::symlink_metadata(directory) else { return Listing::default() };
    let stamp = Some((facts.ino(), facts.ctime(), facts.ctime_nsec()));
    if let Some(earlier) = earlier.filter(|earlier| earlier.stamp == stamp) {
        return earlier;
    }
    let settled = SystemTime::UNIX_EPOCH + Duration::from_secs(facts.ctime().unsigned_abs()) + SETTLING;
    let mut listing = Listing { stamp: stamp.filter(|_| settled < SystemTime::now()), ..Listing::default() };
    let Ok(entries) = fs::read_dir(directory) else {
        // What cannot be listed may still be entered.
        listing.names = names().filter(|name| directory.join(name).symlink_metadata().is_ok()).collect();
        return listing;
    };
    for entry in entries.flatten() {
        let name = entry.file_name();
        listing.names.extend(names().find(|known| name.eq_ignore_ascii_case(known)));
        listing.directories.extend(entry.file_type().is_ok_and(|kind| kind.is_dir()).then_some(name));
    }
    listing
}

impl<'a> Survey<'a> {
    pub fn new(folder: &'a Dir, root: &'a Path, index: &'a mut Index) -> Self {
        Self {
            folder,
            root,
            index,
            waiting: Vec::new(),
            repositories: HashSet::new(),
            room: COPIES_BYTES,
            found: BTreeMap::new(),
        }
    }

    pub fn walk(&mut self) {
        let mut earlier = std::mem::take(&mut self.index.listings);
        self.waiting.push(PathBuf::new());
        while let Some(directory) = self.waiting.pop() {
            if self.index.listings.contains_key(&directory) {
                continue;
            }
            let listing = list(&self.root.join(&directory), earlier.remove(&directory));
            self.waiting.extend(listing.directories.iter().map(|name| directory.join(name)));
            let has = |name: &str| listing.names.contains(&name);
            // The one that a `commondir` names needs no HEAD of its own.
            if (has("HEAD") && has("commondir")) || (has("objects") && (has("HEAD") || has("refs"))) {
                self.note_repository(&directory);
            }
            if has(".git") {
                self.note_git_entry(&directory);
            }
            let is_packaged = || directory.iter().any(|part| PACKAGES.iter().any(|name| part == *name));
            if !listing.names.is_empty() && !is_packaged() {
                GUARDED
                    .iter()
                    .filter(|(name, _)| has(name))
                    .for_each(|(name, parts)| self.note_parts(&directory.join(name), parts));
            }
            self.index.listings.insert(directory, listing);
        }
    }

    fn place(&self, base: &Path, named: &Path) -> Place {
        let path = if named.is_absolute() {
            named.strip_prefix(self.root).ok().map(PathBuf::from)
        } else {
            Some(base.join(named))
        };
        // Git expands these two.
        let Some(path) = path.filter(|_| !named.to_string_lossy().starts_with(['~', '%'])) else {
            return Place::Outside;
        };
        match self.folder.canonicalize(Path::new(".").join(&path)) {
            Ok(real) if real == Path::new(".") => Place::Inside(PathBuf::new()),
            Ok(real) if real.as_os_str().len() < LONGEST_PATH => Place::Inside(real),
            Err(why) if why.kind() == io::ErrorKind::NotFound => match (path.parent(), path.file_name()) {
                (Some(above), Some(name)) => match self.place(above, Path::new("")) {
                    Place::Inside(above) | Place::Missing(above) => Place::Missing(above.join(name)),
                    Place::Outside => Place::Outside,
                },
                _ => Place::Missing(path),
            },
            _ => Place::Outside,
        }
    }

    /// The whole folder is never one, or no file in it could be changed.
    fn reference(&self, base: &Path, named: &Path) -> Option<PathBuf> {
        match self.place(base, named) {
            Place::Inside(path) | Place::Missing(path) => Some(path).filter(|path| !path.as_os_str().is_empty()),
            Place::Outside => None,
        }
    }

    fn note_parts(&mut self, path: &Path, parts: &[&str]) {
        if parts.is_empty() {
            return self.note(path);
        }
        parts.iter().for_each(|part| self.note_with_its_way(&path.join(part)));
    }

    /// A link on the way stands for all that lies behind it.
    pub fn note_with_its_way(&mut self, path: &Path) {
        let is_link = |step: &&Path| self.folder.symlink_metadata(step).is_ok_and(|facts| facts.is_symlink());
        let link = path.ancestors().filter(is_link).last();
        self.note(link.unwrap_or(path));
    }

    /// A file, a link, or all that a directory holds.
    fn note(&mut self, path: &Path) {
        let mut waiting = vec![path.to_path_buf()];
        while let Some(path) = waiting.pop() {
            let Ok(facts) = self.folder.symlink_metadata(&path) else { continue };
            if self.found.contains_key(&path) {
                continue;
            }
            let is_open = facts.is_dir() && path.as_os_str().len() < LONGEST_PATH;
            if let Some(entries) = is_open.then(|| self.folder.read_dir(&path).ok()).flatten() {
                let is_inert = |path: &PathBuf| path.extension().is_some_and(|end| end == "sample" || end == ASIDE);
                waiting.extend(entries.flatten().map(|entry| path.join(entry.file_name())).filter(|it| !is_inert(it)));
                continue;
            }
            let content =
                if self.room > 0 { Content::read(self.folder, &path, &facts) } else { Content::unread(&facts) };
            self.room = self.room.saturating_sub(content.bytes().map_or(0, <[u8]>::len));
            let target = if let Content::Link(target) = &content { Some(Path::new(target)) } else { None };
            let references = Vec::from_iter(target.and_then(|target| self.reference(path.parent()?, target)));
            self.found.insert(path, Seen { content, risks: None, references });
        }
    }

    /// The bytes of a plain file, which is noted.
    fn note_file(&mut self, path: &Path) -> Option<Vec<u8>> {
        self.note_with_its_way(path);
        self.found.get(path)?.content.bytes().map(Vec::from)
    }

    fn judge(&mut self, path: &Path, risks: BTreeSet<String>, references: Vec<PathBuf>) {
        if let Some(seen) = self.found.get_mut(path) {
            (seen.risks, seen.references) = (Some(risks), references);
        }
    }

    fn note_git_entry(&mut self, directory: &Path) {
        let path = directory.join(".git");
        if self.folder.symlink_metadata(&path).is_ok_and(|facts| facts.is_dir()) {
            self.waiting.push(path.clone());
            self.note_repository(&path);
        } else {
            self.note_pointer(directory, &path, "gitdir: ");
        }
    }

    /// A file that names another repository is harmless while that one is guarded too.
    fn note_pointer(&mut self, directory: &Path, path: &Path, start: &str) {
        let Some(text) = self.note_file(path).and_then(|bytes| String::from_utf8(bytes).ok()) else { return };
        let named = text.strip_prefix(start).unwrap_or(&text).trim_end_matches(['\r', '\n']);
        let mut risks = BTreeSet::new();
        match self.place(directory, Path::new(named)) {
            Place::Inside(repository) => self.waiting.push(repository),
            Place::Missing(_) => {}
            Place::Outside => risks.extend([text.clone()]),
        }
        self.judge(path, risks, Vec::new());
    }

    fn note_repository(&mut self, repository: &Path) {
        if !self.repositories.insert(repository.into()) {
            return;
        }
        self.note(&repository.join("hooks"));
        self.note_pointer(repository, &repository.join("commondir"), "");
        for name in ["config", "config.worktree"] {
            self.note_settings(repository, &repository.join(name));
        }
        // A rebase that was left halfway goes on with these steps.
        let steps = repository.join("rebase-merge/git-rebase-todo");
        if let Some(bytes) = self.note_file(&steps) {
            let runs = |line: &&str| matches!(line.split_whitespace().next(), Some("exec" | "x"));
            self.judge(
                &steps,
                String::from_utf8_lossy(&bytes).lines().filter(runs).map(String::from).collect(),
                Vec::new(),
            );
        }
    }

    fn note_settings(&mut self, repository: &Path, path: &Path) {
        let Some(bytes) = self.note_file(path) else { return };
        if self.index.settings.len() > SETTINGS_KEPT {
            self.index.settings.clear();
        }
        let Some(settings) = self.index.settings.entry(bytes).or_insert_with_key(|bytes| git::settings(bytes)).clone()
        else {
            return;
        };
        let work_tree = match settings.iter().rfind(|(key, _)| key == "core.worktree") {
            Some((_, named)) => repository.join(named),
            None if repository.ends_with(".git") => repository.parent().map(PathBuf::from).unwrap_or_default(),
            None => repository.into(),
        };
        let (mut risks, mut references) = (BTreeSet::new(), Vec::new());
        for (key, value) in settings {
            let (meaning, named) = (git::meaning(&key, &value), Path::new(&value));
            let stays_inside = |base: &Path| !matches!(self.place(base, named), Place::Outside);
            match meaning {
                Meaning::Harmless => continue,
                Meaning::Repository if stays_inside(&work_tree) => continue,
                Meaning::WorkTree if stays_inside(repository) => continue,
                Meaning::Hooks => references.extend(self.reference(&work_tree, named)),
                Meaning::Include => references.extend(self.reference(repository, named)),
                _ => {}
            }
            risks.insert(format!("{key}={value}"));
        }
        self.judge(path, risks, references);
    }
}
