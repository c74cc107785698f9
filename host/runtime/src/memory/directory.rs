//! The files of Memory. No path leads out of the directory, through a link, or into a hidden file such as `.git`.

use std::cell::OnceCell;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use cap_std::fs::{Dir, Metadata};
use insula_core::{Error, MemoryFile, Result, limits};
use insula_store::sync_directory;

use crate::defaults::{GUEST_MEMORY_BYTES, GUEST_MEMORY_FILE_BYTES, GUEST_MEMORY_FILES, MEMORY_FILE_BYTES};
use crate::files::explain;
use crate::random::random_hex;

const DEPTH: usize = 16;

/// The one spelling of a path, or why it cannot be used.
pub fn tidy_path(path: &str) -> Result<String> {
    limits::fits("the path", path.len(), limits::NAME_BYTES)?;
    let parts: Vec<&str> =
        path.trim().split(['/', '\\']).map(str::trim).filter(|part| !["", "."].contains(part)).collect();
    let fault = if path.trim().starts_with(['/', '\\']) || parts.contains(&"..") {
        "it must be relative and stay inside Memory"
    } else if parts.is_empty() || parts.len() > DEPTH {
        "it must name a file, at most 16 levels deep"
    } else if path.trim().ends_with(['/', '\\']) {
        "it names a folder; add the name of a file, and the folder is made with it"
    } else if parts.iter().any(|part| part.starts_with('.') || part.ends_with('.')) {
        "no part of it may start or end with a dot"
    } else if path.chars().any(|c| c.is_control() || c == ':') {
        "it may hold no colon or control character"
    } else {
        return Ok(parts.join("/"));
    };
    Err(Error::invalid(format!("{path:?} is not a path in Memory: {fault}")))
}

/// How much one Memory can hold.
#[derive(Clone, Copy)]
pub struct Room {
    pub files: usize,
    pub file_bytes: usize,
    pub bytes: usize,
}

/// Where one Memory is.
#[derive(Clone)]
pub struct Root {
    pub path: PathBuf,
    pub room: Room,
    /// A guest's directory is made by the first write.
    pub is_guests: bool,
}

impl Root {
    pub fn of_main(path: PathBuf) -> Self {
        Self { path, room: Room { files: 10_000, file_bytes: MEMORY_FILE_BYTES, bytes: 1 << 30 }, is_guests: false }
    }

    pub fn of_guest(path: PathBuf) -> Self {
        let room = Room { files: GUEST_MEMORY_FILES, file_bytes: GUEST_MEMORY_FILE_BYTES, bytes: GUEST_MEMORY_BYTES };
        Self { path, room, is_guests: true }
    }
}

/// Takes paths that `tidy_path` has passed.
pub struct Directory {
    root: Root,
    /// Empty while a guest has none.
    opened: OnceCell<Dir>,
}

/// The directory is opened for each use, so that an idle bot holds nothing.
pub async fn in_directory<T: Send + 'static>(
    root: Root,
    work: impl FnOnce(&Directory) -> Result<T> + Send + 'static,
) -> Result<T> {
    crate::files::blocking(move || work(&Directory::open(root)?)).await
}

fn fault(path: &str) -> impl Fn(io::Error) -> Error {
    move |why| match why.kind() {
        ErrorKind::NotFound => Error::not_found(format!("there is no file {path} in Memory")),
        ErrorKind::IsADirectory | ErrorKind::NotADirectory | ErrorKind::AlreadyExists => {
            Error::invalid(format!("{path} cannot be used: a file and a directory cannot have one name"))
        }
        ErrorKind::InvalidFilename => {
            Error::invalid(format!("{path} cannot be used: each name in a path can be 255 bytes at most"))
        }
        _ => Error::unavailable(format!("{path}: {why}")),
    }
}

impl Directory {
    fn open(root: Root) -> Result<Self> {
        let opened = match Dir::open_ambient_dir(&root.path, cap_std::ambient_authority()) {
            Err(why) if why.kind() == ErrorKind::NotFound && root.is_guests => OnceCell::new(),
            opened => opened.map_err(|why| explain(&root.path, why))?.into(),
        };
        Ok(Self { root, opened })
    }

    /// For a path that is to be there already.
    fn holding(&self, path: &str) -> Result<&Dir> {
        self.opened.get().ok_or_else(|| fault(path)(ErrorKind::NotFound.into()))
    }

    fn made(&self) -> io::Result<&Dir> {
        if let Some(opened) = self.opened.get() {
            return Ok(opened);
        }
        std::fs::create_dir_all(&self.root.path)?;
        // Up to the bot's own directory, since the three below that may all be new.
        let _best_effort = self.root.path.ancestors().skip(1).take(3).try_for_each(sync_directory);
        let opened = Dir::open_ambient_dir(&self.root.path, cap_std::ambient_authority())?;
        Ok(self.opened.get_or_init(|| opened))
    }

    pub fn files(&self) -> Result<Vec<MemoryFile>> {
        self.files_if_at_most(usize::MAX).map(Option::unwrap_or_default)
    }

    /// Gives up as soon as there are more.
    pub fn files_if_at_most(&self, most: usize) -> Result<Option<Vec<MemoryFile>>> {
        let mut files = Vec::new();
        self.opened.get().map_or(Ok(()), |all| list(all, "", most, &mut files)).map_err(fault("Memory"))?;
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok((files.len() <= most).then_some(files))
    }

