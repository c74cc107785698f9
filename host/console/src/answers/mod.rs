//! How the API shows Core's facts. Core and the store know nothing of these types, so either side can change its names
//! and shapes without the other. A type that only wraps them for one route stands beside that route.

pub mod alarms;
pub mod conversations;
pub mod events;
pub mod inbox;
pub mod memory;
pub mod mirror;
pub mod mounts;
pub mod prompts;
pub mod records;
pub mod status;
pub mod tools;
pub mod turns;
pub mod usage;
