//! The providers of `insula.toml`, which all bots share.

use std::collections::BTreeMap;
use std::sync::{Arc, Once, Weak};
use std::time::Duration;

use insula_core::{Error, Model, Result};
use insula_providers::{Figures, Kind, Provider, ProviderConfig};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use utoipa::ToSchema;

use crate::catalog::Vault;
use crate::defaults::OFFLINE;
use crate::files;
use crate::settings::HostSettings;
use crate::spelling::closest;

const FIRST_DETECT_DELAY: Duration = Duration::from_secs(5);
const LONGEST_DETECT_DELAY: Duration = Duration::from_secs(10 * 60);

struct Entry {
    provider: Arc<Provider>,
    key: Option<SecretString>,
    detecting: Once,
}

#[derive(Default)]
pub(crate) struct Providers(Mutex<BTreeMap<String, Arc<Entry>>>);

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProviderView {
    pub name: String,
    pub kind: Kind,
    pub model: String,
    pub window: Option<u64>,
    /// It names a secret that has no value.
    pub key_missing: bool,
    /// Its table in `insula.toml`, with that file's key names.
    #[schema(value_type = Object)]
    pub settings: ProviderConfig,
    /// Its price, limits and image support, and where each comes from.
    pub figures: Figures,
    /// Of `settings`. A save that gives it is refused if they have changed since.
    pub revision: String,
}

impl Providers {
    /// A provider whose settings and key are unchanged stays the same object. One that goes stops once it is unused.
    /// Returns whether any has changed.
    pub fn update(&self, settings: &HostSettings, secrets: &Vault) -> bool {
        let mut entries = self.0.lock();
        let offline = (OFFLINE.to_owned(), ProviderConfig::default());
        let wanted = [offline].into_iter().chain(settings.providers.clone()).map(|(name, config)| {
            let from_environment = |name| std::env::var(name).ok().map(SecretString::from);
            let key = config.secret.as_ref().and_then(|name| secrets.get(name).or_else(|| from_environment(name)));
            let exposed = |key: &Option<SecretString>| key.as_ref().map(|key| key.expose_secret().to_owned());
            let same =
                entries.get(&name).filter(|old| *old.provider.config() == config && exposed(&old.key) == exposed(&key));
            let new = || {
                Arc::new(Entry {
                    provider: Provider::new(&name, config.clone(), key.clone()),
                    key: key.clone(),
                    detecting: Once::new(),
                })
            };
            let entry = same.cloned().unwrap_or_else(new);
            (name, entry)
        });
        let wanted: BTreeMap<String, Arc<Entry>> = wanted.collect();
        let is_same = entries.values().map(Arc::as_ptr).eq(wanted.values().map(Arc::as_ptr));
        *entries = wanted;
        !is_same
    }

    fn entry(&self, name: &str) -> Result<Arc<Entry>> {
        let entries = self.0.lock();
        entries.get(name).cloned().ok_or_else(|| {
            let advice = closest(name, entries.keys().map(String::as_str))
                .map_or_else(|| "add it, or choose another".into(), |meant| format!("did you mean {meant:?}?"));
            Error::not_found(format!("there is no provider {name:?} in insula.toml; {advice}"))
        })
    }

    pub fn get(&self, name: &str) -> Result<Arc<Provider>> {
        Ok(self.entry(name)?.provider.clone())
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.lock().contains_key(name)
    }

    pub fn names(&self) -> Vec<String> {
        self.0.lock().keys().cloned().collect()
    }

    /// Begins finding out its window. Providers that no bot uses are left alone.
    pub fn take_into_use(&self, name: &str) {
        if let Ok(entry) = self.entry(name) {
            entry.detecting.call_once(|| drop(tokio::spawn(detect(name.into(), Arc::downgrade(&entry.provider)))));
        }
    }

    pub fn views(&self) -> Vec<ProviderView> {
        let view = |(name, entry): (&String, &Arc<Entry>)| {
            let (facts, settings) = (entry.provider.facts(), entry.provider.config().clone());
            let key_missing = settings.secret.is_some() && entry.key.is_none();
            ProviderView {
                name: name.clone(),
                kind: settings.kind,
                model: facts.maker.model,
                window: facts.window,
                key_missing,
                figures: entry.provider.figures(),
                revision: files::revision_of(&settings),
                settings,
            }
        };
        self.0.lock().iter().map(view).collect()
    }

    pub async fn stop(&self) {
        let entries: Vec<_> = self.0.lock().values().cloned().collect();
        futures::future::join_all(entries.iter().map(|entry| entry.provider.stop())).await;
    }
}

/// A server may be down at first, and Ollama knows a model's window only once it has loaded it.
async fn detect(name: String, provider: Weak<Provider>) {
    let mut delay = FIRST_DETECT_DELAY;
    while let Some(provider) = provider.upgrade() {
        match provider.detect().await {
            Ok(found) if found.tools == Some(false) => {
                return tracing::error!(
                    "the model of the provider `{name}` cannot call tools, so a bot on it cannot speak"
                );
            }
            Ok(found) if found.ollama.is_some() => match provider.window_advice() {
                Some(advice) => return tracing::warn!("the provider `{name}`: {advice}"),
                None if found.window.is_some() => return,
                None => {}
            },
            // The model may not have been pulled yet.
            Ok(found) if found.window.is_none() && provider.config().preset.as_deref() == Some("ollama") => {}
            Ok(_) => return,
            Err(why) => tracing::debug!("the window of the provider `{name}` is not known yet: {why}"),
        }
        drop(provider);
        tokio::time::sleep(delay).await;
        delay = LONGEST_DETECT_DELAY.min(delay * 2);
    }
}
