//! One bot's Core: its events, its wake bus and its main loop, behind traits for the store, the model and plugins.
//!
//! Nothing here knows of WebAssembly, HTTP or SQL, and all waiting goes through tokio's clock, so tests run a whole
//! bot in virtual time.

mod address;
mod alarms;
mod approvals;
mod attachments;
mod bot;
mod bus;
mod calls;
mod clock;
mod context;
mod error;
mod event;
mod flood;
mod fork;
mod history;
mod intake;
mod lapses;
pub mod limits;
mod lines;
mod main_loop;
mod markers;
mod memory;
mod model;
mod mounts;
mod observers;
mod operator;
mod pictures;
mod plugin;
mod probe;
mod questions;
mod reasoning;
mod record;
mod round;
mod schema;
mod status;
mod store;
mod template;
mod timers;
mod tool;
pub mod usage;

pub use alarms::{Alarm, AlarmKind, Cure, Parking};
pub use approvals::{Approval, ApprovalKind, ToolPolicy};
pub use bot::{Core, Models, Parts, Prompts, Settings};
pub use bus::{Batching, Gate};
pub use calls::{CallHandle, CallId, Ending, past_deadline};
pub use clock::{Clock, Millis, SystemClock, VirtualClock, instant_of, iso_time, parse_bound, zoned};
pub use context::{estimate_request, estimate_text, estimate_tool};
pub use error::{Error, ErrorKind, Result};
pub use event::*;
pub use fork::{ForkSpec, ForkStatus};
pub use history::History;
pub use lapses::Lapse;
pub use main_loop::adopt_session;
pub use memory::{Memory, MemoryFile};
pub use model::*;
pub use mounts::{
    Allowance, Candidate, Deferred, DrainFilter, Grants, Host, Incident, IncidentKind, MountSpec, SessionInfo,
    StopReport, WorldStatus,
};
pub use observers::{Observation, Step};
pub use pictures::Pictures;
pub use plugin::*;
pub use probe::Probe;
pub use questions::{Answer, NewQuestion, Question};
pub use reasoning::REASONING_TAGS;
pub use record::*;
pub use round::LoggedRequest;
pub use status::{ContextGauge, EndedTurn, Phase, Status, Update};
pub use store::*;
pub use template::{fill, placeholders};
pub use tool::*;
pub use usage::{Meters, Price};