    /// Those in one folder, and those of the named ones that exist. No other is looked at.
    pub fn some_files(&self, folder: &str, named: &[String]) -> Result<Vec<MemoryFile>> {
        let file = |path: &String| described(path.clone(), &self.facts(path).ok()?).ok();
        let (mut files, all): (Vec<_>, _) = (named.iter().filter_map(file).collect(), self.holding(folder)?);
        if all.symlink_metadata(folder).is_ok_and(|facts| facts.is_dir()) {
            match all.open_dir(folder).and_then(|inside| list(&inside, &format!("{folder}/"), usize::MAX, &mut files)) {
                Err(why) if why.kind() == ErrorKind::NotFound => {}
                listed => listed.map_err(fault(folder))?,
            }
        }
        Ok(files)
    }

    /// Those that a kill left half written.
    pub fn remove_drafts(&self) {
        for entry in self.opened.get().and_then(|all| all.entries().ok()).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let middle = name.strip_prefix('.').and_then(|name| name.strip_suffix(".tmp"));
            if middle.is_some_and(|hex| hex.len() == 16 && hex.bytes().all(|digit| digit.is_ascii_hexdigit())) {
                let _tried_again_later = entry.remove_file();
            }
        }
    }

    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        limits::fits(path, self.size(path)?.try_into().unwrap_or(usize::MAX), self.root.room.file_bytes)?;
        self.holding(path)?.read(path).map_err(fault(path))
    }

    pub fn write(&self, path: &str, bytes: &[u8]) -> Result<()> {
        limits::fits("a file in Memory", bytes.len(), self.root.room.file_bytes)?;
        let all = self.make_way(path)?;
        let draft = format!(".{}.tmp", random_hex::<8>()?);
        let replace = || {
            let mut file = all.create(&draft)?;
            file.write_all(bytes)?;
            file.sync_all()?;
            all.rename(&draft, all, path).inspect(|()| sync_parent(all, path))
        };
        replace().map_err(fault(path)).inspect_err(|_| {
            let _there_may_be_none = all.remove_file(&draft);
            remove_empty_parents(all, path);
        })
    }

    pub fn rename(&self, path: &str, to: &str) -> Result<()> {
        self.size(path)?;
        if self.holding(path)?.symlink_metadata(to).is_ok() {
            return Err(Error::conflict(format!("{to} already exists")));
        }
        let all = self.make_way(to)?;
        all.rename(path, all, to).map_err(fault(to))?;
        sync_parent(all, to);
        remove_empty_parents(all, path);
        Ok(())
    }

    pub fn delete(&self, path: &str) -> Result<()> {
        self.size(path)?;
        let all = self.holding(path)?;
        all.remove_file(path).map_err(fault(path))?;
        remove_empty_parents(all, path);
        Ok(())
    }

    /// Fails unless there is a plain file at the path.
    pub fn size(&self, path: &str) -> Result<u64> {
        self.facts(path).map(|facts| facts.len())
    }

    fn facts(&self, path: &str) -> Result<Metadata> {
        let all = self.holding(path)?;
        refuse_links(all, path)?;
        let facts = all.metadata(path).map_err(fault(path))?;
        if facts.is_file() { Ok(facts) } else { Err(Error::invalid(format!("{path} is not a file"))) }
    }

    fn make_way(&self, path: &str) -> Result<&Dir> {
        let all = self.made().map_err(fault(path))?;
        refuse_links(all, path)?;
        path.rsplit_once('/').map_or(Ok(()), |(parent, _)| all.create_dir_all(parent)).map_err(fault(path))?;
        Ok(all)
    }
}

/// Makes a file's new name outlast a power cut. The file is in place even where a directory cannot be synced.
fn sync_parent(all: &Dir, path: &str) {
    let parent = path.rsplit_once('/').map_or(".", |(parent, _)| parent);
    let _best_effort = all.open(parent).and_then(|directory| directory.sync_all());
}

/// `Dir` already stops links that lead out. One that stays inside could still lead to a hidden or protected file.
fn refuse_links(all: &Dir, path: &str) -> Result<()> {
    match Path::new(path).ancestors().any(|part| all.symlink_metadata(part).is_ok_and(|facts| facts.is_symlink())) {
        true => Err(Error::denied(format!("{path} is or goes through a link, and Memory follows none"))),
        false => Ok(()),
    }
}

fn remove_empty_parents(all: &Dir, path: &str) {
    let parents = Path::new(path).ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty());
    let _first_not_empty = parents.into_iter().try_for_each(|parent| all.remove_dir(parent));
}

fn described(path: String, facts: &Metadata) -> io::Result<MemoryFile> {
    let modified = facts.modified()?.into_std().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64;
    Ok(MemoryFile { path, size: facts.len(), modified })
}

/// Lists only what a path could name.
fn list(directory: &Dir, prefix: &str, most: usize, files: &mut Vec<MemoryFile>) -> io::Result<()> {
    for entry in directory.entries()? {
        if files.len() > most {
            break;
        }
        let entry = entry?;
        let path = format!("{prefix}{}", entry.file_name().to_string_lossy());
        let Some(facts) = entry.metadata().ok().filter(|_| tidy_path(&path).is_ok_and(|tidy| tidy == path)) else {
            continue;
        };
        if facts.is_dir() {
            // Reads take no lock, so a folder may go while it is listed.
            match entry.open_dir().and_then(|inside| list(&inside, &format!("{path}/"), most, files)) {
                Err(why) if why.kind() == ErrorKind::NotFound => {}
                listed => listed?,
            }
        } else if facts.is_file() && entry.file_name().to_str().is_some() {
            files.push(described(path, &facts)?);
        }
    }
    Ok(())
}
