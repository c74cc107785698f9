//! Where an event came from.

/// Whether an event with this source came from a World, as the operator's lines also do.
pub fn is_world(source: &str) -> bool {
    !matches!(source, "persona" | "core")
}
