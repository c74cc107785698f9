//! Turns the model's text into messages that reach others whole.

use insula_chat::{Abilities, Limit, Part, Style, Styled, render_markdown};

const LINE_BYTES: usize = 512;
/// The server passes a message on with `:NICK!USER@HOST ` before it. This is room for all but the nick.
const SOURCE_BYTES: usize = 100;

/// It turns the style on, and off again.
fn code_of(style: &Style) -> Option<char> {
    match style {
        Style::Bold => Some('\x02'),
        Style::Italic => Some('\x1D'),
        Style::Struck => Some('\x1E'),
        Style::Code => Some('\x11'),
        Style::Block(_) | Style::Link(_) | Style::Quotation => None,
    }
}

/// The text of a PRIVMSG. No control character of the model's stays, so that text cannot become a command or a query.
pub fn encode(line: &Styled, is_formatted: bool) -> String {
    let mut text = String::new();
    for (at, c) in line.text.char_indices().chain([(line.text.len(), '\0')]) {
        let edges = line.spans.iter().filter(|span| is_formatted && [span.range.start, span.range.end].contains(&at));
        text.extend(edges.filter_map(|span| code_of(&span.style)));
        match c {
            '\t' => text += "    ",
            _ => text.extend(Some(c).filter(|c| !c.is_control())),
        }
    }
    let is_code = line.spans.iter().any(|span| span.range.start == 0);
    match text.strip_prefix("/me ").filter(|_| !is_code) {
        Some(deed) => format!("\x01ACTION {deed}\x01"),
        None => text,
    }
}

pub fn parts(markdown: &str, target: &str, nick_bytes: usize) -> Vec<Part> {
    let room = LINE_BYTES.saturating_sub(SOURCE_BYTES + nick_bytes + format!("PRIVMSG {target} :\r\n").len());
    let is_unwanted = |c: char| c.is_control() && c != '\n' && c != '\t';
    let markdown = markdown.replace("\r\n", "\n").replace('\r', "\n").replace(is_unwanted, "");
    let whole = render_markdown(&markdown, Abilities::Letters);
    let (mut parts, mut start) = (Vec::new(), 0);
    for line in whole.text.split('\n') {
        let pieces =
            whole.slice(start..start + line.len()).split(Limit::Bytes(room), |piece| encode(piece, true).len() <= room);
        parts.extend(pieces.into_iter().map(Part::from));
        start += line.len() + 1;
    }
    parts
}
