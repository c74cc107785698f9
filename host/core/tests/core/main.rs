//! What a bot does, seen from its model, its plugins and its store.

#![allow(clippy::unwrap_used)]

mod answers;
mod arguments;
mod attachments;
mod batching;
mod caps;
mod declined;
mod default_cap;
mod events;
mod failures;
mod floods;
mod forks;
mod guests;
mod handoff;
mod history;
mod holding;
mod ledger;
mod observers;
mod owner;
mod pictures;
mod policy;
mod prefix;
mod prices;
mod questions;
mod queue;
mod restart;
mod schemas;
mod simulation;
mod slow;
mod standing;
mod streaming;
mod support;
mod tenants;
mod timers;
mod tool_choice;
mod tools;
mod turns;
mod worlds;
