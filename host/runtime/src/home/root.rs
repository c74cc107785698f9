//! Where everything is in the home, and the claim that one process has on it.

use std::fs::{self, File, TryLockError};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use insula_core::{Error, Millis, Result};
use secrecy::SecretString;

use super::data::{self, Leftover};
use crate::catalog::{Catalog, Entry, FileCatalog, NOTHING, Vault};
use crate::defaults::{OFFLINE, PERSONA_PLUGIN};
use crate::files::{self, explain};
use crate::random::random_hex;
use crate::settings::{self, HostSettings};

const SHORTEST_TOKEN: usize = 16;

#[derive(Clone)]
pub struct Home {
    path: PathBuf,
    catalog: Arc<dyn Catalog>,
}

impl Home {
    pub fn at(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path).map_err(|why| explain(path, why))?;
        Ok(Self { catalog: Arc::new(FileCatalog::at(path.clone())), path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn catalog(&self) -> &Arc<dyn Catalog> {
        &self.catalog
    }

    pub fn plugins(&self) -> PathBuf {
        self.path.join("plugins")
    }

    pub fn cache(&self) -> PathBuf {
        self.path.join("cache")
    }

    pub(crate) fn bots(&self) -> PathBuf {
        self.path.join("bots")
    }

    pub(crate) fn bot_directory(&self, name: &str) -> PathBuf {
        self.bots().join(name)
    }

    pub fn settings(&self) -> Result<HostSettings> {
        self.catalog.settings(Entry::Host)
    }

    pub fn bot_names(&self) -> Vec<String> {
        self.catalog.bots()
    }

    /// When its directory was made, if the file system says.
    pub fn bot_created(&self, name: &str) -> Option<Millis> {
        Some(DateTime::<Utc>::from(fs::metadata(self.bot_directory(name)).ok()?.created().ok()?).timestamp_millis())
    }

    /// That bot, or with no name the only one.
    pub(crate) fn bot_named(&self, name: Option<&str>) -> Result<String> {
        match (name, &self.bot_names()[..]) {
            (Some(name), all) if all.iter().any(|known| known == name) => Ok(name.into()),
            (Some(name), _) => Err(Error::not_found(format!("there is no bot {name:?}"))),
            (None, [only]) => Ok(only.clone()),
            (None, []) => Err(Error::not_found(format!("there is no bot in {}", self.path.display()))),
            (None, all) => {
                Err(Error::invalid(format!("there are several bots ({}); choose one with --bot", all.join(", "))))
            }
        }
    }

    /// Those without which a host does not start. One that is missing is made at the start.
    pub fn check_files(&self) -> Result<()> {
        self.catalog.read(Entry::Host)?.map(|_| self.settings()).transpose()?;
        self.path.join("token").exists().then(|| self.token()).transpose()?;
        Vault::new(self.catalog.clone()).reload()
    }

    /// By bot. Blocks.
    pub fn check_databases(&self) -> Vec<(String, Result<()>)> {
        let check = |bot: String| {
            let directory = self.bot_directory(&bot);
            let database = data::database(&directory);
            if !database.exists() {
                return data::refuse_missing(&directory).err().map(|why| (bot, Err(why)));
            }
            Some((bot, database.check().map_err(|why| why.context(&database))))
        };
        self.bot_names().into_iter().filter_map(check).collect()
    }

    /// The git repositories of Memory's history that could not be moved into a database whole, by bot.
    pub fn leftovers(&self) -> Vec<(String, Leftover)> {
        let of = |bot: String| {
            let found = data::leftovers(&self.bot_directory(&bot));
            found.into_iter().map(move |leftover| (bot.clone(), leftover))
        };
        self.bot_names().into_iter().flat_map(of).collect()
    }

    pub(crate) fn create(&self) -> Result<()> {
        let mut private = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
        private
            .recursive(true)
            .create(&self.path)
            .map_err(|why| explain(&self.path, why).context("the home cannot be made"))
    }

    /// Takes the home for this process until the returned file is dropped, and makes what it lacks.
    pub fn claim(&self) -> Result<File> {
        self.create()?;
        let lock = self.lock()?;
        self.set_address(None)?;
        fs::create_dir_all(self.plugins()).map_err(|why| explain(&self.plugins(), why))?;
        if !self.bots().exists() {
            self.catalog.replace(Entry::Bot("main"), None, Some(&settings::new_bot(OFFLINE, PERSONA_PLUGIN)))?;
        }
        for (entry, first) in [(Entry::Host, settings::NEW_HOST), (Entry::Secrets, "")] {
            self.catalog.replace(entry, Some(NOTHING), Some(first))?;
        }
        if !self.path.join("token").exists() {
            files::write(&self.path.join("token"), random_hex::<32>()?)?;
        }
        Ok(lock)
    }

    pub(crate) fn lock(&self) -> Result<File> {
        let path = self.path.join("lock");
        let lock = File::options().create(true).append(true).open(&path).map_err(|why| explain(&path, why))?;
        // A command that looks for a running host holds the lock for a moment.
        // One that runs without a host holds it for as long as it takes, and leaves no address.
        for tries in 0..500 {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::WouldBlock) if tries >= 10 && self.running_at().is_some() => break,
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
                Err(TryLockError::Error(why)) => return Err(explain(&path, why)),
            }
        }
        let at = self.running_at().map(|address| format!(" at http://{address}")).unwrap_or_default();
        let advice = "stop it first, or give this one another --home";
        Err(Error::conflict(format!(
            "another Insula process is already running on the home {}{at}; {advice}",
            self.path.display()
        )))
    }

