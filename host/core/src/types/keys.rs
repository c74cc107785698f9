//! The keys of Core's own stored state. Those about a session stand once in each conversation.

pub const PAUSED: &str = "paused";
pub const GATE: &str = "gate";
pub const HIDDEN: &str = "hidden";
pub const PERSONA: &str = "persona";
pub const PROGRESS: &str = "progress";
pub const STOPPED_TURN: &str = "stopped-turn";
pub const FAILURES: &str = "failures";
pub const LAPSES: &str = "lapses";
pub const CLEAR: &str = "clear";
pub const KEPT_PREFIX: &str = "kept-prefix";
pub const OUTLAY: &str = "outlay";
pub const GUESTS_OUTLAY: &str = "guests-outlay";
pub const LINKS: &str = "links";
pub const OWNER_TOLD: &str = "owner-told";
pub const TENANTS: &str = "tenants/";
pub const QUESTION: &str = "question/";
pub const OPEN_ATTEMPT: &str = "attempt/";
