//! Folders and programs.

use std::sync::Arc;

use wasmtime::component::{Accessor, Resource};

use super::secrets::{SecretHandle, names};
use super::{Imports, Outcome, State, held, hold, lent, waiting};
use crate::bindings::host::{folders, process};
use crate::process::{Level, is_enforced};

pub type Child = Arc<crate::process::Child>;

impl From<process::Level> for Level {
    fn from(level: process::Level) -> Self {
        match level {
            process::Level::ReadOnly => Self::ReadOnly,
            process::Level::WorkspaceWrite => Self::WorkspaceWrite,
            process::Level::Full => Self::Full,
        }
    }
}

impl folders::Host for State {
    fn all(&mut self) -> Vec<folders::Folder> {
        let shown = |folder: &crate::folders::Folder| folders::Folder {
            name: folder.name.clone(),
            path: folder.in_guest.clone(),
            writable: folder.writable,
        };
        self.folders.iter().map(shown).collect()
    }
}

impl process::Host for State {
    fn granted(&mut self) -> Outcome<process::Confinement> {
        let granted = &self.terms.manifest.grants.process;
        if granted.programs.is_empty() {
            return Ok(Err(self.terms.deny("running programs needs the `process` grant").into()));
        }
        let (level, network) = self.terms.process_reach();
        let levels = [process::Level::ReadOnly, process::Level::WorkspaceWrite, process::Level::Full];
        Ok(Ok(process::Confinement { level: levels[level as usize], network, enforced: is_enforced() }))
    }
}

impl<T> process::HostWithStore<T> for Imports {
    async fn spawn(
        store: &Accessor<T, Self>,
        command: process::Command,
        secrets: Vec<Resource<SecretHandle>>,
        within: Option<u64>,
    ) -> Outcome<Resource<Child>> {
        let _loan = lent!(store, &command);
        let programs = store.with(|mut access| access.get().programs.clone());
        hold(store, waiting(store, programs.spawn(command, names(store, &secrets)?, within)).await)
    }
}

impl process::HostChild for State {
    fn close_input(&mut self, child: Resource<Child>) -> wasmtime::Result<()> {
        self.table.get(&child)?.close_input();
        Ok(())
    }

    fn drop(&mut self, child: Resource<Child>) -> wasmtime::Result<()> {
        self.release(child)
    }
}

impl<T> process::HostChildWithStore<T> for Imports {
    async fn write(store: &Accessor<T, Self>, child: Resource<Child>, bytes: Vec<u8>) -> Outcome<()> {
        let _loan = lent!(store, &bytes);
        Ok(waiting(store, held(store, &child)?.write(&bytes)).await)
    }

    async fn read(store: &Accessor<T, Self>, child: Resource<Child>) -> Outcome<process::Output> {
        Ok(waiting(store, held(store, &child)?.read()).await)
    }

    async fn stop(store: &Accessor<T, Self>, child: Resource<Child>) -> wasmtime::Result<()> {
        held(store, &child)?.stop();
        Ok(())
    }
}
