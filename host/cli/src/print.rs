//! Output. Text from events, models and plugins passes through here, so that it cannot steer the terminal.

use std::io::{self, Write};

use anyhow::Result;
use insula_core::ConversationId;
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

fn steers(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

pub fn plain(text: &str) -> String {
    text.replace("\r\n", "\n").replace(steers, "\u{FFFD}")
}

pub fn line(text: impl AsRef<str>) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", plain(text.as_ref()))?)
}

/// JSON allows some control characters unescaped. Escaping them changes no value.
fn escaped(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        if steers(c) { safe += &format!("\\u{:04x}", u32::from(c)) } else { safe.push(c) }
    }
    safe
}

fn json(text: String) -> Result<()> {
    line(escaped(&text))
}

/// Prints JSON that is too large to hold, as its bytes arrive.
#[derive(Default)]
pub struct JsonPieces {
    /// The start of a character whose rest is in the next piece.
    unfinished: Vec<u8>,
}

impl JsonPieces {
    fn take(&mut self, piece: &[u8]) -> String {
        self.unfinished.extend(piece);
        let whole = self.unfinished.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let (text, length) = (escaped(whole), whole.len());
        self.unfinished.drain(..length);
        text
    }

    pub fn print(&mut self, piece: &[u8]) -> Result<()> {
        Ok(io::stdout().write_all(self.take(piece).as_bytes())?)
    }

    pub fn end(self) -> Result<()> {
        anyhow::ensure!(self.unfinished.is_empty(), "the host's answer is not UTF-8 text");
        line("")
    }
}

/// Prints the answer as JSON if that was asked for, and otherwise as `for_people` words it.
pub fn answer(as_json: bool, answer: &Value, for_people: impl FnOnce() -> String) -> Result<()> {
    if as_json { json(format!("{answer:#}")) } else { line(for_people()) }
}

/// Like `answer`, for one of many. As JSON it takes one line.
pub fn item(as_json: bool, item: &Value, for_people: impl FnOnce() -> String) -> Result<()> {
    if as_json { json(item.to_string()) } else { line(for_people()) }
}

/// As after `insula events | head`, which is no failure.
pub fn is_closed_pipe(why: &anyhow::Error) -> bool {
    why.downcast_ref::<io::Error>().is_some_and(|why| why.kind() == io::ErrorKind::BrokenPipe)
}

/// A string without its quotes, and nothing for null.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Further lines are indented, so that one text cannot pass for the next.
pub fn indented(text: &str) -> String {
    text.replace('\n', "\n  ")
}

/// The conversation that an event, a question or the like belongs to, if that is a guest's.
pub fn guest_of(item: &Value) -> Option<&str> {
    item["conversation"].as_str().filter(|id| *id != ConversationId::MAIN.as_str())
}

/// In UTC, as the bot's zone is the host's to know.
pub fn time(millis: &Value) -> String {
    let time = millis.as_i64().and_then(chrono::DateTime::from_timestamp_millis);
    time.map(|time| time.format("%Y-%m-%d %H:%M:%SZ").to_string()).unwrap_or_default()
}

pub fn table<const COLUMNS: usize>(
    heads: [&str; COLUMNS],
    rows: impl IntoIterator<Item = [String; COLUMNS]>,
) -> String {
    let rows = rows.into_iter().map(|row| row.map(|cell| plain(&cell).replace(['\n', '\t'], " ")));
    let rows: Vec<_> = [heads.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; COLUMNS] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let padded = |row: &[String; COLUMNS]| {
        let cells =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell}{}", " ".repeat(width - cell.width() + 2)));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(padded).collect::<Vec<_>>().join("\n")
}

/// A spreadsheet takes a cell that starts with one of these for a formula, so an apostrophe goes in front.
pub fn csv<const COLUMNS: usize>(heads: [&str; COLUMNS], rows: impl IntoIterator<Item = [String; COLUMNS]>) -> String {
    let cell = |text: String| {
        let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
            || text.starts_with(['\t', '\r']);
        let text = if is_formula { format!("'{text}") } else { text };
        if text.contains([',', ';', '"', '\n', '\t']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
    };
    let rows = [heads.map(String::from)].into_iter().chain(rows);
    rows.map(|row| row.map(cell).join(",")).collect::<Vec<_>>().join("\n")
}

/// Standard error, for the log, which quotes file names, plugins and providers. Each write is one whole line.
pub struct Log;

impl Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let masked = insula_masking::mask(&String::from_utf8_lossy(line));
        writeln!(io::stderr(), "{}", indented(plain(&masked).trim_end())).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::JsonPieces;

    #[test]
    fn json_is_escaped_wherever_its_pieces_are_cut() {
        let json = "[\"灯\u{202E}塔\u{9B}\"]".as_bytes();
        for size in 1..=json.len() {
            let mut pieces = JsonPieces::default();
            let printed: String = json.chunks(size).map(|piece| pieces.take(piece)).collect();
            assert_eq!(printed, r#"["灯\u202e塔\u009b"]"#);
        }
    }
}
