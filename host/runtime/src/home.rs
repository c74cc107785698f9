//! Where everything is in the home, and the claim that one process has on it.

use std::fs::{self, File, TryLockError};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use chrono::{DateTime, Utc};
use insula_core::{Error, Millis, Result};
use secrecy::SecretString;

use crate::data::{self, Leftover};
use crate::files::{self, explain};
use crate::secrets::SecretFile;
use crate::settings::{self, HostSettings};

/// In a bot's directory.
pub(crate) const DATABASE: &str = "data/bot.sqlite";
const SHORTEST_TOKEN: usize = 16;

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

pub fn random_hex<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(|why| Error::failed(format!("the system gave no random numbers: {why}")))?;
    Ok(hex::encode(bytes))
}

impl Home {
    pub fn at(path: &Path) -> Result<Self> {
        std::path::absolute(path).map(Self).map_err(|why| explain(path, why))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn plugins(&self) -> PathBuf {
        self.0.join("plugins")
    }

    pub fn cache(&self) -> PathBuf {
        self.0.join("cache")
    }

    pub(crate) fn settings_file(&self) -> PathBuf {
        self.0.join("insula.toml")
    }

    pub(crate) fn secrets_file(&self) -> PathBuf {
        self.0.join("secrets.env")
    }

    pub(crate) fn bots(&self) -> PathBuf {
        self.0.join("bots")
    }

    pub fn settings(&self) -> Result<HostSettings> {
        settings::read(&self.settings_file())
    }

    pub fn bot_names(&self) -> Vec<String> {
        let bots = fs::read_dir(self.bots())
            .into_iter()
            .flatten()
            .flatten()
            .filter(|bot| bot.path().join("bot.toml").exists());
        let mut names: Vec<_> = bots.filter_map(|bot| bot.file_name().into_string().ok()).collect();
        names.sort();
        names
    }

    /// When its directory was made, if the file system says.
    pub fn bot_created(&self, name: &str) -> Option<Millis> {
        Some(DateTime::<Utc>::from(fs::metadata(self.bots().join(name)).ok()?.created().ok()?).timestamp_millis())
    }

    /// That bot, or with no name the only one.
    pub(crate) fn bot_named(&self, name: Option<&str>) -> Result<String> {
        match (name, &self.bot_names()[..]) {
            (Some(name), all) if all.iter().any(|known| known == name) => Ok(name.into()),
            (Some(name), _) => Err(Error::not_found(format!("there is no bot {name:?}"))),
            (None, [only]) => Ok(only.clone()),
            (None, []) => Err(Error::not_found(format!("there is no bot in {}", self.0.display()))),
            (None, all) => {
                Err(Error::invalid(format!("there are several bots ({}); choose one with --bot", all.join(", "))))
            }
        }
    }

    /// Those without which a host does not start. One that is missing is made at the start.
    pub fn check_files(&self) -> Result<()> {
        self.settings_file().exists().then(|| self.settings()).transpose()?;
        self.0.join("token").exists().then(|| self.token()).transpose()?;
        SecretFile::new(self.secrets_file()).reload()
    }

    /// By bot. Blocks.
    pub fn check_databases(&self) -> Vec<(String, Result<()>)> {
        let check = |bot: String| {
            let (directory, path) = (self.bots().join(&bot), self.bots().join(&bot).join(DATABASE));
            if !path.exists() {
                return data::refuse_missing(&directory).err().map(|why| (bot, Err(why)));
            }
            Some((bot, insula_store::check_database(&path).map_err(|why| why.context(path.display()))))
        };
        self.bot_names().into_iter().filter_map(check).collect()
    }

    /// The git repositories of Memory's history that could not be moved into a database whole, by bot.
    pub fn leftovers(&self) -> Vec<(String, Leftover)> {
        let of = |bot: String| {
            let found = data::leftovers(&self.bots().join(&bot));
            found.into_iter().map(move |leftover| (bot.clone(), leftover))
        };
        self.bot_names().into_iter().flat_map(of).collect()
    }

    pub(crate) fn create(&self) -> Result<()> {
        let mut private = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
        private.recursive(true).create(&self.0).map_err(|why| explain(&self.0, why).context("the home cannot be made"))
    }

    /// Takes the home for this process until the returned file is dropped, and makes what it lacks.
    pub fn claim(&self) -> Result<File> {
        self.create()?;
        let lock = self.lock()?;
        self.set_address(None)?;
        fs::create_dir_all(self.plugins()).map_err(|why| explain(&self.plugins(), why))?;
        if !self.bots().exists() {
            files::write(&self.bots().join("main/bot.toml"), settings::new_bot("offline", "companion"))?;
        }
        let token = random_hex::<32>()? + "\n";
        for (name, first) in [("insula.toml", settings::NEW_HOST), ("secrets.env", ""), ("token", token.trim())] {
            if !self.0.join(name).exists() {
                files::write(&self.0.join(name), first)?;
            }
        }
        Ok(lock)
    }

    pub(crate) fn lock(&self) -> Result<File> {
        let path = self.0.join("lock");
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
            self.0.display()
        )))
    }

    /// Over a network, the locks and the shared memory that the databases rely on may fail without a sign.
    pub fn network_disk_warning(&self) -> Option<String> {
        let kind = network_file_system(&self.0)?;
        Some(format!("the home is on a network disk ({kind}), where its databases can be damaged"))
    }

    /// Tells commands where to find this process.
    pub fn set_address(&self, address: Option<SocketAddr>) -> Result<()> {
        let path = self.0.join("address");
        match address {
            Some(address) => fs::write(&path, address.to_string()),
            None => fs::remove_file(&path).or_else(|why| if path.exists() { Err(why) } else { Ok(()) }),
        }
        .map_err(|why| explain(&path, why))
    }

    /// An address left by a host that was killed does not count, so that the token never goes to a stranger.
    pub fn running_at(&self) -> Option<SocketAddr> {
        let held = matches!(File::open(self.0.join("lock")).ok()?.try_lock_shared(), Err(TryLockError::WouldBlock));
        fs::read_to_string(self.0.join("address")).ok().filter(|_| held)?.trim().parse().ok()
    }

    pub fn token(&self) -> Result<SecretString> {
        let path = self.0.join("token");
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
