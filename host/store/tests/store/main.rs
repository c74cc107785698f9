//! The store's behaviour, on real files.

#![allow(clippy::unwrap_used)]

mod bounds;
mod commits;
mod conversations;
mod deleting;
mod erasing;
mod events;
mod files;
mod ledger;
mod memory;
mod report;
mod rows;
mod search;
mod spending;
mod support;
mod upgrading;
