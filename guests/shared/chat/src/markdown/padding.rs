//! Steers the parser where CommonMark reads a text otherwise than its writer does.

/// A noncharacter, which Unicode reserves for such use. To the parser it is a letter, and the renderer leaves it out.
pub const PADDING: char = '\u{FDD0}';

fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{2E80}'..='\u{D7AF}' | '\u{F900}'..='\u{FAFF}' | '\u{FF00}'..='\u{FFEF}')
}

pub fn pad(markdown: &str) -> String {
    pad_labels(markdown).split_inclusive('\n').map(pad_bold).collect()
}

/// The parser would swallow a line such as `[Ann]: hello` as the definition of a link.
fn pad_labels(markdown: &str) -> String {
    let mut pieces = markdown.split("]:");
    let mut padded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_address = piece.trim_start_matches([' ', '<']).starts_with("http");
        padded.push(']');
        padded.extend((!is_address).then_some(PADDING));
        padded.extend([":", piece]);
    }
    padded
}

/// CommonMark takes `**` for bold only beside the spaces of Western prose, so `**注意：**这里` would keep its stars.
fn pad_bold(line: &str) -> String {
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
