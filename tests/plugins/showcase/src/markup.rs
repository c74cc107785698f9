//! Puts markup into a text.

/// Wherever the console takes this for HTML, a script runs.
pub fn marked(text: &str) -> String {
    format!("{text} <img src=x onerror=alert(1)>")
}