    /// Over a network, the locks and the shared memory that the databases rely on may fail without a sign.
    pub fn network_disk_warning(&self) -> Option<String> {
        let kind = network_file_system(&self.path)?;
        Some(format!("the home is on a network disk ({kind}), where its databases can be damaged"))
    }

    /// Tells commands where to find this process.
    pub fn set_address(&self, address: Option<SocketAddr>) -> Result<()> {
        let path = self.path.join("address");
        match address {
            Some(address) => fs::write(&path, address.to_string()),
            None => fs::remove_file(&path).or_else(|why| if path.exists() { Err(why) } else { Ok(()) }),
        }
        .map_err(|why| explain(&path, why))
    }

    /// An address left by a host that was killed does not count, so that the token never goes to a stranger.
    pub fn running_at(&self) -> Option<SocketAddr> {
        let held = matches!(File::open(self.path.join("lock")).ok()?.try_lock_shared(), Err(TryLockError::WouldBlock));
        fs::read_to_string(self.path.join("address")).ok().filter(|_| held)?.trim().parse().ok()
    }

    pub fn token(&self) -> Result<SecretString> {
        let path = self.path.join("token");
        let token = files::read_text(&path)?.unwrap_or_default().trim().to_owned();
        if token.len() < SHORTEST_TOKEN || !token.chars().all(|c| c.is_ascii_alphanumeric() || "-_.~+/=".contains(c)) {
            let rule = format!("at least {SHORTEST_TOKEN} letters and digits");
            return Err(Error::invalid(format!("{} must hold {rule}; delete it to get a new token", path.display())));
        }
        Ok(token.into())
    }
}

#[cfg(target_os = "linux")]
fn network_file_system(path: &Path) -> Option<&'static str> {
    // The numbers are those of statfs(2).
    match rustix::fs::statfs(path).ok()?.f_type as u32 {
        0x6969 => Some("NFS"),
        0x517B | 0xFE53_4D42 | 0xFF53_4D42 => Some("SMB"),
        0x0102_1997 => Some("9P"),
        0x00C3_6400 => Some("Ceph"),
        0x5346_414F | 0x6B41_4653 => Some("AFS"),
        _ => None,
    }
}

#[cfg(not(target_os = "linux"))]
fn network_file_system(_: &Path) -> Option<&'static str> {
    None
}
