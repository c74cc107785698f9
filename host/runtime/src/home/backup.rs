//! Backs a home up into one gzipped tar file, whether or not its host runs, and restores it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use chrono::Utc;
use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use insula_core::{Error, Result};
use insula_store::{Database, sync_directory};
use serde_json::{Value, json};

use super::data;
use super::root::Home;
use crate::files::{self, explain};

/// The archive's first entry.
const LABEL: &str = "insula-backup.json";
const FORMAT: u64 = 1;
/// The cache and the log are left out, and so are removed bots.
const PARTS: [&str; 5] = ["insula.toml", "secrets.env", "token", "plugins", "bots"];

struct Packer<W: Write> {
    archive: tar::Builder<W>,
    scratch: PathBuf,
}

impl<W: Write> Packer<W> {
    fn add_bytes(&mut self, name: &Path, bytes: &[u8], facts: &fs::Metadata) -> io::Result<()> {
        let mut header = tar::Header::new_gnu();
        header.set_metadata(facts);
        header.set_size(bytes.len() as u64);
        self.archive.append_data(&mut header, name, bytes)
    }

    /// A link that the operator made among the settings is followed. One in Memory or in a plugin's folder is not.
    fn add(&mut self, path: &Path, name: &Path) -> Result<()> {
        let parts: Vec<_> = name.iter().map(|part| part.to_str().unwrap_or_default()).collect();
        let is_settings = !matches!(parts[..], ["bots", _, "data" | "memory" | "conversations", _, ..]);
        let added = match (if is_settings { fs::metadata(path) } else { fs::symlink_metadata(path) }, &parts[..]) {
            (_, ["bots", _, "data", file]) if data::is_spare(file) => Ok(()),
            // Programs' own homes and caches can hold gigabytes.
            (_, ["bots", _, "data", "folders", _, folder]) if folder.ends_with(".programs") => Ok(()),
            (_, ["bots", _, "data", "memory.git", .., file]) if file.ends_with(".lock") => Ok(()),
            (Ok(facts), _) if facts.is_dir() => {
                self.add_bytes(name, &[], &facts).map_err(|why| explain(path, why))?;
                if let ["bots", _, "data"] = parts[..] {
                    self.add_database(path, name)?;
                }
                return self.add_entries(path, name);
            }
            (Ok(facts), _) if facts.is_symlink() => self.archive.append_path_with_name(path, name),
            // Read first, so that a file which changes length meanwhile cannot spoil the archive.
            (Ok(facts), _) if facts.is_file() => fs::read(path).and_then(|bytes| self.add_bytes(name, &bytes, &facts)),
            (other, _) => other.map(drop),
        };
        // A running bot's temporary files come and go.
        added.or_else(|why| if why.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(explain(path, why)) })
    }

    fn add_database(&mut self, data: &Path, name: &Path) -> Result<()> {
        for copy in Database::in_directory(data).copy_into(&self.scratch)? {
            let added = self.archive.append_path_with_name(&copy, name.join(copy.file_name().unwrap_or_default()));
            added.and_then(|()| fs::remove_file(&copy)).map_err(|why| explain(data, why))?;
        }
        Ok(())
    }

    fn add_entries(&mut self, path: &Path, name: &Path) -> Result<()> {
        let entries = match fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
            Err(why) if why.kind() == io::ErrorKind::NotFound => Vec::new(),
            entries => entries.map_err(|why| explain(path, why))?,
        };
        let mut names: Vec<_> = entries.iter().map(fs::DirEntry::file_name).collect();
        // A repository's refs before its objects, so that they never name one that the archive lacks.
        // The database before guests' files, so that it lacks no forgotten guest whose files the archive has.
        names.sort_by_key(|name| (name == "objects" || name == "conversations", name.clone()));
        names.iter().try_for_each(|inside| self.add(&path.join(inside), &name.join(inside)))
    }
}

/// Returns the file's size. Only its owner can read it, since it holds the secrets. Blocks.
pub fn backup(home: &Home, file: &Path) -> Result<u64> {
    let (bots, file) = (home.bot_names(), std::path::absolute(file).map_err(|why| explain(file, why))?);
    if bots.is_empty() && !home.path().join("insula.toml").exists() {
        return Err(Error::not_found(format!(
            "{} is not a home, so there is nothing to back up",
            home.path().display()
        )));
    }
    if file.exists() || PARTS.iter().any(|part| file.starts_with(home.path().join(part))) {
        return Err(Error::conflict(format!(
            "{} exists or lies in what is backed up; choose another name",
            file.display()
        )));
    }
    let (beside, failed) = (file.parent().unwrap_or(&file), |why| explain(&file, why));
    if !beside.is_dir() {
        return Err(Error::not_found(format!("there is no directory {}", beside.display())));
    }
    let (scratch, out) =
        (tempfile::tempdir_in(beside).map_err(failed)?, tempfile::NamedTempFile::new_in(beside).map_err(failed)?);
    let mut archive =
        tar::Builder::new(GzEncoder::new(BufWriter::new(out.reopen().map_err(failed)?), Compression::fast()));
    archive.follow_symlinks(false);
    let mut packer = Packer { archive, scratch: scratch.path().into() };
    let label = json!({ "format": FORMAT, "version": env!("CARGO_PKG_VERSION"), "made": Utc::now(), "bots": bots });
    out.as_file()
        .metadata()
        .and_then(|facts| packer.add_bytes(Path::new(LABEL), label.to_string().as_bytes(), &facts))
        .map_err(failed)?;
    PARTS.iter().try_for_each(|part| packer.add(&home.path().join(part), Path::new(part)))?;
    packer
        .archive
        .into_inner()
        .and_then(GzEncoder::finish)
        .and_then(|mut buffered| buffered.flush())
        .map_err(failed)?;
    out.as_file().sync_all().map_err(failed)?;
    let made = out.persist(&file).map_err(|why| failed(why.error))?;
    sync_directory(beside).map_err(failed)?;
    Ok(made.metadata().map_err(failed)?.len())
}

