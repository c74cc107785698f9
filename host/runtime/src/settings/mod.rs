//! What `insula.toml` and `bot.toml` say: text in, settings or a located error out. Nothing here touches a file.

mod bot;
mod conversations;
mod editing;
mod host;
mod logs;
mod misfits;
mod mount;
mod mount_limits;
mod mount_tables;
mod parsing;
mod patterns;
mod preferences;
#[cfg(test)]
mod tests;
mod zone;

pub use bot::Retention;
pub(crate) use bot::{BotSettings, ContextSettings, new_bot};
pub use conversations::ConversationSettings;
pub(crate) use editing::{edit, must_be_mended, remove_entry, set_entry, set_table, set_text};
pub(crate) use host::NEW_HOST;
pub use host::{HostSettings, check_provider_name};
pub(crate) use logs::LogSettings;
pub use logs::{LogArea, LogLevel};
pub(crate) use misfits::checked_config;
pub(crate) use mount::MountSettings;
pub use mount_limits::{LimitChanges, MountLimits, present};
pub(crate) use mount_tables::{clear_aside, set_aside, set_persona, set_world};
pub(crate) use parsing::{Checked, fault_at, parse};
pub use preferences::Preferences;
pub(crate) use preferences::check_waits;
