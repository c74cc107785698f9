//! The keys of Core's own stored state.

pub const PAUSED: &str = "paused";
pub const GATE: &str = "gate";
pub const HIDDEN: &str = "hidden";
pub const PERSONA: &str = "persona";
pub const PROGRESS: &str = "progress";
pub const STOPPED_TURN: &str = "stopped-turn";
pub const FAILURES: &str = "failures";
pub const LAPSES: &str = "lapses";
pub const CLEAR: &str = "clear";
pub const TENANTS: &str = "tenants/";
pub const QUESTION: &str = "question/";
pub const OPEN_ATTEMPT: &str = "attempt/";
