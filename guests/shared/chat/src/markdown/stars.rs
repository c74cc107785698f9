//! CommonMark takes `**` for bold only beside the spaces of Western prose, so `**注意：**这里` would keep its stars.

use std::borrow::Cow;

/// A noncharacter, which Unicode reserves for such use. To the parser it is a letter, and the renderer leaves it out.
pub const PADDING: char = '\u{FDD0}';

fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{2E80}'..='\u{D7AF}' | '\u{F900}'..='\u{FAFF}' | '\u{FF00}'..='\u{FFEF}')
}

/// Pads the inside of each pair of `**` that has Chinese, Japanese or Korean beside or inside it.
pub fn pad(markdown: &str) -> Cow<'_, str> {
    if !markdown.contains(is_unspaced) {
        return markdown.into();
    }
    markdown.split_inclusive('\n').map(pad_line).collect::<String>().into()
}

fn pad_line(line: &str) -> String {
    let pieces: Vec<_> = line.split("**").collect();
    if line.contains("***") || !line.contains(is_unspaced) {
        return line.into();
    }
    let padded = |(index, piece): (usize, &&str)| {
        let is_inside = index % 2 == 1 && index + 1 < pieces.len() && piece.trim() == *piece;
        if is_inside { format!("{PADDING}{piece}{PADDING}") } else { (*piece).to_owned() }
    };
    pieces.iter().enumerate().map(padded).collect::<Vec<_>>().join("**")
}
