//! What a mount may ask of its bot: a trait for each interface in `wit/`, which documents them for plugin authors.
//!
//! A method that is not `async` answers from the bot's state as it stands, so a plugin can call it inside a hook.

use std::sync::Arc;

use async_trait::async_trait;
use chrono_tz::Tz;

use super::history::History;
use super::memory::Memory;
use super::store::Timer;
use crate::types::usage::Meters;
use crate::types::{
    Answer, Audience, Blob, CallHandle, CallId, Candidate, Cursor, Deferred, Description, DrainFilter, Error, Event,
    ForkSpec, Gate, Grants, Millis, ModelFacts, MountSpec, NewEvent, NewQuestion, Receipt, Record, Result, SessionInfo,
    StateChanges, ToolTag, Trigger, Undo, WorldChange,
};

/// A mount's handle on its bot. It is dead once the mount has ended.
pub type Host = Arc<dyn Capabilities>;

pub trait Capabilities:
    HostMount
    + HostConversations
    + HostState
    + HostEvents
    + HostTimers
    + HostAsk
    + HostModel
    + HostMind
    + HostSupervision
    + Send
    + Sync
{
}

#[async_trait]
pub trait HostMount {
    fn spec(&self) -> &MountSpec;
    /// Resolves when the mount is over, whether or not the plugin stopped in time.
    async fn ended(&self);
    fn bot(&self) -> Result<String>;
    fn now(&self) -> Result<Millis>;
    fn zone(&self) -> Result<Tz>;
    fn description_changed(&self);
    /// Tells watchers to look at this mount again.
    fn page_changed(&self);
    async fn render_prompt(&self, key: &str, variables: &[(String, String)]) -> Result<String>;
    /// A call to this mount that is still under way.
    fn call(&self, id: CallId) -> Option<CallHandle>;
}

pub trait HostConversations {
    /// The handle for what a call asks while it runs. All that it reads and pushes is its conversation's.
    fn within_call(&self, call: &CallHandle) -> Host;
    fn audience_of(&self, call: CallId) -> Result<Audience>;
    /// False for a guest's Persona, and within a guest's call.
    fn is_main(&self) -> bool;
    /// Each is the JSON of a way to reply. They take effect soon after this returns.
    fn set_owner_chats(&self, ways: &[String]) -> Result<()>;
}

#[async_trait]
pub trait HostState {
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>>;
    async fn keys(&self, prefix: &str) -> Result<Vec<String>>;
    async fn write(&self, changes: StateChanges) -> Result<()>;
}

#[async_trait]
pub trait HostEvents {
    async fn push(&self, events: Vec<NewEvent>, state: StateChanges) -> Result<Vec<Receipt>>;
    async fn push_deferred(&self, deferred: Deferred) -> Result<()>;
    async fn push_candidate(&self, candidate: Candidate, state: StateChanges) -> Result<Vec<Receipt>>;
    async fn drain(&self, filter: DrainFilter, within: Option<CallId>) -> Result<Vec<Event>>;
    /// Withdrawing a candidate's source withdraws the whole candidate.
    async fn withdraw(&self, cursor: Cursor) -> Result<bool>;
    async fn promote(&self, cursor: Cursor, trigger: Trigger) -> Result<bool>;
    fn history(&self) -> Result<History>;
    async fn attachment(&self, handle: &str) -> Result<Blob>;
}

#[async_trait]
pub trait HostTimers {
    async fn set_timer(&self, timer: Timer) -> Result<()>;
    async fn cancel_timer(&self, id: &str) -> Result<bool>;
    async fn clear_timers(&self) -> Result<usize>;
    fn timers(&self) -> Result<Vec<Timer>>;
}

/// The clock of the call `within` stands still while the operator is waited for.
#[async_trait]
pub trait HostAsk {
    async fn ask(&self, new: NewQuestion, within: Option<CallId>) -> Result<Answer>;
    /// Returns the question's id once it is on disk.
    async fn post_question(&self, new: NewQuestion) -> Result<String>;
    /// Has the operator approve one run of a program.
    async fn approve_process(&self, program: &str, details: String, within: Option<CallId>) -> Result<()>;
}

#[async_trait]
pub trait HostModel {
    fn model_facts(&self) -> Option<ModelFacts>;
    fn recent_failures(&self, within_ms: u64) -> usize;
    /// `cost` is a currency and a decimal amount.
    async fn report_usage(
        &self,
        model: String,
        label: Option<String>,
        meters: Meters,
        cost: Option<(String, String)>,
    ) -> Result<()>;
    /// A World's request that the Persona think about something.
    async fn think(&self, brief: &str, tools: &[String], rounds: Option<u32>, within: Option<CallId>)
    -> Result<String>;
}

/// What only the Persona may ask.
#[async_trait]
pub trait HostMind {
    fn memory(&self) -> Result<Arc<dyn Memory>>;
    /// False if a handoff is already on its way.
    fn request_handoff(&self) -> Result<bool>;
    fn request_clear(&self) -> Result<()>;
    fn session(&self, id: &str) -> Result<SessionInfo>;
    fn snapshot(&self) -> Result<Vec<Arc<Record>>>;
    fn tools_tagged(&self, tag: ToolTag) -> Result<Vec<String>>;
    async fn fork(&self, spec: ForkSpec, within: Option<CallId>) -> Result<String>;
    /// One model call with no tools.
    async fn complete(&self, session: String, context: Vec<Record>, within: Option<CallId>) -> Result<String>;
    fn cancel_fork(&self, key: &str) -> Result<bool>;
    async fn set_gate(&self, gate: Gate) -> Result<()>;
    async fn clear_gate(&self, id: &str, deliver: bool) -> Result<bool>;
    fn gate(&self) -> Result<Option<Gate>>;
}

/// For whoever runs the plugin's code, and not for the plugin.
#[async_trait]
pub trait HostSupervision {
    /// Records a denial of a grant that is enforced outside Core, and returns it as the error for the plugin.
    fn deny(&self, message: String) -> Error;
    /// Says that the plugin was restarted or given up on.
    fn report(&self, change: WorldChange);
    /// Raises an alarm for as long as the result is kept.
    fn park(&self, cause: &str) -> Undo;
    /// For new code, or fewer grants, under the same mount.
    async fn set_grants(&self, grants: Grants);
    /// Whether new code that offers this could take over the mount.
    fn check_description(&self, description: &Description) -> Result<()>;
    /// Copies the key-value state, and notes in the same transaction which version it belongs to.
    async fn begin_upgrade(&self, from_version: &str) -> Result<()>;
    /// Ends an upgrade that was begun, if there is one, in favour of the version that serves from now on.
    /// The old version gets its state back; with a new one that copy is kept for a rollback.
    async fn end_upgrade(&self, serving_version: &str) -> Result<()>;
}
