//! Folders and programs.

use wasmtime::component::{Accessor, Resource};

use super::secrets::names;
use super::serving::{Imports, Outcome, held, hold, host_of_call, lent, waiting};
use super::state::State;
use crate::bindings::host::{folders, process};
use crate::handles::{Child, SecretHandle};
use crate::process::{Exit, Level, Output, is_enforced};

impl From<process::Level> for Level {
    fn from(level: process::Level) -> Self {
        match level {
            process::Level::ReadOnly => Self::ReadOnly,
            process::Level::WorkspaceWrite => Self::WorkspaceWrite,
            process::Level::Full => Self::Full,
        }
    }
}

impl From<Output> for process::Output {
    fn from(output: Output) -> Self {
        match output {
            Output::Stdout(bytes) => Self::Stdout(bytes),
            Output::Stderr(bytes) => Self::Stderr(bytes),
            Output::Exit(Exit::Code(code)) => Self::Exit(process::Exit::Code(code)),
            Output::Exit(Exit::Signal(signal)) => Self::Exit(process::Exit::Signal(signal)),
            Output::Exit(Exit::TimedOut) => Self::Exit(process::Exit::TimedOut),
            Output::Exit(Exit::Stopped) => Self::Exit(process::Exit::Stopped),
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
        let (secrets, host) = (names(store, &secrets)?, host_of_call(store, within));
        hold(store, waiting(store, programs.spawn(command, secrets, within, host)).await)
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
        Ok(waiting(store, held(store, &child)?.read()).await.map(Into::into))
    }

    async fn stop(store: &Accessor<T, Self>, child: Resource<Child>) -> wasmtime::Result<()> {
        held(store, &child)?.stop();
        Ok(())
    }
}
