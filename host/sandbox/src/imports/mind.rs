//! What only a Persona may import. Core refuses a World that tries.

use insula_core::{Error, ForkSpec, Gate};
use wasmtime::component::Accessor;

use super::serving::{Imports, Reply, awaiting_fork, loan, own_host};
use super::state::State;
use crate::bindings::host::{context, memory, mind};
use crate::bindings::wit;
use crate::convert::{entries, records};

impl mind::Host for State {
    fn request_handoff(&mut self) -> bool {
        self.host().and_then(|host| host.request_handoff()).unwrap_or(false)
    }

    fn request_clear(&mut self) {
        let _denied = self.host().and_then(|host| host.request_clear());
    }

    fn session(&mut self, id: String) -> Reply<mind::SessionInfo> {
        let info = self.host()?.session(&id)?;
        Ok(mind::SessionInfo {
            running: info.running as u32,
            estimated_tokens: info.estimated_tokens,
            fixed_tokens: info.fixed_tokens,
            hard_tokens: info.hard_tokens,
        })
    }

    fn snapshot(&mut self) -> Vec<context::Entry> {
        entries(&self.host().and_then(|host| host.snapshot()).unwrap_or_default())
    }

    fn tools_tagged(&mut self, tag: wit::ToolTag) -> Vec<String> {
        self.host().and_then(|host| host.tools_tagged(tag.into())).unwrap_or_default()
    }

    fn cancel_fork(&mut self, key: String) -> bool {
        self.host().and_then(|host| host.cancel_fork(&key)).unwrap_or(false)
    }

    fn current_gate(&mut self) -> Option<mind::Gate> {
        let Gate { id, keyword, overflow_limit } = self.host().and_then(|host| host.gate()).ok()??;
        Some(mind::Gate { id, keyword, overflow_limit })
    }
}

impl<T> mind::HostWithStore<T> for Imports {
    async fn run_fork(store: &Accessor<T, Self>, fork: mind::Fork, within: Option<u64>) -> Reply<String> {
        let _loan = loan(store, &fork)?;
        let mind::Fork { key, session, context, tools, stop_test, wrap_up_hint, cap_note, nudge } = fork;
        let context = records(context);
        let spec =
            ForkSpec { key, session, context, tools, stop_test, wrap_up_hint, cap_note, nudge, single_call: false };
        Ok(awaiting_fork(store, own_host(store)?.fork(spec, within)).await?)
    }

    async fn complete(
        store: &Accessor<T, Self>,
        session: String,
        context: Vec<context::Entry>,
        within: Option<u64>,
    ) -> Reply<String> {
        let _loan = loan(store, (&session, &context))?;
        Ok(awaiting_fork(store, own_host(store)?.complete(session, records(context), within)).await?)
    }

    async fn set_gate(store: &Accessor<T, Self>, gate: mind::Gate) -> Reply<()> {
        let mind::Gate { id, keyword, overflow_limit } = gate;
        Ok(own_host(store)?.set_gate(Gate { id, keyword, overflow_limit }).await?)
    }

    async fn clear_gate(store: &Accessor<T, Self>, id: String, deliver: bool) -> Reply<bool> {
        let _loan = loan(store, &id)?;
        Ok(own_host(store)?.clear_gate(&id, deliver).await?)
    }
}

/// Letter case and stray separators are ignored, because some file systems ignore them.
fn is_protected<T>(store: &Accessor<T, Imports>, path: &str) -> bool {
    let plain = |path: &str| {
        let parts = path.split(['/', '\\']).map(str::trim).filter(|part| !["", "."].contains(part));
        parts.map(str::to_lowercase).collect::<Vec<_>>()
    };
    store.with(|mut access| access.get().terms.manifest.protected.iter().any(|known| plain(known) == plain(path)))
}

fn refuse_protected<T>(store: &Accessor<T, Imports>, path: &str) -> Reply<()> {
    if is_protected(store, path) {
        Err(Error::denied(format!("{path} is protected: it can be edited, but not moved or deleted")).into())
    } else {
        Ok(())
    }
}

impl memory::Host for State {}

impl<T> memory::HostWithStore<T> for Imports {
    async fn files(store: &Accessor<T, Self>) -> Reply<Vec<memory::File>> {
        let files = own_host(store)?.memory()?.files().await?;
        Ok(files
            .into_iter()
            .map(|file| memory::File { path: file.path, size: file.size, modified: file.modified })
            .collect())
    }

    async fn read(store: &Accessor<T, Self>, path: String) -> Reply<Vec<u8>> {
        let _loan = loan(store, &path)?;
        Ok(own_host(store)?.memory()?.read(&path).await?.bytes.into())
    }

    async fn read_text(store: &Accessor<T, Self>, path: String) -> Reply<String> {
        let _loan = loan(store, &path)?;
        Ok(own_host(store)?.memory()?.read_text(&path).await?)
    }

    async fn write(store: &Accessor<T, Self>, path: String, bytes: Vec<u8>) -> Reply<()> {
        let _loan = loan(store, (&path, &bytes))?;
        own_host(store)?.memory()?.write(&path, bytes.into()).await?;
        if is_protected(store, &path) {
            own_host(store)?.description_changed();
        }
        Ok(())
    }

    async fn rename(store: &Accessor<T, Self>, path: String, to: String) -> Reply<()> {
        let _loan = loan(store, (&path, &to))?;
        refuse_protected(store, &path)?;
        Ok(own_host(store)?.memory()?.rename(&path, &to).await?)
    }

    async fn delete(store: &Accessor<T, Self>, path: String) -> Reply<()> {
        let _loan = loan(store, &path)?;
        refuse_protected(store, &path)?;
        Ok(own_host(store)?.memory()?.delete(&path).await?)
    }
}
