//! The files of Memory. No path leads out of the directory, through a link, or into a hidden file such as `.git`.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use cap_std::fs::Dir;
use insula_core::{Error, MemoryFile, Result, limits};

use crate::files::explain;
use crate::random::random_hex;

pub const FILE_BYTES: usize = crate::defaults::MEMORY_FILE_BYTES;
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

/// Takes paths that `tidy_path` has passed.
pub struct Directory(Dir);

/// The directory is opened for each use, so that an idle bot holds nothing.
pub async fn in_directory<T: Send + 'static>(
    path: PathBuf,
    work: impl FnOnce(&Directory) -> Result<T> + Send + 'static,
) -> Result<T> {
    crate::files::blocking(move || work(&Directory::open(&path)?)).await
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
    pub fn open(path: &Path) -> Result<Self> {
        Dir::open_ambient_dir(path, cap_std::ambient_authority()).map(Self).map_err(|why| explain(path, why))
    }

    pub fn files(&self) -> Result<Vec<MemoryFile>> {
        self.files_if_at_most(usize::MAX).map(Option::unwrap_or_default)
    }

    /// Gives up as soon as there are more.
    pub fn files_if_at_most(&self, most: usize) -> Result<Option<Vec<MemoryFile>>> {
        let mut files = Vec::new();
        list(&self.0, "", most, &mut files).map_err(fault("Memory"))?;
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok((files.len() <= most).then_some(files))
    }

    /// Those that a kill left half written.
    pub fn remove_drafts(&self) {
        for entry in self.0.entries().into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let middle = name.strip_prefix('.').and_then(|name| name.strip_suffix(".tmp"));
            if middle.is_some_and(|hex| hex.len() == 16 && hex.bytes().all(|digit| digit.is_ascii_hexdigit())) {
                let _tried_again_later = entry.remove_file();
            }
        }
    }

    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        limits::fits(path, self.size(path)?.try_into().unwrap_or(usize::MAX), FILE_BYTES)?;
        self.0.read(path).map_err(fault(path))
    }

    pub fn write(&self, path: &str, bytes: &[u8]) -> Result<()> {
        limits::fits("a file in Memory", bytes.len(), FILE_BYTES)?;
        self.make_way(path)?;
        let draft = format!(".{}.tmp", random_hex::<8>()?);
        let replace = || {
            let mut file = self.0.create(&draft)?;
            file.write_all(bytes)?;
            file.sync_all()?;
            self.0.rename(&draft, &self.0, path).inspect(|()| self.sync_parent(path))
        };
        replace().map_err(fault(path)).inspect_err(|_| {
            let _there_may_be_none = self.0.remove_file(&draft);
            self.remove_empty_parents(path);
        })
    }

    pub fn rename(&self, path: &str, to: &str) -> Result<()> {
        self.size(path)?;
        if self.0.symlink_metadata(to).is_ok() {
            return Err(Error::conflict(format!("{to} already exists")));
        }
        self.make_way(to)?;
        self.0.rename(path, &self.0, to).map_err(fault(to))?;
        self.sync_parent(to);
        self.remove_empty_parents(path);
        Ok(())
    }

    pub fn delete(&self, path: &str) -> Result<()> {
        self.size(path)?;
        self.0.remove_file(path).map_err(fault(path))?;
        self.remove_empty_parents(path);
        Ok(())
    }

    /// Fails unless there is a plain file at the path.
    pub fn size(&self, path: &str) -> Result<u64> {
        self.refuse_links(path)?;
        let facts = self.0.metadata(path).map_err(fault(path))?;
        if facts.is_file() { Ok(facts.len()) } else { Err(Error::invalid(format!("{path} is not a file"))) }
    }

    /// Makes a file's new name outlast a power cut. The file is in place even where a directory cannot be synced.
    fn sync_parent(&self, path: &str) {
        let parent = path.rsplit_once('/').map_or(".", |(parent, _)| parent);
        let _best_effort = self.0.open(parent).and_then(|directory| directory.sync_all());
    }

    fn make_way(&self, path: &str) -> Result<()> {
        self.refuse_links(path)?;
        path.rsplit_once('/').map_or(Ok(()), |(parent, _)| self.0.create_dir_all(parent).map_err(fault(path)))
    }

    /// `Dir` already stops links that lead out. One that stays inside could still lead to a hidden or protected file.
    fn refuse_links(&self, path: &str) -> Result<()> {
        match Path::new(path)
            .ancestors()
            .any(|part| self.0.symlink_metadata(part).is_ok_and(|facts| facts.is_symlink()))
        {
            true => Err(Error::denied(format!("{path} is or goes through a link, and Memory follows none"))),
            false => Ok(()),
        }
    }

    fn remove_empty_parents(&self, path: &str) {
        let parents = Path::new(path).ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty());
        let _first_not_empty = parents.into_iter().try_for_each(|parent| self.0.remove_dir(parent));
    }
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
            let modified =
                facts.modified()?.into_std().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64;
            files.push(MemoryFile { path, size: facts.len(), modified });
        }
    }
    Ok(())
}
