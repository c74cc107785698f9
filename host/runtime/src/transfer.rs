//! What another crate needs to move a bot into a home or out of it, whether or not a host runs there.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chrono_tz::Tz;
use insula_core::{Batching, ConversationId, Error, MountSpec, Result};
use insula_providers::ProviderConfig;
use insula_store::BotStore;
use secrecy::SecretString;
use tempfile::TempDir;

use crate::catalog::{Entry, NOTHING, Vault, parse_secrets};
pub use crate::files::{explain, read_text, rename};
use crate::home::{Home, data};
pub use crate::settings::check_provider_name;
use crate::settings::{self, BotSettings, ContextSettings, HostSettings};
pub use crate::spelling::closest;
use crate::{files, masking, memory};

const STAGING: &str = ".import-";

/// By name.
pub type Secrets = BTreeMap<String, SecretString>;

/// Reads a file in the form of `secrets.env`. One that is absent is empty.
pub fn read_secrets(path: &Path) -> Result<Secrets> {
    parse_secrets(&path.display().to_string(), &read_text(path)?.unwrap_or_default())
}

pub struct FirstSettings {
    pub provider: String,
    pub persona: String,
    pub zone: Tz,
    pub batching: Batching,
    pub keep_past_thinking: Option<bool>,
}

/// What a bot brings along for the whole home.
#[derive(Default)]
pub struct Additions {
    pub providers: BTreeMap<String, ProviderConfig>,
    pub secrets: Secrets,
}

impl Additions {
    /// If anything fails, the two files are put back as they were.
    fn save_then(self, home: &Home, finish: impl FnOnce() -> Result<()>) -> Result<()> {
        let paths = ["insula.toml", "secrets.env"].map(|name| home.path().join(name));
        let before = paths.each_ref().map(|path| std::fs::read(path).ok());
        let save = || {
            let secrets: Vec<_> = self.secrets.into_iter().map(|(name, value)| (name, Some(value))).collect();
            Vault::new(home.catalog().clone()).change(&secrets)?;
            if !self.providers.is_empty() {
                home.catalog().replace(Entry::Host, Some(NOTHING), Some(settings::NEW_HOST))?;
                home.catalog().edit::<HostSettings>(Entry::Host, |document| {
                    self.providers
                        .iter()
                        .try_for_each(|(name, config)| settings::set_entry(document, "providers", name, config))
                })?;
            }
            finish()
        };
        save().inspect_err(|_| {
            for (path, old) in paths.iter().zip(&before) {
                let _the_first_error_is_the_one_to_tell = match old {
                    Some(bytes) => files::write(path, bytes).is_ok(),
                    None => std::fs::remove_file(path).is_ok(),
                };
            }
        })
    }
}

/// A bot that is put together in a hidden directory, and joins the home by one rename. Dropped, it leaves nothing.
pub struct Arrival {
    home: Home,
    name: String,
    // These are dropped in this order.
    store: Arc<dyn BotStore>,
    staging: TempDir,
    _lock: File,
}

impl Arrival {
    pub async fn begin(home: &Home, name: &str) -> Result<Self> {
        MountSpec::check_id(name)?;
        if home.bot_directory(name).exists() {
            return Err(Error::conflict(format!("there is already a bot {name:?}; choose another name with --bot")));
        }
        home.create()?;
        let lock = File::create(home.path().join("import.lock")).map_err(|why| explain(home.path(), why))?;
        lock.try_lock().map_err(|_| Error::conflict("another import into this home is under way"))?;
        for entry in fs::read_dir(home.path()).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(STAGING) {
                let _left_by_a_killed_import = fs::remove_dir_all(entry.path());
            }
        }
        let staging = tempfile::Builder::new()
            .prefix(STAGING)
            .tempdir_in(home.path())
            .map_err(|why| explain(home.path(), why))?;
        let directory = staging.path().join(name);
        fs::create_dir_all(directory.join("data")).map_err(|why| explain(&directory, why))?;
        let store = data::database(&directory).open().await?;
        Ok(Self { home: home.clone(), name: name.into(), store, staging, _lock: lock })
    }

    fn directory(&self) -> PathBuf {
        self.staging.path().join(&self.name)
    }

    pub fn store(&self) -> &dyn BotStore {
        &*self.store
    }

    /// Where Memory's files go.
    pub fn memory(&self) -> PathBuf {
        self.directory().join("memory")
    }

    /// For files that are not to come along. It may not exist yet.
    pub fn scratch(&self) -> PathBuf {
        self.staging.path().join(".scratch")
    }

    /// Reads a bare git repository as Memory's history. Returns a line for each thing that was left out.
    pub async fn adopt_history(&self, repository: PathBuf) -> Result<Vec<String>> {
        memory::read_repository(&self.store.memory_history(&ConversationId::MAIN), repository).await
    }

    pub fn write_prompt(&self, mount: &str, key: &str, text: &str) -> Result<()> {
        files::write(&self.directory().join("prompts").join(mount).join(format!("{key}.md")), text)
    }

    pub fn write_settings(&self, first: FirstSettings) -> Result<()> {
        let file = self.directory().join("bot.toml");
        let text = settings::new_bot(&first.provider, &first.persona);
        let edited = settings::edit::<BotSettings>(&file.display().to_string(), &text, |document| {
            settings::set_text(document, "timezone", Some(first.zone.name()));
            document["one_mind"] = toml_edit::value(true);
            if first.batching != Batching::default() {
                settings::set_table(document.as_table_mut(), "batching", &first.batching)?;
            }
            let context = first.keep_past_thinking.map(|keep_past_thinking| ContextSettings { keep_past_thinking });
            context.iter().try_for_each(|context| settings::set_table(document.as_table_mut(), "context", context))
        });
        files::write(&file, edited?.0)
    }

    pub fn providers_of_home(&self) -> Result<BTreeMap<String, ProviderConfig>> {
        let has_settings = self.home.catalog().read(Entry::Host)?.is_some();
        Ok(if has_settings { self.home.settings()?.providers } else { BTreeMap::new() })
    }

    pub fn secrets_of_home(&self) -> Result<Secrets> {
        let catalog = self.home.catalog();
        parse_secrets(&catalog.place(Entry::Secrets), &catalog.text(Entry::Secrets)?)
    }

    pub fn join(self, additions: Additions) -> Result<()> {
        let (directory, bot) = (self.directory(), self.home.bot_directory(&self.name));
        drop(self.store);
        data::expect_database(&directory)?;
        additions.save_then(&self.home, || {
            fs::create_dir_all(self.home.bots())
                .and_then(|()| rename(&directory, &bot))
                .map_err(|why| explain(&bot, why))
        })
    }
}

/// A bot whose data is read to be taken elsewhere. It may be running.
pub struct Departure {
    pub bot: String,
    pub zone: Tz,
    pub store: Arc<dyn BotStore>,
}

impl Departure {
    /// With no name, the home's only bot. From here on, masking knows the home's secrets.
    pub async fn open(home: &Home, name: Option<&str>) -> Result<Self> {
        masking::remember_home(home);
        let bot = home.bot_named(name)?;
        let directory = home.bot_directory(&bot);
        let zone = home.catalog().settings::<BotSettings>(Entry::Bot(&bot))?.zone();
        data::refuse_missing(&directory)?;
        let database = data::database(&directory);
        if !database.exists() {
            return Err(Error::not_found(format!(
                "the bot {bot:?} has no database yet, so there is nothing to export"
            )));
        }
        Ok(Self { bot, zone, store: database.open().await? })
    }
}
