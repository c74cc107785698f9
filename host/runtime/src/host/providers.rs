//! What the operator does to the providers of `insula.toml`.

use std::sync::Arc;
use std::time::Duration;

use insula_core::{Error, Model, Probe, Result};
use insula_providers::{Figures, ModelInfo, Provider, ProviderConfig};
use secrecy::SecretString;
use toml_edit::DocumentMut;

use super::bots::Listed;
use super::household::Household;
use crate::catalog::{Entry, NOTHING};
use crate::defaults::OFFLINE;
use crate::files;
use crate::settings::{self, HostSettings, check_provider_name};

const DETECT_BEFORE_TEST: Duration = Duration::from_secs(5);

fn unavailable(why: insula_core::ModelError) -> Error {
    Error::unavailable(why.message)
}

/// Adds or replaces a provider. A key is stored under the name in its `secret`, or one made from its own.
pub(super) async fn save(
    house: &Household,
    name: &str,
    mut config: ProviderConfig,
    key: Option<SecretString>,
    revision: Option<&str>,
) -> Result<()> {
    check_provider_name(name)?;
    if key.is_some() {
        config.secret.get_or_insert_with(|| format!("{}_API_KEY", name.to_uppercase().replace('-', "_")));
    }
    config.check().map_err(Error::invalid)?;
    house
        .edit_and_wait(|| {
            let saved = house.shared.home.settings().map_err(settings::must_be_mended)?;
            let now = saved.providers.get(name).map_or(NOTHING.into(), files::revision_of);
            if revision == Some(NOTHING) && now != NOTHING {
                return Err(Error::conflict(format!("there is already a provider {name:?}; choose another name")));
            }
            files::refuse_other_revision(&format!("the provider `{name}`"), &now, revision)?;
            let key = config.secret.clone().zip(key).map(|(name, key)| (name, Some(key)));
            house.shared.secrets.change(key.as_slice())?;
            let set = |document: &mut DocumentMut| settings::set_entry(document, "providers", name, &config);
            house.shared.catalog.edit::<HostSettings>(Entry::Host, set).map(drop)
        })
        .await
}

pub(super) async fn remove(house: &Household, name: &str) -> Result<()> {
    house.shared.providers.get(name)?;
    let is_user = |bot: &Listed| match bot {
        Listed::Awake(bot) => bot.uses_provider(name),
        Listed::Asleep(sleeper) => sleeper.providers().any(|used| used == name),
    };
    let user = house.bots.all().into_iter().find(|(_, bot)| bot.as_ref().is_ok_and(is_user)).map(|(bot, _)| bot);
    match user {
        _ if name == OFFLINE => return Err(Error::invalid("`offline` is built in and cannot be removed")),
        Some(bot) => {
            return Err(Error::conflict(format!("the bot `{bot}` uses {name:?}; give it another provider first")));
        }
        None => {}
    }
    let remove = |document: &mut DocumentMut| {
        settings::remove_entry(document, "providers", name);
        Ok(())
    };
    house.edit_and_wait(|| house.shared.catalog.edit::<HostSettings>(Entry::Host, remove).map(drop)).await
}

pub(super) async fn models(house: &Household, name: &str) -> Result<Vec<ModelInfo>> {
    house.shared.providers.get(name)?.models().await.map_err(unavailable)
}

/// Lists an endpoint's models before it has been saved, and so before a model has been chosen.
pub(super) async fn endpoint_models(
    house: &Household,
    config: ProviderConfig,
    key: Option<SecretString>,
) -> Result<Vec<ModelInfo>> {
    let stored = || config.secret.as_ref().and_then(|name| house.shared.secrets.get(name));
    Provider::new("new", config.clone(), key.or_else(stored)).models().await.map_err(unavailable)
}

/// One call, on a bot's ledger. Also returns the provider's figures as they are then known.
pub(super) async fn test(house: &Household, name: &str, bot: &str) -> Result<(Probe, Figures)> {
    let (provider, bot) = (house.shared.providers.get(name)?, house.bots.wake(bot, true).await?);
    // Whether it takes pictures decides what is sent. A server that cannot say is no fault.
    let _unknown = tokio::time::timeout(DETECT_BEFORE_TEST, provider.detect()).await;
    let probe = bot.core().probe(provider.clone()).await?;
    let model: Arc<dyn Model> = provider.clone();
    for bot in house.bots.awake() {
        bot.core().note_working(&model).await;
    }
    // Again, as the call may have made the server load the model.
    let _unknown = provider.detect().await;
    Ok((probe, provider.figures()))
}
