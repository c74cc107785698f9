//! The `secret` grant. A plugin holds a name; the value stays outside unless it was granted that too.

use std::sync::Arc;

use insula_core::{Error, Result, limits};
use secrecy::ExposeSecret;
use wasmtime::component::{Accessor, Resource};

use super::serving::{Imports, Reply, lent};
use super::state::State;
use crate::bindings::host::secrets;
use crate::grants::SecretSpec;
use crate::handles::SecretHandle;
use crate::output::printable;
use crate::terms::Secrets;

/// Each rewrites the file, and has every bot look at its settings again.
const WRITES_A_MINUTE: usize = 20;

pub(super) fn names<T>(
    store: &Accessor<T, Imports>,
    handles: &[Resource<SecretHandle>],
) -> wasmtime::Result<Vec<String>> {
    store.with(|mut access| handles.iter().map(|handle| Ok(access.get().table.get(handle)?.0.clone())).collect())
}

fn secrets_if(state: &State, name: &str, may: impl Fn(&SecretSpec) -> bool, lacking: &str) -> Result<Arc<dyn Secrets>> {
    match state.terms.manifest.secrets.get(name).zip(state.terms.environment.secrets.as_ref()) {
        Some((spec, secrets)) if may(spec) => Ok(secrets.clone()),
        Some(_) => Err(state.terms.deny(format!("the secret {name:?} is not granted as {lacking}"))),
        None => Err(state.terms.deny(format!("the mount has no secret named {:?}", printable(name)))),
    }
}

fn secrets_to_write(state: &mut State, name: &str) -> Result<Arc<dyn Secrets>> {
    let secrets = secrets_if(state, name, |spec| spec.writable, "writable")?;
    state.secret_writes.retain(|at| at.elapsed().as_secs() < 60);
    limits::at_most("secrets stored in a minute", state.secret_writes.len() + 1, WRITES_A_MINUTE)?;
    state.secret_writes.push(tokio::time::Instant::now());
    Ok(secrets)
}

impl secrets::Host for State {
    fn open(&mut self, name: String) -> wasmtime::Result<Reply<Resource<SecretHandle>>> {
        match secrets_if(self, &name, |_| true, "") {
            Ok(_) => Ok(Ok(self.table.push(SecretHandle(name))?)),
            Err(why) => Ok(Err(why.into())),
        }
    }
}

impl secrets::HostSecret for State {
    fn is_set(&mut self, secret: Resource<SecretHandle>) -> wasmtime::Result<bool> {
        let SecretHandle(name) = self.table.get(&secret)?;
        Ok(secrets_if(self, name, |_| true, "").is_ok_and(|secrets| secrets.get(name).is_some()))
    }

    fn reveal(&mut self, secret: Resource<SecretHandle>) -> wasmtime::Result<Reply<String>> {
        let SecretHandle(name) = self.table.get(&secret)?;
        let unset = || Error::not_found(format!("the secret {name:?} has no value"));
        let value = secrets_if(self, name, |spec| spec.readable, "readable")
            .and_then(|secrets| secrets.get(name).ok_or_else(unset));
        Ok(value.map(|value| value.expose_secret().into()).map_err(Into::into))
    }

    fn drop(&mut self, secret: Resource<SecretHandle>) -> wasmtime::Result<()> {
        self.release(secret)
    }
}

impl<T> secrets::HostWithStore<T> for Imports {
    async fn store(store: &Accessor<T, Self>, name: String, value: String) -> wasmtime::Result<Reply<()>> {
        let _loan = lent!(store, (&name, &value));
        let secrets = store.with(|mut access| secrets_to_write(access.get(), &name));
        let stored = tokio::task::spawn_blocking(move || secrets?.set(&name, value.into())).await?;
        Ok(stored.map_err(Into::into))
    }
}
