//! The runtime's defaults and limits that clients also need to know.

use insula_core::limits;

/// The Persona of a bot that names none.
pub const PERSONA_PLUGIN: &str = "companion";
/// The bundled World through which the operator chats, and the id that it is mounted under.
pub const TERMINAL: &str = "terminal";
/// The provider that is built in, which a bot has until it is given another.
pub const OFFLINE: &str = "offline";
/// How long earlier versions of Memory's files are kept.
pub const MEMORY_DAYS: u16 = 90;
pub const MEMORY_FILE_BYTES: usize = limits::ATTACHMENT_BYTES;
/// What one guest's own Memory can hold: files, bytes in one, and bytes in all.
pub const GUEST_MEMORY_FILES: usize = 200;
pub const GUEST_MEMORY_FILE_BYTES: usize = 4 << 20;
pub const GUEST_MEMORY_BYTES: usize = 16 << 20;
/// A settings file, or `secrets.env`.
pub const SETTINGS_BYTES: usize = 4 << 20;
