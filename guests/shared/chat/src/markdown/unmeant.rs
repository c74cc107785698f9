//! Knows marks that belong to a formula, a path or an address, which would say something else without them.

use std::ops::Range;

const WORD_BYTES: usize = 200;

/// The ASCII that stands right before this offset, back to a space.
fn word_before(source: &str, at: usize) -> &str {
    let nearby = &source[source.floor_char_boundary(at.saturating_sub(WORD_BYTES))..at];
    nearby.rsplit(|c: char| !c.is_ascii_graphic()).next().unwrap_or_default()
}

pub fn follows_a_word(source: &str, at: usize) -> bool {
    source[..at].ends_with(|c: char| c.is_ascii_alphanumeric())
}

/// As in `3*4*(5+6)`, `COUNT(*)`, `src/*/*.rs` and `https://example.com/_next_/`.
pub fn is_no_emphasis(source: &str, range: Range<usize>) -> bool {
    let (before, written) = (word_before(source, range.start), &source[range.clone()]);
    if written.starts_with('_') {
        return before.ends_with(['/', '\\', '-', '=', '.']);
    }
    let inside = written.trim_matches('*');
    let is_factor = follows_a_word(source, range.start) || before.ends_with([')', ']']);
    let is_ending = inside.starts_with('.') && !inside.starts_with("..");
    (is_factor && inside.starts_with(|c: char| c.is_ascii()))
        || is_ending
        || inside.starts_with([')', '/'])
        || inside.ends_with(['(', '/'])
}

/// As in `2**3 + 4**5`.
pub fn is_power(source: &str, range: Range<usize>) -> bool {
    let is_operand = |c: char| c.is_ascii_alphanumeric() || "(-".contains(c);
    follows_a_word(source, range.start) && source[range.end..].starts_with(is_operand)
}

/// Whether a backslash before this offset escapes nothing, as in `\\server`, `C:\Users\.ssh`, `\d\.` and `\(x\)`.
pub fn follows_a_plain_backslash(source: &str, at: usize) -> bool {
    let Some(before) = source[..at].strip_suffix('\\') else { return false };
    let word = word_before(source, before.len());
    let is_numbered = word.parse::<u32>().is_ok()
        && before.strip_suffix(word).is_some_and(|earlier| earlier.is_empty() || earlier.ends_with('\n'));
    // Only of these does a writer have reason to think that Markdown would take them.
    let could_be_a_mark = source[at..].starts_with(['*', '_', '`', '~', '#', '|', '<', '>', '[', ']', '-', '+', '$'])
        || (source[at..].starts_with(['.', ')']) && is_numbered);
    let is_path = word.split('\\').skip(1).any(|name| name.starts_with(char::is_alphanumeric));
    !could_be_a_mark || is_path
}

/// As in `>5%` and `>=2`.
pub fn is_comparison(quotation: &str) -> bool {
    quotation
        .trim_start()
        .strip_prefix('>')
        .is_some_and(|rest| rest.starts_with(|c: char| c == '=' || c.is_ascii_digit()))
}
