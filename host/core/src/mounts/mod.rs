//! The plugins that a bot has mounted, as its state holds them.

pub mod allowance;
pub mod company;
pub mod incidents;
pub mod mount;
pub mod ration;
pub mod roster;
pub mod seat;
pub mod stay;
pub mod table;
pub mod tenancy;
pub mod terms;
