//! A conversation: its bus, its session, and what happens next in it.
//!
//! Nothing here waits. Each decision returns an [`action::Action`]: a change to store, a job for `work` to do, or a
//! time to look again.
//!
//! `cycle.rs` has the type and `phase.rs` its one `Phase`. Three of the phases hold a state of their own: how it rests
//! (`rest.rs`), and the stage of a turn (`turn.rs`) or of a handoff (`handoff.rs`).

pub mod action;
mod answers;
pub mod change;
pub mod cycle;
mod delivery;
mod failure;
mod handoff;
pub mod job;
mod outbox;
mod phase;
pub mod place;
mod prefix;
pub mod progress;
pub mod recovery;
mod request;
mod rest;
pub mod retry;
pub mod scene;
pub mod session;
mod tries;
mod turn;
mod verdict;
pub mod waiting;
