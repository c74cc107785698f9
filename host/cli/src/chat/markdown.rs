//! Renders Markdown for a terminal as it streams in, a line of the screen at a time.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use unicode_width::UnicodeWidthChar;

use crate::print::plain;

#[derive(Clone, Copy)]
pub struct Style(&'static str, &'static str);

pub const BOLD: Style = Style("\x1b[1m", "\x1b[22m");
pub const DIM: Style = Style("\x1b[2m", "\x1b[22m");
pub const NOTICE: Style = Style("\x1b[33m", "\x1b[39m");
const ITALIC: Style = Style("\x1b[3m", "\x1b[23m");
const STRUCK: Style = Style("\x1b[9m", "\x1b[29m");
const CODE: Style = Style("\x1b[36m", "\x1b[39m");

fn has_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

impl Style {
    /// The only way by which an escape sequence reaches the terminal.
    pub fn on(self, text: &str) -> String {
        if has_colour() { format!("{}{}{}", self.0, plain(text), self.1) } else { plain(text) }
    }
}

/// The styles and links of one line. What a character reference stands for is made safe like any other text.
fn inline(line: &str) -> String {
    let (mut shown, mut links) = (String::new(), Vec::new());
    let style = |tag: &TagEnd| match tag {
        TagEnd::Strong => Some(BOLD),
        TagEnd::Emphasis => Some(ITALIC),
        TagEnd::Strikethrough => Some(STRUCK),
        _ => None,
    };
    // The dot keeps the start of the line from being read as a block.
    for event in Parser::new_ext(&format!(".{line}"), Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Text(text) | Event::InlineHtml(text) => shown += &plain(&text).replace('\n', " "),
            Event::Code(code) => shown += &CODE.on(&code),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                links.push((shown.len(), dest_url))
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                let target = links.pop().filter(|(start, target)| shown[*start..] != **target);
                shown.extend(target.map(|(_, target)| DIM.on(&format!(" ({})", target.replace('\n', " ")))));
            }
            Event::Start(tag) if has_colour() => shown.extend(style(&tag.to_end()).map(|style| style.0)),
            Event::End(tag) if has_colour() => shown.extend(style(&tag).map(|style| style.1)),
            _ => {}
        }
    }
    shown.split_off(1)
}

#[derive(Default)]
pub struct Markdown {
    pending: String,
    /// The marks that opened the block of code, if one is open.
    fence: Option<String>,
    /// The line under way has been partly shown, and goes on at this indentation.
    hanging: Option<usize>,
}

impl Markdown {
    /// Returns the lines that are now complete.
    pub fn push(&mut self, text: &str, width: usize) -> Vec<String> {
        self.pending += text;
        let mut shown = Vec::new();
        loop {
            let line_end = self.pending.find('\n');
            match self.wrap_at(line_end.unwrap_or(self.pending.len()), width).or(line_end) {
                Some(end) => {
                    let piece: String = self.pending.drain(..end).collect();
                    shown.extend(self.line(piece.trim_end()));
                    if self.pending.starts_with('\n') {
                        (_, self.hanging) = (self.pending.remove(0), None);
                    }
                }
                None => return shown,
            }
        }
    }

    pub fn finish(&mut self, width: usize) -> Vec<String> {
        let rest = if self.pending.is_empty() { Vec::new() } else { self.push("\n", width) };
        *self = Self::default();
        rest
    }

    /// Once the line is too wide: the last place before the edge at which no span is open.
    fn wrap_at(&self, end: usize, width: usize) -> Option<usize> {
        let line = &self.pending[..end];
        if self.fence.is_some() || line.trim_start().starts_with(['|', '#']) {
            return None;
        }
        let (mut used, mut place, mut after_gap, mut begun) = (self.hanging.unwrap_or(0), None, false, false);
        let (mut code, mut bold, mut link) = (false, false, false);
        for (at, c) in line.char_indices() {
            if after_gap && !c.is_whitespace() && !(code || bold || link) {
                place = Some(at);
            }
            used += c.width().unwrap_or(0);
            if used >= width && place.is_some() {
                return place;
            }
            begun |= c.is_alphanumeric();
            after_gap = begun && (c == ' ' || c.width() == Some(2));
            code ^= c == '`';
            bold ^= !code && line[at..].starts_with("**");
            link = !code && (c == '[' || (link && c != ']'));
        }
        None
    }

    fn line(&mut self, line: &str) -> Option<String> {
        let (bare, indent) = (line.trim_start(), line.len() - line.trim_start().len());
        if let Some(fence) = &self.fence {
            if bare.starts_with(fence) && bare.trim_start_matches(['`', '~']).is_empty() {
                self.fence = None;
                return None;
            }
            return Some(format!("  {}", CODE.on(line)));
        }
        if let Some(indent) = self.hanging {
            return Some(format!("{:indent$}{}", "", inline(bare)));
        }
        let marks = |mark: char| bare.len() - bare.trim_start_matches(mark).len();
        if let Some(mark) = ['`', '~'].into_iter().find(|mark| marks(*mark) >= 3 && !bare[marks(*mark)..].contains('`'))
        {
            self.fence = Some(bare[..marks(mark)].into());
            return None;
        }
        let (indent, (first, rest)) = (indent.min(40), bare.split_once(' ').unwrap_or((bare, "")));
        let is_number = first.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u32>().is_ok());
        let (lead, text) = match first {
            _ if (1..=6).contains(&first.len()) && marks('#') == first.len() => return Some(BOLD.on(rest)),
            "---" | "***" | "___" if rest.is_empty() => return Some(DIM.on(&"─".repeat(20))),
            "-" | "*" | "+" => ("• ".into(), rest),
            ">" => ("│ ".into(), rest),
            _ if is_number => (format!("{first} "), rest),
            _ => (String::new(), bare),
        };
        self.hanging = Some(indent + lead.chars().count());
        Some(format!("{:indent$}{lead}{}", "", inline(text)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(pieces: impl IntoIterator<Item = String>, width: usize) -> Vec<String> {
        let mut markdown = Markdown::default();
        let mut lines: Vec<_> = pieces.into_iter().flat_map(|piece| markdown.push(&piece, width)).collect();
        lines.extend(markdown.finish(width));
        let styles = [BOLD, DIM, ITALIC, STRUCK, CODE].into_iter().flat_map(|Style(on, off)| [on, off]);
        lines.into_iter().map(|line| styles.clone().fold(line, |line, style| line.replace(style, ""))).collect()
    }

    #[test]
    fn the_result_is_the_same_however_the_text_is_cut() {
        let text = "# Plan\n- one **two three** four five six\n```sh\n# not a *heading*\n```\n[site](http://a.test) 2 * 3\n一二三四五六七八九十一二";
        let expected = [
            "Plan",
            "• one two three",
            "  four five six",
            "  # not a *heading*",
            "site (http://a.test)",
            "2 * 3",
            "一二三四五六七八九十",
            "一二",
        ];
        assert_eq!(rendered([text.into()], 22), expected);
        assert_eq!(rendered(text.chars().map(String::from), 22), expected);
    }

    #[test]
    fn no_control_character_gets_through_in_any_form() {
        let text = "\x1b[2J &#27;[2J `\x1b[2J` [a](&#27;x) <b \x07>\n# \x1b\u{9b}\n```\n\x1b]0;\x07\r\u{202e}";
        let shown = rendered([text.into()], 80).concat();
        assert!(!shown.contains(|c: char| c.is_control() || c == '\u{202e}'), "{shown:?}");
    }
}
