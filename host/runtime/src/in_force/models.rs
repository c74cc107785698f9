//! The provider that a bot asks, and its fallback.

use std::sync::Arc;

use insula_core::{Error, Model, Models};
use insula_providers::{Kind, Provider};
use serde::Serialize;
use utoipa::ToSchema;

use crate::settings::BotSettings;
use crate::shared::{Mode, Shared};

#[derive(Serialize, ToSchema)]
pub struct ProviderInUse {
    pub name: String,
    /// None if there is no provider of that name.
    pub kind: Option<Kind>,
    pub model: Option<String>,
    /// The model is shown the pictures that people send.
    pub images: bool,
    pub fallback: Option<String>,
}

#[derive(Clone)]
pub(crate) struct ChosenModels {
    name: String,
    fallback_name: Option<String>,
    /// Behind those two names, when they were last looked up.
    providers: [Option<Arc<Provider>>; 2],
}

/// The key that names a provider which does not exist, with the fault.
pub(super) fn unknown_provider(shared: &Shared, settings: &BotSettings) -> Option<(&'static str, Error)> {
    let named = [("provider", Some(&settings.provider)), ("fallback_provider", settings.fallback_provider.as_ref())];
    named.into_iter().find_map(|(key, name)| Some((key, shared.providers.get(name?).err()?)))
}

impl ChosenModels {
    pub fn of(shared: &Shared, settings: &BotSettings) -> (Self, Models) {
        Self::look_up(shared, settings.provider.clone(), settings.fallback_provider.clone())
    }

    pub fn look_up(shared: &Shared, name: String, fallback_name: Option<String>) -> (Self, Models) {
        if shared.mode == Mode::Serve {
            [&name].into_iter().chain(&fallback_name).for_each(|name| shared.providers.take_into_use(name));
        }
        let primary = shared.providers.get(&name);
        let fallback = fallback_name.as_ref().and_then(|name| shared.providers.get(name).ok());
        let as_model = |provider: Arc<Provider>| -> Arc<dyn Model> { provider };
        let models = Models { primary: primary.clone().map(as_model), fallback: fallback.clone().map(as_model) };
        (Self { name, fallback_name, providers: [primary.ok(), fallback] }, models)
    }

    /// What is to follow these. A provider that does not exist does not take the place of one that does.
    pub fn next(&self, shared: &Shared, wanted: &BotSettings) -> (Self, Models) {
        if unknown_provider(shared, wanted).is_none() || shared.providers.get(&self.name).is_err() {
            Self::of(shared, wanted)
        } else {
            Self::look_up(shared, self.name.clone(), self.fallback_name.clone())
        }
    }

    pub fn has_providers_of(&self, other: &Self) -> bool {
        let identity = |chosen: &Self| chosen.providers.each_ref().map(|one| one.as_ref().map(Arc::as_ptr));
        identity(self) == identity(other)
    }

    pub fn window(&self) -> Option<u64> {
        self.providers[0].as_ref()?.facts().window
    }

    pub fn view(&self) -> ProviderInUse {
        let primary = self.providers[0].as_ref();
        ProviderInUse {
            name: self.name.clone(),
            kind: primary.map(|provider| provider.config().kind),
            model: primary.map(|provider| provider.facts().maker.model),
            images: primary.is_some_and(|provider| !provider.facts().accepts.is_empty()),
            fallback: self.fallback_name.clone(),
        }
    }
}
