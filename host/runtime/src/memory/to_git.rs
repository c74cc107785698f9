//! Writes Memory's history as a bare git repository, which travels as a tar file.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use gix::ObjectId;
use gix::objs::tree::{Editor, EntryKind};
use gix::refs::transaction::PreviousValue;
use insula_core::{Error, Result};
use insula_store::Replayed;

use crate::files::explain;
use crate::home::data::EXPORT;

pub const AUTHOR: &str = "Insula";
/// In the tar file.
const FOLDER: &str = "memory.git";

type Steps<'a> = &'a mut dyn Iterator<Item = Result<Replayed>>;

fn git(why: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("the repository cannot be written: {why}"))
}

/// No git settings of the user's apply.
fn write_repository(steps: Steps, path: &Path) -> Result<()> {
    let (kind, options) = (gix::create::Kind::Bare, gix::open::Options::isolated());
    let repository = gix::ThreadSafeRepository::init_opts(path, kind, Default::default(), options).map_err(git)?;
    let repository = repository.to_thread_local();
    let mut files = Editor::new(gix::objs::Tree { entries: Vec::new() }, &repository, repository.object_hash());
    let mut last: Option<ObjectId> = None;
    for step in steps {
        match step? {
            Replayed::Deleted(path) => {
                files.remove_if_leaf(path.split('/')).map_err(git)?;
            }
            Replayed::Written(path, bytes) => {
                let blob = repository.write_blob(bytes).map_err(git)?.detach();
                files.upsert(path.split('/'), EntryKind::Blob, blob).map_err(git)?;
            }
            Replayed::Version { id, ts, message } => {
                let tree = files.write(|tree| repository.write_object(tree).map(|id| id.detach())).map_err(git)?;
                let (time, message) = (format!("{} +0000", ts.max(0) / 1000), format!("{message}\n\nVersion: {id}\n"));
                let host = gix::actor::SignatureRef { name: AUTHOR.into(), email: "".into(), time: &time };
                last = Some(repository.new_commit_as(host, host, message, tree, last).map_err(git)?.id);
            }
        }
    }
    if let Some(last) = last {
        repository.reference("refs/heads/main", last, PreviousValue::Any, "").map_err(git)?;
    }
    Ok(())
}

/// Works in `scratch`, and leaves nothing there.
pub fn pack_repository(steps: Steps, scratch: &Path) -> Result<File> {
    let staging = tempfile::Builder::new().prefix(EXPORT).tempdir_in(scratch).map_err(|why| explain(scratch, why))?;
    let repository = staging.path().join(FOLDER);
    write_repository(steps, &repository)?;
    let pack = || -> io::Result<File> {
        let mut file = tempfile::tempfile_in(staging.path())?;
        let mut archive = tar::Builder::new(BufWriter::new(&file));
        archive.append_dir_all(FOLDER, &repository)?;
        archive.into_inner()?.flush()?;
        file.rewind().map(|()| file)
    };
    pack().map_err(git)
}

/// The directory appears whole or not at all. Blocks.
pub fn unpack_repository(archive: File, target: &Path) -> Result<()> {
    let target = std::path::absolute(target).map_err(|why| explain(target, why))?;
    if target.exists() && fs::read_dir(&target).map_or(true, |mut entries| entries.next().is_some()) {
        return Err(Error::conflict(format!("{} is not an empty directory; choose another", target.display())));
    }
    let unpack = || -> io::Result<()> {
        let beside = target.parent().unwrap_or(&target);
        fs::create_dir_all(beside)?;
        let staging = tempfile::tempdir_in(beside)?;
        tar::Archive::new(io::BufReader::new(&archive)).unpack(staging.path())?;
        crate::files::rename(&staging.path().join(FOLDER), &target)
    };
    unpack().map_err(|why| explain(&target, why))
}
