//! The syntax of IRC's lines and of the text in them.

use insula_sdk::Instant;

#[derive(Debug, PartialEq)]
pub struct Line {
    tags: String,
    /// A nickname or a server's name. Empty if there is none.
    pub source: String,
    /// In upper case.
    pub command: String,
    pub parameters: Vec<String>,
}

fn word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
    (word, rest.trim_start_matches(' '))
}

impl Line {
    pub fn parse(text: &str) -> Option<Self> {
        let (tags, rest) = text.strip_prefix('@').map_or(("", text), word);
        let (source, rest) = rest.strip_prefix(':').map_or(("", rest), word);
        let (command, mut rest) = word(rest);
        if command.is_empty() || !command.bytes().all(|c| c.is_ascii_alphanumeric()) {
            return None;
        }
        let mut parameters = Vec::new();
        while !rest.is_empty() {
            let (parameter, after) = rest.strip_prefix(':').map_or_else(|| word(rest), |last| (last, ""));
            parameters.push(parameter.into());
            rest = after;
        }
        Some(Self {
            tags: tags.into(),
            source: source.split(['!', '@']).next().unwrap_or_default().into(),
            command: command.to_ascii_uppercase(),
            parameters,
        })
    }

    /// Empty if there is none.
    pub fn parameter(&self, index: usize) -> &str {
        self.parameters.get(index).map_or("", String::as_str)
    }

    pub fn last(&self) -> &str {
        self.parameters.last().map_or("", String::as_str)
    }

    /// Empty for one that has no value.
    pub fn tag(&self, name: &str) -> Option<String> {
        let mut tags = self.tags.split(';').map(|tag| tag.split_once('=').unwrap_or((tag, "")));
        tags.find(|(key, _)| *key == name).map(|(_, value)| value.replace("\\\\", "\\"))
    }

    /// When it was first sent, if the server says.
    pub fn time(&self) -> Option<Instant> {
        Some(chrono::DateTime::parse_from_rfc3339(&self.tag("time")?).ok()?.timestamp_millis())
    }

    /// No nickname has a dot, and every server's name does.
    pub fn is_from_server(&self) -> bool {
        self.source.is_empty() || self.source.contains('.')
    }

    /// Whether it is a numeric reply from the ranges that servers use for errors.
    pub fn is_error(&self) -> bool {
        matches!(self.command.parse::<u16>(), Ok(400..600 | 707 | 716 | 926))
    }
}

/// The form in which two names are compared. Some servers fold `[]\~` too. Doing so on the others would let one
/// person pass for another.
pub fn fold(name: &str) -> String {
    name.to_ascii_lowercase()
}

/// Whether a channel or nickname can stand in a command as one parameter.
pub fn is_name(name: &str) -> bool {
    let is_safe = |c: char| !c.is_control() && c != ' ' && c != ',';
    !name.is_empty() && !name.starts_with(':') && name.chars().all(is_safe)
}

pub fn is_channel(name: &str) -> bool {
    name.starts_with(['#', '&', '+', '!'])
}

/// Without colours, bold and the like.
pub fn plain(text: &str) -> String {
    let mut plain = String::new();
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match c {
            '\x03' => rest = after_colours(rest, 2, u8::is_ascii_digit),
            '\x04' => rest = after_colours(rest, 6, u8::is_ascii_hexdigit),
            '\x02' | '\x0F' | '\x11' | '\x16' | '\x1D'..='\x1F' => {}
            _ => plain.push(c),
        }
    }
    plain
}

fn after_colours(text: &str, most: usize, is_digit: fn(&u8) -> bool) -> &str {
    let after_one = |text: &str| text.bytes().take(most).take_while(is_digit).count();
    let foreground = after_one(text);
    let background = text[foreground..].strip_prefix(',').map_or(0, after_one);
    &text[if foreground > 0 && background > 0 { foreground + 1 + background } else { foreground }..]
}
