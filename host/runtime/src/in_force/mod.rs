//! The settings, models and prompts that a running bot has, which after a bad edit are not what the catalog says.
//!
//! A change of them waits for no turn and no plugin, so it goes through no queue.

mod models;
mod prompts;
mod settings;

pub(crate) use models::ChosenModels;
pub use models::ProviderInUse;
pub(crate) use prompts::Overrides;
pub(crate) use settings::SettingsInForce;
