//! The host's calls that an instance is serving, each with its conversation. What a guest may see rests on this.

use std::collections::{BTreeMap, HashMap};

use insula_core::{CallHandle, CallId, Host};
use tracing::Span;
use wasmtime::component::GuestTaskId;

#[derive(Clone)]
pub(crate) struct Served {
    pub handle: CallHandle,
    /// Bound to the call's conversation.
    pub host: Host,
    pub span: Span,
}

/// A call is here until its export returns, which can be after Core has given up on it.
#[derive(Default)]
pub(crate) struct ServedCalls {
    calls: BTreeMap<CallId, Served>,
    tasks: HashMap<GuestTaskId, CallId>,
    /// What the plugin last told `calls.act-for`.
    acting_for: Option<CallId>,
}

impl ServedCalls {
    pub fn begin(&mut self, task: GuestTaskId, call: Served) {
        self.tasks.insert(task, call.handle.id());
        self.calls.insert(call.handle.id(), call);
    }

    pub fn end(&mut self, task: GuestTaskId, id: CallId) {
        self.calls.remove(&id);
        // wasmtime gives a task's id to another as soon as it has exited.
        if self.tasks.get(&task) == Some(&id) {
            self.tasks.remove(&task);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub(super) fn act_for(&mut self, id: Option<CallId>) {
        self.acting_for = id;
    }

    pub(super) fn of_task(&self, task: GuestTaskId) -> Option<&Served> {
        self.calls.get(self.tasks.get(&task)?)
    }

    /// The call that the plugin names, in the import itself or before it.
    pub(super) fn named(&self, within: Option<CallId>) -> Option<&Served> {
        [within, self.acting_for].into_iter().flatten().find_map(|id| self.calls.get(&id))
    }

    pub(super) fn newest_of_a_guest(&self) -> Option<&Served> {
        self.calls.values().rev().find(|call| !call.host.is_main())
    }
}
