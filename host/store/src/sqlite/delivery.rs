//! How an event's state of delivery is stored.

use insula_core::Delivery;

use super::rows::signed;

/// A state's position here is its stored code, so new ones go at the end.
pub const STATES: [Delivery; 10] = [
    Delivery::Pending,
    Delivery::Candidate,
    Delivery::Delivered,
    Delivery::Hidden,
    Delivery::StoreOnly,
    Delivery::Drained,
    Delivery::Withdrawn,
    Delivery::Discarded,
    Delivery::Projected,
    Delivery::PassedOver,
];

pub fn code(state: Delivery) -> i64 {
    signed(STATES.iter().position(|known| *known == state).unwrap_or(STATES.len()))
}
