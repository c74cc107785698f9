//! A guarded file as it was found.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions, OpenOptionsExt};
use serde::{Deserialize, Serialize};

/// A larger file is not shown, and cannot be restored.
const KEPT_BYTES: u64 = 1 << 20;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    File {
        bytes: Vec<u8>,
        mode: u32,
    },
    Link(OsString),
    /// Known only by its inode and the time of its last change.
    Unread(u64, i64, i64),
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seen {
    pub content: Content,
    /// For a file that is understood: its parts that can run something. Only more of these count as a change.
    pub risks: Option<BTreeSet<String>>,
    /// Other paths in the folder that are run because of it.
    #[serde(skip)]
    pub references: Vec<PathBuf>,
}

impl Content {
    pub fn unread(facts: &Metadata) -> Self {
        Self::Unread(facts.ino(), facts.ctime(), facts.ctime_nsec())
    }

    pub fn read(folder: &Dir, path: &Path, facts: &Metadata) -> Self {
        let read = || -> io::Result<Self> {
            if facts.is_symlink() {
                return folder.read_link_contents(path).map(|target| Self::Link(target.into_os_string()));
            }
            // It may have become a pipe since.
            let file = folder.open_with(path, OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK))?;
            let mut bytes = Vec::new();
            file.take(KEPT_BYTES).read_to_end(&mut bytes)?;
            Ok(Self::File { bytes, mode: facts.mode() & 0o777 })
        };
        let is_readable = facts.is_symlink() || (facts.is_file() && facts.len() < KEPT_BYTES);
        is_readable.then(read).and_then(Result::ok).unwrap_or_else(|| Self::unread(facts))
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        if let Self::File { bytes, .. } = self { Some(bytes) } else { None }
    }
}

impl Seen {
    pub fn is_like(&self, other: &Self) -> bool {
        self.content == other.content
    }

    pub fn adds_to(&self, before: Option<&Self>) -> bool {
        match (&self.risks, before) {
            (Some(risks), Some(Self { risks: Some(known), .. })) => !risks.is_subset(known),
            (Some(risks), _) => !risks.is_empty(),
            (None, before) => before.is_none_or(|before| !self.is_like(before)),
        }
    }

    /// Moving a file counts as its last change.
    pub fn moved_to(mut self, folder: &Dir, path: &Path) -> Self {
        if let (Content::Unread(..), Ok(facts)) = (&self.content, folder.symlink_metadata(path)) {
            self.content = Content::unread(&facts);
        }
        self
    }

    pub fn restore(&self, folder: &Dir, path: &Path) -> io::Result<()> {
        match &self.content {
            Content::File { bytes, mode } => {
                let mut file = folder.open_with(path, OpenOptions::new().write(true).create_new(true).mode(*mode))?;
                file.write_all(bytes)?;
                // The umask has had its say.
                file.set_permissions(cap_std::fs::PermissionsExt::from_mode(*mode))?;
                file.sync_all()
            }
            Content::Link(target) => folder.symlink_contents(target, path),
            Content::Unread(..) => Err(io::Error::other("it is set aside, but no copy was kept of what it replaced")),
        }
    }

    pub fn in_words(&self) -> String {
        match &self.content {
            Content::File { bytes, .. } => String::from_utf8_lossy(bytes).into_owned(),
            Content::Link(target) => format!("(a link to {})", target.display()),
            Content::Unread(..) => "(too large to show, or not readable)".into(),
        }
    }
}
