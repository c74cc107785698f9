//! The store's behaviour, on real files.

#![allow(clippy::unwrap_used)]

mod commits;
mod events;
mod files;
mod ledger;
mod report;
mod rows;
mod search;
mod support;
