//! What is wanted: the host's and the bots' settings, secrets and prompts, behind a trait. Files hold them.

mod contract;
mod files;
#[cfg(test)]
mod reading_tests;
mod secret_lines;
mod secrets;
#[cfg(test)]
mod tests;

pub(crate) use contract::{Catalog, Changes, Entry, NOTHING, Presence, PromptTexts, SETTLE};
pub(crate) use files::FileCatalog;
pub(crate) use secret_lines::{SecretChange, parse_secrets};
pub(crate) use secrets::{MountSecrets, Vault, exposed};
