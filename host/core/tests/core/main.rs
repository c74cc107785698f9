//! What a bot does, seen from its model, its plugins and its store.

#![allow(clippy::unwrap_used)]

mod attachments;
mod batching;
mod caps;
mod events;
mod failures;
mod forks;
mod handoff;
mod history;
mod holding;
mod ledger;
mod observers;
mod policy;
mod prefix;
mod prices;
mod questions;
mod queue;
mod restart;
mod simulation;
mod streaming;
mod support;
mod timers;
mod tools;
mod turns;
mod worlds;
