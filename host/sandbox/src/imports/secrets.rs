//! The `secret` grant. A plugin holds a name; the value stays outside unless it was granted that too.

use std::sync::Arc;

use insula_core::{Error, Result, limits};
use secrecy::ExposeSecret;
use wasmtime::component::{Accessor, Resource};

use super::{Imports, Reply, State, lent};
use crate::bindings::host::secrets;
use crate::grants::SecretSpec;
use crate::output::printable;
use crate::terms::Secrets;

/// Each rewrites the file, and has every bot look at its settings again.
const WRITES_A_MINUTE: usize = 20;

pub struct SecretHandle(String);

pub(super) fn names<T>(
    store: &Accessor<T, Imports>,
    handles: &[Resource<SecretHandle>],
) -> wasmtime::Result<Vec<String>> {
    store.with(|mut access| handles.iter().map(|handle| Ok(access.get().table.get(handle)?.0.clone())).collect())
}

impl State {
    fn secrets_if(&self, name: &str, may: impl Fn(&SecretSpec) -> bool, lacking: &str) -> Result<Arc<dyn Secrets>> {
        match self.terms.manifest.secrets.get(name).zip(self.terms.environment.secrets.as_ref()) {
            Some((spec, secrets)) if may(spec) => Ok(secrets.clone()),
            Some(_) => Err(self.terms.deny(format!("the secret {name:?} is not granted as {lacking}"))),
            None => Err(self.terms.deny(format!("the mount has no secret named {:?}", printable(name)))),
        }
    }

    fn secrets_to_write(&mut self, name: &str) -> Result<Arc<dyn Secrets>> {
        let secrets = self.secrets_if(name, |spec| spec.writable, "writable")?;
        self.secret_writes.retain(|at| at.elapsed().as_secs() < 60);
        limits::at_most("secrets stored in a minute", self.secret_writes.len() + 1, WRITES_A_MINUTE)?;
        self.secret_writes.push(tokio::time::Instant::now());
        Ok(secrets)
    }
}

impl secrets::Host for State {
    fn open(&mut self, name: String) -> wasmtime::Result<Reply<Resource<SecretHandle>>> {
        match self.secrets_if(&name, |_| true, "") {
            Ok(_) => Ok(Ok(self.table.push(SecretHandle(name))?)),
            Err(why) => Ok(Err(why.into())),
        }
    }
}

impl secrets::HostSecret for State {
    fn is_set(&mut self, secret: Resource<SecretHandle>) -> wasmtime::Result<bool> {
        let SecretHandle(name) = self.table.get(&secret)?;
        Ok(self.secrets_if(name, |_| true, "").is_ok_and(|secrets| secrets.get(name).is_some()))
    }

    fn reveal(&mut self, secret: Resource<SecretHandle>) -> wasmtime::Result<Reply<String>> {
        let SecretHandle(name) = self.table.get(&secret)?;
        let unset = || Error::not_found(format!("the secret {name:?} has no value"));
        let value = self
            .secrets_if(name, |spec| spec.readable, "readable")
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
        let secrets = store.with(|mut access| access.get().secrets_to_write(&name));
        let stored = tokio::task::spawn_blocking(move || secrets?.set(&name, value.into())).await?;
        Ok(stored.map_err(Into::into))
    }
}
