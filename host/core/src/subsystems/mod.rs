//! The parts of a bot's state beside its conversations. Each is plain data that is told the time, and waits for nothing.

pub mod budget;
pub mod commons;
pub mod desk;
pub mod forks;
pub mod health;
pub mod herald;
pub mod journal;
pub mod last_requests;
pub mod model_choice;
pub mod outlay;
pub mod timers;
pub mod tool_refusals;
pub mod turns;
pub mod watchdog;
