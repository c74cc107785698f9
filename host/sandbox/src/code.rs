//! A compiled and linked plugin, shared by all its mounts.

use std::sync::Arc;

use insula_core::{Error, Result};
use wasmtime::Store;
use wasmtime::component::{Instance, InstancePre};

use crate::bindings::guest;
use crate::engine::{Compiled, Engine};
use crate::imports::State;
use crate::manifest::{Manifest, PluginKind, REBUILD};
use crate::wasm::root_cause;

/// Declares the exported interfaces that the host looks up: where each is in a component, and each in an instance.
macro_rules! exports {
    ($($name:ident),*) => {
        struct Indices {
            $($name: Option<guest::$name::GuestIndices>,)*
        }

        pub(crate) struct Exports {
            $(pub $name: Option<guest::$name::Guest>,)*
        }

        impl Indices {
            fn find(pre: &InstancePre<State>) -> wasmtime::Result<Self> {
                // wasmtime matches by semver, so this also finds an export of any other 1.x.
                let exported = |name: &str| {
                    let interface = format!("insula:plugin/{}@1.0.0", name.replace('_', "-"));
                    pre.component().get_export_index(None, &interface).is_some()
                };
                Ok(Self { $($name: exported(stringify!($name)).then(|| guest::$name::GuestIndices::new(pre)).transpose()?,)* })
            }

            fn load(&self, store: &mut Store<State>, instance: &Instance) -> wasmtime::Result<Exports> {
                Ok(Exports { $($name: self.$name.as_ref().map(|found| found.load(&mut *store, instance)).transpose()?,)* })
            }
        }
    };
}

exports!(
    plugin,
    lifecycle,
    timer_handler,
    renderer,
    notices,
    tap,
    observer,
    chat,
    inbound,
    inbound_socket,
    console,
    panel,
    persona,
    persona_hooks,
    fork_hooks,
    thinker
);

pub(crate) struct Code {
    pub engine: Arc<Engine>,
    pub manifest: Arc<Manifest>,
    pub digest: String,
    pre: InstancePre<State>,
    indices: Indices,
    /// Keeps its libraries where other plugins find them.
    _compiled: Compiled,
}

impl Code {
    pub fn link(engine: Arc<Engine>, manifest: Arc<Manifest>, digest: String, compiled: &Compiled) -> Result<Self> {
        let pre = compiled.link(&engine);
        let pre =
            pre.map_err(|why| Error::invalid(format!("it needs something that this Insula does not provide, so it was built for another WIT: {why}; {REBUILD}")))?;
        let indices = Indices::find(&pre);
        let indices = indices
            .map_err(|why| Error::invalid(format!("it was built for another WIT: {}; {REBUILD}", root_cause(&why))))?;
        if indices.plugin.is_none() {
            return Err(Error::invalid(format!(
                "it does not export `insula:plugin/plugin@1.x`, so it was built for another WIT; {REBUILD}"
            )));
        }
        if manifest.kind == PluginKind::Persona && indices.persona.is_none() {
            return Err(Error::invalid(
                "its manifest calls it a Persona, but it does not export `insula:plugin/persona`",
            ));
        }
        Ok(Self { engine, manifest, digest, pre, indices, _compiled: compiled.clone() })
    }

    pub fn can_sleep(&self) -> bool {
        self.manifest.can_sleep(self.indices.lifecycle.is_some())
    }

    pub async fn instantiate(&self, store: &mut Store<State>) -> wasmtime::Result<Exports> {
        let instance = self.pre.instantiate_async(&mut *store).await?;
        self.indices.load(store, &instance)
    }
}
