//! Edits text whose lines end in LF, CRLF or both. A model does not see the difference, so a piece is found whichever
//! it writes, and the text keeps the line ends that it has.

/// How many lines on an unchanged one is looked for, which keeps a large edit from taking quadratic time.
const LOOK_AHEAD: usize = 100;

fn with_lf(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// Each line with its end, which is empty for an unfinished one.
fn lines(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split_inclusive('\n').map(|line| {
        let words = line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(line);
        line.split_at(words.len())
    })
}

/// Splits where the text would have so many bytes with LF alone.
fn split(text: &str, bytes: usize) -> (&str, &str) {
    let step = |at: usize, _| at + if text.as_bytes()[at..].starts_with(b"\r\n") { 2 } else { 1 };
    text.split_at((0..bytes).fold(0, step))
}

/// A line of `new` that is also in `old` keeps its end. Any other ends as the one before it, or as `usual`.
fn fitted<'t>(new: &str, old: &'t str, mut usual: &'t str) -> String {
    let mut unmatched = lines(old).filter(|(_, end)| !end.is_empty()).collect::<Vec<_>>().into_iter();
    let mut text = String::new();
    for (words, end) in lines(new) {
        if let Some(same) = unmatched.as_slice().iter().take(LOOK_AHEAD).position(|(before, _)| *before == words) {
            usual = unmatched.nth(same).map_or(usual, |(_, end)| end);
        }
        text.extend([words, if end.is_empty() { "" } else { usual }]);
    }
    text
}

pub fn count(text: &str, piece: &str) -> usize {
    with_lf(text).matches(&with_lf(piece)).count()
}

/// Replaces each occurrence.
pub fn replace(text: &str, old: &str, new: &str) -> String {
    let (old, mut rest, mut edited) = (with_lf(old), text, String::new());
    let mut line_end = (0, "\n");
    for kept in with_lf(text).split(&old) {
        let (kept, after) = split(rest, kept.len());
        edited += kept;
        if after.is_empty() {
            break;
        }
        // The end of the line on which it starts, looked up once for each line.
        let start = text.len() - after.len();
        if start >= line_end.0 {
            line_end = match lines(after).next() {
                Some((words, end)) if !end.is_empty() => (start + words.len() + end.len(), end),
                _ => (text.len(), last_end(text)),
            };
        }
        let (found, after) = split(after, old.len());
        edited += &fitted(new, found, line_end.1);
        rest = after;
    }
    edited
}

/// The end of the last finished line, or LF.
pub fn last_end(text: &str) -> &'static str {
    if text.rsplit_once('\n').is_some_and(|(before, _)| before.ends_with('\r')) { "\r\n" } else { "\n" }
}
