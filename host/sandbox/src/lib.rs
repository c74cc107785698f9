//! Runs Personas and Worlds as WebAssembly components, behind Core's traits.
//!
//! A `Library` lists plugin files by their manifests, an `Engine` compiles them, and a `WasmPlugin` is one mount of
//! one: it supervises an instance, which has a task and a store to itself.

mod accepted;
mod bindings;
mod code;
mod compiler;
mod convert;
mod description;
mod engine;
mod exports;
mod folders;
mod grants;
mod guests;
mod handles;
mod heap;
mod imports;
mod inbound;
mod instance;
mod library;
mod log_budget;
mod manifest;
mod metering;
mod mount;
mod network;
mod observer;
mod output;
mod page;
mod plugin;
mod process;
mod supervisor;
mod terms;
mod traffic;
mod translations;
mod wasm;

pub use compiler::{PLUGIN_BYTES, compile_if_asked};
pub use engine::Engine;
pub use grants::{Grant, SecretSpec};
pub use heap::{limit_arenas, return_free_memory};
pub use inbound::{Admission, INBOUND_BODY_BYTES, InboundRequest, InboundResponse, admission};
pub use library::{Bundled, Library, PluginFile, read_plugin};
pub use manifest::{Guests, MANIFEST_SECTION, Manifest, PluginKind, interfaces_of};
pub use metering::Limits;
pub use mount::Change;
pub use network::{Io, accept_key};
pub use page::{Action, Badge, Lamp, LampState, Link, Page, Storage};
pub use plugin::WasmPlugin;
pub use process::{ProgramConfinement, is_enforced as can_confine_programs, program_confinement, programs_ended};
pub use supervisor::Health;
pub use terms::{Environment, GuestFolder, Secrets};
pub use translations::{TRANSLATIONS_SECTION, Translations, parse_translations, translation_sections};
