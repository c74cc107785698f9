//! Cuts a long text at the platform's limit.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

/// The most that one message holds, in the unit that the platform counts.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Bytes(usize),
    Chars(usize),
    Utf16(usize),
}

/// Where to cut, best first.
const BREAKS: [&[&str]; 4] =
    [&["\n\n"], &["\n"], &[". ", "! ", "? ", "。", "！", "？"], &[" ", "\t", "，", "；", "、"]];

impl Limit {
    /// How many bytes at the start of the text fit. It is at least one character, so that splitting ends.
    fn fitting(self, text: &str) -> usize {
        let (most, size): (usize, fn(char) -> usize) = match self {
            Self::Bytes(most) => (most, char::len_utf8),
            Self::Chars(most) => (most, |_| 1),
            Self::Utf16(most) => (most, char::len_utf16),
        };
        let mut used = 0;
        let beyond = text.char_indices().find(|(start, c)| {
            used += size(*c);
            used > most && *start > 0
        });
        beyond.map_or(text.len(), |(start, _)| start)
    }

    pub fn holds(self, text: &str) -> bool {
        self.fitting(text) == text.len()
    }
}

/// Cuts between paragraphs, else lines, sentences, words or whole characters as a reader sees them. Only white space
/// at the cuts and the ends is lost, and no piece is blank.
pub fn split(text: &str, limit: Limit) -> Vec<String> {
    pieces(text, limit, &[], |_| true).into_iter().map(|piece| text[piece].into()).collect()
}

/// Where [`split`] finds its pieces. Each must also `fit`, and what is in `whole` is cut only if no piece can hold it.
pub(crate) fn pieces(
    text: &str,
    limit: Limit,
    whole: &[Range<usize>],
    fit: impl Fn(Range<usize>) -> bool,
) -> Vec<Range<usize>> {
    let text = text.trim_end();
    let trimmed = |piece: Range<usize>| {
        let start = piece.end - text[piece.clone()].trim_start_matches(['\r', '\n']).len();
        start..start + text[start..piece.end].trim_end().len()
    };
    let could_be_a_piece = |range: &&Range<usize>| {
        text.get((*range).clone()).is_some_and(|words| limit.holds(words) && fit((*range).clone()))
    };
    let (mut pieces, mut start) = (Vec::new(), 0);
    while start < text.len() {
        let rest = &text[start..];
        let mut room = limit.fitting(rest);
        let end = loop {
            let end = start + cut(rest, room);
            let broken = whole.iter().filter(|range| start < range.start && range.start < end && end < range.end);
            let end = broken.filter(could_be_a_piece).map(|range| range.start).min().unwrap_or(end);
            room = rest.floor_char_boundary(room * 15 / 16);
            if room == 0 || fit(trimmed(start..end)) {
                break end;
            }
        };
        pieces.extend(Some(trimmed(start..end)).filter(|piece| !piece.is_empty()));
        start = end;
    }
    pieces
}

fn cut(text: &str, fitting: usize) -> usize {
    if fitting == text.len() {
        return fitting;
    }
    let last_of = |marks: &&[&str]| {
        let ends = marks.iter().filter_map(|mark| Some(text[..fitting].rfind(mark)? + mark.len()));
        // A cut in the first half would make a stub of a message.
        ends.max().filter(|end| *end > fitting / 2)
    };
    BREAKS.iter().find_map(last_of).unwrap_or_else(|| {
        let with_next = &text[..text.ceil_char_boundary(fitting + 1)];
        let last_start = with_next.grapheme_indices(true).next_back().map(|(start, _)| start);
        last_start.filter(|start| *start > 0).unwrap_or(fitting)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_break_in_the_second_half_is_taken() {
        assert_eq!(split("one two\n\nsix\nten and more", Limit::Chars(15)), ["one two", "six\nten and", "more"]);
        assert_eq!(split("It works. So we go on", Limit::Chars(16)), ["It works.", "So we go on"]);
        assert_eq!(split("今天天气好。我们去散步吧", Limit::Chars(8)), ["今天天气好。", "我们去散步吧"]);
        assert_eq!(split("a bcdefghijkl", Limit::Chars(8)), ["a bcdefg", "hijkl"]);
    }

    #[test]
    fn each_platform_counts_in_its_own_unit() {
        assert_eq!(split("😀😀😀", Limit::Chars(3)), ["😀😀😀"]);
        assert_eq!(split("😀😀😀", Limit::Utf16(5)), ["😀😀", "😀"]);
        assert_eq!(split("😀😀😀", Limit::Bytes(7)), ["😀", "😀", "😀"]);
    }

    #[test]
    fn a_character_stays_whole_unless_it_alone_is_too_long() {
        assert_eq!(split("ab👨‍👩‍👧🇩🇪🇫🇷", Limit::Chars(6)), ["ab", "👨‍👩‍👧", "🇩🇪🇫🇷"]);
        assert_eq!(split("🇩🇪🇫🇷", Limit::Chars(3)), ["🇩🇪", "🇫🇷"]);
        assert_eq!(split("e\u{301}\u{302}\u{303}", Limit::Chars(2)), ["e\u{301}", "\u{302}\u{303}"]);
    }

    #[test]
    fn indentation_is_kept_and_blank_pieces_are_not() {
        assert_eq!(split("if ready:\n    go()", Limit::Chars(12)), ["if ready:", "    go()"]);
        assert_eq!(split(&format!("a{}b", "\n".repeat(30)), Limit::Chars(5)), ["a", "b"]);
        assert!(split(" \n ", Limit::Chars(5)).is_empty());
    }
}
