//! What a guard knows, kept on disk while programs run, so that their last changes are found if the host dies first.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::seen::Seen;

/// Programs end with the host, which was alive for at most this long after it last touched the record.
const LAST_MOMENTS: Duration = Duration::from_secs(10);

/// Paths are kept as the system has them, since they need not be UTF-8.
#[derive(Serialize, Deserialize)]
struct Stored {
    root: OsString,
    known: Vec<(OsString, Seen)>,
    referred: Vec<OsString>,
}

pub struct Record {
    pub file: PathBuf,
    saved: Option<(BTreeMap<PathBuf, Seen>, BTreeSet<PathBuf>)>,
}

/// A record whose programs had no last look.
pub struct Abandoned {
    pub root: PathBuf,
    pub known: BTreeMap<PathBuf, Seen>,
    pub referred: BTreeSet<PathBuf>,
    /// A later change is the user's.
    pub until: SystemTime,
}

impl Record {
    pub fn new(records: &Path, root: &Path) -> Self {
        let name = hex::encode(Sha256::digest(root.as_os_str().as_encoded_bytes()));
        Self { file: records.join(name).with_extension("json"), saved: None }
    }

    pub fn save(
        &mut self,
        root: &Path,
        known: &BTreeMap<PathBuf, Seen>,
        referred: &BTreeSet<PathBuf>,
    ) -> io::Result<()> {
        if self.saved.as_ref().is_some_and(|saved| saved.0 == *known && saved.1 == *referred) {
            return Ok(());
        }
        let stored = Stored {
            root: root.into(),
            known: known.iter().map(|(path, seen)| (path.clone().into_os_string(), seen.clone())).collect(),
            referred: referred.iter().cloned().map(PathBuf::into_os_string).collect(),
        };
        let records = self.file.parent().ok_or(io::ErrorKind::NotFound)?;
        fs::create_dir_all(records)?;
        let mut draft = tempfile::NamedTempFile::new_in(records)?;
        draft.write_all(&serde_json::to_vec(&stored)?)?;
        draft.persist(&self.file)?;
        self.saved = Some((known.clone(), referred.clone()));
        Ok(())
    }

    pub fn touch(&self) -> io::Result<()> {
        File::open(&self.file)?.set_modified(SystemTime::now())
    }
}

impl Abandoned {
    pub fn read(file: &Path) -> io::Result<Self> {
        let until = fs::metadata(file)?.modified()? + LAST_MOMENTS;
        let Stored { root, known, referred } = serde_json::from_slice(&fs::read(file)?)?;
        Ok(Self {
            root: root.into(),
            known: known.into_iter().map(|(path, seen)| (PathBuf::from(path), seen)).collect(),
            referred: referred.into_iter().map(PathBuf::from).collect(),
            until,
        })
    }
}
