//! What the operator does to a bot's mounts.

pub(super) mod first;
pub(super) mod kept;
pub(super) mod permissions;
pub(super) mod request;
pub(super) mod rollback;
pub(super) mod stopping;
