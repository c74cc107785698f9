//! Write Insula Worlds and Personas in Rust.
//!
//! Implement [`Plugin`] (and [`Persona`], for a Persona), hand the type and its manifest to [`export_world!`] or
//! [`export_persona!`], and build a `cdylib` for `wasm32-wasip2`. The modules here are the host's interfaces, which
//! `wit/` documents item by item.
//!
//! A plugin has one thread, and the host calls into it while other calls wait. Keep state in `Cell` and `RefCell`,
//! never hold a borrow across an `.await`, and never block: `std::thread::sleep` stalls the whole plugin.
//!
//! The macros of the `log` crate write to the host's log. In a native build, `testing::FakeHost` stands in for the host.

mod asking;
mod backoff;
mod bindings;
mod builders;
pub mod conversations;
mod error;
#[cfg(target_family = "wasm")]
mod glue;
mod logger;
mod network;
mod page;
mod panics;
mod plugin;
mod quote;
mod signal;
mod tasks;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
pub mod text;
mod tool;

pub use asking::Asking;
pub use backoff::Backoff;
pub use bindings::common::exports::insula::plugin::console::{
    Action, Badge, Lamp, LampState, Link, PageContent, PanelInfo, Storage, Tone,
};
pub use bindings::common::exports::insula::plugin::inbound::{Request, Response};
pub use bindings::common::exports::insula::plugin::lifecycle::{OutsideCheck, OutsideStatus};
pub use bindings::common::exports::insula::plugin::notices::Notice;
pub use bindings::common::exports::insula::plugin::observer::{Answered, Asked, Observation, Place, SessionFacts};
pub use bindings::common::exports::insula::plugin::plugin::{Prompt, PromptVariable, TapEffects, TapMode};
pub use bindings::common::exports::insula::plugin::renderer::{Projection, QueuedCandidate};
pub use bindings::common::exports::insula::plugin::tap::{ArgumentsPiece, Output};
pub use bindings::common::exports::insula::plugin::timer_handler::WakeUp;
pub use bindings::host::insula::plugin::types::{
    Attachment, AttachmentContent, Blob, CallId, Cursor, Error, Event, EventTag, Instant, NewAttachment, NewEvent,
    Origin, Pair, StateWrite, Timer, ToolCall, ToolResult, ToolTag, Trigger, Turn, TurnOutcome, Usage,
};
#[cfg(target_family = "wasm")]
pub use bindings::host::insula::plugin::{
    ask, calls, clock, events, history, http, memory, mind, model, mount, process, secrets, state, tcp, timers,
    websocket,
};
pub use bindings::host::insula::plugin::{attachments, cognition, context, folders};
pub use bindings::persona::exports::insula::plugin::persona::{
    EventDelivery, Segment, Session, ToolChoice, WorldPrompt,
};
pub use bindings::persona::exports::insula::plugin::persona_hooks::{
    HandoffRequest, Moment, Opening, Recovery, Tail, WorldChange, WorldNotice,
};
pub use bindings::persona::exports::insula::plugin::thinker::Task;
pub use error::Result;
pub use page::Language;
pub use plugin::{Exported, Persona, Plugin};
pub use quote::quote;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use signal::Signal;
pub use tasks::{cancellable, sleep, spawn, timeout, unless};
#[cfg(not(target_family = "wasm"))]
pub use testing::{
    imports::{ask, calls, clock, events, history, memory, mind, model, mount, process, secrets, state, timers},
    network::{http, tcp, websocket},
};
pub use tool::{NoArguments, Tool};

#[doc(hidden)]
pub mod __private {
    pub use crate::bindings::{common, persona};
    #[cfg(target_family = "wasm")]
    pub use crate::glue::{Exports, manifest_bytes};
    pub use crate::logger::install as install_logger;
}

/// The operator's settings, with the defaults of the manifest's schema filled in.
pub fn settings<T: DeserializeOwned>() -> Result<T> {
    serde_json::from_str(&mount::settings()).map_err(|why| Error::Invalid(format!("the settings do not fit: {why}")))
}

/// Reads a value that [`save`] stored.
pub async fn load<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
    Ok(state::get(key.into()).await?.map(|bytes| serde_json::from_slice(&bytes)).transpose()?)
}

/// Stores a value in the mount's state, as JSON.
pub async fn save(key: &str, value: &impl Serialize) -> Result<()> {
    state::write(vec![StateWrite::json(key, value)?]).await
}

/// Fills in one of the plugin's prompts, as the operator has it. Not available during `start`.
pub async fn render_prompt(key: &str, variables: &[(&str, &str)]) -> Result<String> {
    mount::render_prompt(key.into(), variables.iter().map(|(name, value)| Pair::new(*name, *value)).collect()).await
}

/// Exports a [`Plugin`] as a World.
///
/// The manifest is TOML, as a literal or an `include_str!`. Its `api`, `kind` and `version` are filled in.
#[macro_export]
macro_rules! export_world {
    ($plugin:ty, $manifest:expr $(,)?) => {
        $crate::__export_plugin!($plugin, "world", $manifest, common);
    };
}

/// Exports a [`Persona`]. The manifest is as for [`export_world!`].
#[macro_export]
macro_rules! export_persona {
    ($plugin:ty, $manifest:expr $(,)?) => {
        $crate::__export_plugin!($plugin, "persona", $manifest, common, persona);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export_plugin {
    ($plugin:ty, $kind:literal, $manifest:expr, $($exports:ident),+) => {
        impl $crate::Exported for $plugin {
            const MANIFEST: &str =
                concat!("api = 1\nkind = \"", $kind, "\"\nversion = \"", env!("CARGO_PKG_VERSION"), "\"\n", $manifest);

            fn get() -> &'static Self {
                thread_local!(static INSTANCE: &'static $plugin = {
                    $crate::__private::install_logger();
                    Box::leak(Box::default())
                });
                INSTANCE.with(|instance| *instance)
            }
        }
        // A native build, as for unit tests, cannot link the names of component exports.
        #[cfg(target_family = "wasm")]
        #[allow(unsafe_code)]
        const _: () = {
            const TEXT: &str = <$plugin as $crate::Exported>::MANIFEST;
            #[unsafe(link_section = "insula-manifest")]
            #[used]
            static MANIFEST: [u8; TEXT.len()] = $crate::__private::manifest_bytes(TEXT);
            type Exports = $crate::__private::Exports<$plugin>;
            $($crate::__private::$exports::export!(Exports);)+
        };
        #[cfg(not(target_family = "wasm"))]
        const _: fn() -> &'static $plugin = <$plugin as $crate::Exported>::get;
    };
}