fn unpack(file: &Path, into: &Path) -> Result<()> {
    let damaged = |why: io::Error| match why.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            Error::unavailable(format!("the disk has no room for what {} holds", file.display()))
        }
        _ => Error::invalid(format!("{} is damaged, cut short, or not a backup: {why}", file.display())),
    };
    let mut archive =
        tar::Archive::new(GzDecoder::new(BufReader::new(File::open(file).map_err(|why| explain(file, why))?)));
    let mut entries = archive.entries().map_err(damaged)?;
    let first =
        entries.next().transpose().map_err(damaged)?.filter(|entry| entry.path().is_ok_and(|path| *path == *LABEL));
    let label: Option<Value> = first.and_then(|entry| serde_json::from_reader(io::Read::take(entry, 1 << 20)).ok());
    match label.and_then(|label| label["format"].as_u64()) {
        Some(FORMAT) => {}
        Some(_) => {
            return Err(Error::invalid(format!("a newer Insula made {}; upgrade to restore it", file.display())));
        }
        None => return Err(Error::invalid(format!("{} is not a backup of Insula's", file.display()))),
    }
    let mut directories = BTreeSet::new();
    for entry in entries {
        let mut entry = entry.map_err(damaged)?;
        let path = entry.path().map_err(damaged)?.into_owned();
        let kind = entry.header().entry_type();
        let is_ours =
            kind.is_file() || kind.is_gnu_sparse() || kind.is_dir() || (kind.is_symlink() && path.iter().count() > 3);
        if !is_ours || !PARTS.iter().any(|part| path.starts_with(part)) || !entry.unpack_in(into).map_err(damaged)? {
            return Err(Error::invalid(format!(
                "{} holds {}, which is no part of a home",
                file.display(),
                path.display()
            )));
        }
        if !kind.is_dir() && !kind.is_symlink() {
            File::open(into.join(&path)).and_then(|unpacked| unpacked.sync_all()).map_err(|why| explain(&path, why))?;
        }
        directories.extend(path.parent().map(|parent| into.join(parent)));
    }
    directories.iter().try_for_each(|directory| sync_directory(directory).map_err(|why| explain(directory, why)))?;
    // The checksum is at the very end.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop).map_err(damaged)
}

/// Returns the bots' names, and where the home's former content went. Nothing changes unless the whole file is good. Blocks.
pub fn restore(home: &Home, file: &Path, replace: bool) -> Result<(Vec<String>, Option<PathBuf>)> {
    home.create()?;
    let _claim = home.lock()?;
    let present: Vec<_> = PARTS.into_iter().filter(|part| home.path().join(part).symlink_metadata().is_ok()).collect();
    if !present.is_empty() && !replace {
        let advice = "restore into another --home, or add --replace, which moves what is there to removed/";
        return Err(Error::conflict(format!("{} is already a home; {advice}", home.path().display())));
    }
    let staging = tempfile::Builder::new()
        .prefix(".restore-")
        .tempdir_in(home.path())
        .map_err(|why| explain(home.path(), why))?;
    unpack(file, staging.path())?;
    let bots = Home::at(staging.path())?.bot_names();
    for database in
        bots.iter().map(|bot| data::database(&staging.path().join("bots").join(bot))).filter(Database::exists)
    {
        database.check().map_err(|why| why.context(format!("in {}", file.display())))?;
    }

    let former = home.path().join("removed").join(format!("home-{}", Utc::now().format("%Y%m%d-%H%M%S%.3f")));
    let shift = |part: &str, from: &Path, to: &Path| {
        fs::create_dir_all(to).and_then(|()| files::rename(&from.join(part), &to.join(part)))
    };
    present.iter().try_for_each(|part| shift(part, home.path(), &former)).map_err(|why| explain(&former, why))?;
    let mut restored = PARTS.iter().filter(|part| staging.path().join(part).exists());
    restored.try_for_each(|part| shift(part, staging.path(), home.path())).map_err(|why| explain(home.path(), why))?;
    Ok((bots, (!present.is_empty()).then_some(former)))
}
