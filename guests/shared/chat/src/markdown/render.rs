//! Walks Markdown's events, and writes the text that people read.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Tag, TagEnd};

use super::padding::{PADDING, pad};
use super::parse::parser;
use super::styled::{Abilities, Span, Style, Styled};
use super::unmeant;

const LINK_BYTES: usize = 500;

/// What happens at an element's end.
enum Ending {
    Nothing,
    /// Of the span with this index.
    Span(usize),
    /// These marks were not meant as Markdown, or cannot be shown in another way.
    Marks(String),
    /// Of a link whose words begin at this offset.
    Link(usize, String),
    /// Of a table's row, which ends at this offset of the source.
    Row(usize),
    Quotation,
    List,
}

/// The number that the source gave the first item, and the one that the latest item got.
type Numbers = Option<(u64, u64)>;

struct Renderer<'a> {
    source: &'a str,
    abilities: Abilities,
    out: Styled,
    open: Vec<Ending>,
    lists: Vec<Numbers>,
    /// Those that are open and are written out.
    quotations: usize,
    /// An item's marker has been written, and its first block belongs on that line.
    after_marker: bool,
    /// Where in the source the latest cell of this row ends.
    cell_end: Option<usize>,
    addresses: Vec<String>,
}

pub fn render(markdown: &str, abilities: Abilities) -> Styled {
    let source = &*pad(markdown);
    let (out, open, lists, quotations, after_marker, cell_end, addresses) = Default::default();
    let mut renderer = Renderer { source, abilities, out, open, lists, quotations, after_marker, cell_end, addresses };
    let mut events = parser(source).into_offset_iter();
    let mut after_block = false;
    for (event, range) in &mut events {
        // In a tight list, text follows a block with no paragraph of its own.
        if after_block && !matches!(event, Event::End(_)) {
            renderer.begin_block(range.start);
        }
        after_block =
            matches!(event, Event::Rule | Event::End(TagEnd::Heading(_) | TagEnd::List(_) | TagEnd::BlockQuote(_)));
        renderer.take(event, range);
    }
    // The parser swallows a line such as `[1]: address`, also when no link uses it.
    let definitions = events.reference_definitions().iter().map(|(_, definition)| definition);
    let mut unused: Vec<_> =
        definitions.filter(|each| !renderer.addresses.iter().any(|used| *used == *each.dest)).collect();
    unused.sort_by_key(|definition| definition.span.start);
    for definition in unused {
        renderer.begin_block(definition.span.start);
        renderer.write(source[definition.span.clone()].trim());
    }
    let length = renderer.out.text.len();
    renderer.out.slice(0..length)
}

/// A platform refuses the whole message for a link to a file, or to a host without a domain.
fn is_web_address(address: &str) -> bool {
    let rest = address.strip_prefix("https://").or_else(|| address.strip_prefix("http://"));
    let host = rest.and_then(|rest| rest.split(['/', '?', '#']).next());
    host.is_some_and(|host| host.contains('.')) && address.len() <= LINK_BYTES && !address.contains(char::is_whitespace)
}

impl Renderer<'_> {
    fn mark_quoted_line(&mut self) {
        if self.quotations > 0 && (self.out.text.is_empty() || self.out.text.ends_with('\n')) {
            self.out.text += "> ";
        }
    }

    fn write(&mut self, text: &str) {
        for c in text.chars().filter(|c| *c != PADDING) {
            if c != '\n' {
                self.mark_quoted_line();
            }
            self.out.text.push(c);
            self.after_marker = false;
        }
    }

    /// A blank line comes before the block only if the source has one.
    fn begin_block(&mut self, start: usize) {
        let before = &self.source[..start];
        let gap = &before[before.trim_end_matches(|c: char| c.is_whitespace() || c == '>').len()..];
        let wanted = gap.matches('\n').count().clamp(1, 2);
        let present = self.out.text.len() - self.out.text.trim_end_matches('\n').len();
        if !self.after_marker && !self.out.text.is_empty() {
            self.out.text += &"\n".repeat(wanted.saturating_sub(present));
        }
    }

    fn begin_span(&mut self, style: Style) -> Ending {
        let has_it = |ending: &Ending| matches!(ending, Ending::Span(index) if self.out.spans[*index].style == style);
        if self.abilities == Abilities::None || self.open.iter().any(has_it) {
            return Ending::Nothing;
        }
        self.mark_quoted_line();
        self.out.spans.push(Span { range: self.out.text.len()..self.out.text.len(), style });
        Ending::Span(self.out.spans.len() - 1)
    }

    fn keep_marks(&mut self, opening: &str, closing: &str) -> Ending {
        self.write(opening);
        Ending::Marks(closing.into())
    }

    /// Of a run of backslashes the parser takes every other one for an escape, from the first.
    fn has_lost_a_backslash(&self, at: usize) -> bool {
        let run = self.source[..at].bytes().rev().take_while(|byte| *byte == b'\\').count();
        run % 2 == 1
            && self.source[at..].starts_with(|c: char| c.is_ascii_punctuation())
            && unmeant::follows_a_plain_backslash(self.source, at)
    }

    fn take(&mut self, event: Event, range: Range<usize>) {
        match event {
            Event::Start(tag) => {
                let ending = self.begin(tag, range);
                self.open.push(ending);
            }
            Event::End(_) => {
                if let Some(ending) = self.open.pop() {
                    self.end(ending);
                }
            }
            Event::Code(code) => {
                let ending = self.begin_span(Style::Code);
                self.write(&code);
                self.end(ending);
            }
            Event::Text(text) if self.has_lost_a_backslash(range.start) => {
                self.write(&format!("\\{text}"));
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.write(&text),
            // A command goes on in the next line, or a folder's name ends.
            Event::HardBreak if self.source[range.clone()].starts_with('\\') => self.write("\\\n"),
            Event::SoftBreak | Event::HardBreak => self.write("\n"),
            Event::Rule => {
                self.begin_block(range.start);
                self.write("———");
            }
            Event::TaskListMarker(is_done) => {
                self.write(if is_done { "☑ " } else { "☐ " });
                self.after_marker = true;
            }
            _ => self.write(&self.source[range]),
        }
    }

    fn begin(&mut self, tag: Tag, range: Range<usize>) -> Ending {
        let source = self.source;
        let written = &source[range.clone()];
        match tag {
            Tag::Emphasis if unmeant::is_no_emphasis(source, range.clone()) => {
                let mark = if written.starts_with('_') { "_" } else { "*" };
                self.keep_marks(mark, mark)
            }
            Tag::Strong if unmeant::is_power(source, range.clone()) && written.starts_with('*') => {
                self.keep_marks("**", "**")
            }
            // As in `__init__`, `好的~谢谢~`, `Vec<std::string>` and `handlers[0](event)`.
            Tag::Strong if written.starts_with('_') => self.keep_marks("__", "__"),
            Tag::Strikethrough if !written.starts_with("~~") => self.keep_marks("~", "~"),
            Tag::Link { link_type: LinkType::Autolink | LinkType::Email, .. } if !written.contains("://") => {
                self.keep_marks("<", ">")
            }
            Tag::Link { link_type: LinkType::Inline, dest_url, .. }
                if unmeant::follows_a_word(source, range.start) && !dest_url.contains("://") =>
            {
                self.keep_marks("[", written.rfind("](").map_or("]", |start| &written[start..]))
            }
            Tag::Strikethrough if self.abilities == Abilities::None => self.keep_marks("~~", "~~"),
            Tag::Emphasis => self.begin_span(Style::Italic),
            Tag::Strong => self.begin_span(Style::Bold),
            Tag::Strikethrough => self.begin_span(Style::Struck),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                Ending::Link(self.out.text.len(), dest_url.replace(PADDING, ""))
            }
            Tag::TableCell => {
                if self.cell_end.replace(range.end).is_some() {
                    self.write(" | ");
                }
                Ending::Nothing
            }
            Tag::TableRow => {
                self.begin_block(range.start);
                self.cell_end = None;
                Ending::Row(range.end)
            }
            block => {
                self.begin_block(range.start);
                self.cell_end = None;
                self.begin_kind_of_block(block, written)
            }
        }
    }

    fn begin_kind_of_block(&mut self, block: Tag, written: &str) -> Ending {
        match block {
            Tag::Heading { .. } | Tag::TableHead => self.begin_span(Style::Bold),
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
                self.begin_span(Style::Block(info.split([' ', ',']).next().unwrap_or_default().into()))
            }
            Tag::CodeBlock(CodeBlockKind::Indented) => self.begin_span(Style::Block(String::new())),
            Tag::BlockQuote(_) if self.abilities == Abilities::All && !unmeant::is_comparison(written) => {
                self.begin_span(Style::Quotation)
            }
            Tag::BlockQuote(_) => {
                if self.after_marker {
                    self.out.text += "> ";
                }
                self.quotations += 1;
                Ending::Quotation
            }
            Tag::List(first) => {
                self.lists.push(first.map(|first| (first, first.wrapping_sub(1))));
                Ending::List
            }
            Tag::Item => {
                let marker = self.marker(written);
                self.write(&format!("{}{marker} ", "  ".repeat(self.lists.len().saturating_sub(1).min(8))));
                self.after_marker = true;
                Ending::Nothing
            }
            _ => Ending::Nothing,
        }
    }

    /// An item keeps the number that it was given, unless it repeats the first one's.
    fn marker(&mut self, item: &str) -> String {
        let Some(Some((first, latest))) = self.lists.last_mut() else { return "•".into() };
        let given = item.trim_start().split(['.', ')']).next().and_then(|digits| digits.parse().ok());
        *latest = given.filter(|given: &u64| given != first).unwrap_or(latest.wrapping_add(1));
        format!("{latest}.")
    }

    fn end(&mut self, ending: Ending) {
        match ending {
            Ending::Nothing => {}
            Ending::Span(index) => self.out.spans[index].range.end = self.out.text.trim_end_matches('\n').len(),
            Ending::Marks(marks) => self.write(&marks),
            Ending::Row(end) => self.end_row(end),
            Ending::Link(start, address) => self.end_link(start, address),
            Ending::Quotation => self.quotations -= 1,
            Ending::List => {
                self.lists.pop();
                if std::mem::take(&mut self.after_marker) {
                    self.out.text.pop();
                }
            }
        }
    }

    /// The parser drops the cells that a row has more of than the head, as a `|` in its code makes them.
    fn end_row(&mut self, end: usize) {
        let source = self.source;
        let rest = self.cell_end.and_then(|start| source.get(start..end)).unwrap_or_default();
        let rest = rest.trim().trim_matches('|').trim();
        if !rest.is_empty() {
            self.write(&format!(" | {rest}"));
        }
    }

    fn end_link(&mut self, start: usize, address: String) {
        let words = self.out.text[start..].trim();
        let is_inside_another = self.open.iter().any(|ending| matches!(ending, Ending::Link(..)));
        if words.is_empty() {
            self.write(&address);
        } else if words.ends_with(&address) {
            // It shows its address already.
        } else if self.abilities == Abilities::All && is_web_address(&address) && !is_inside_another {
            self.out.spans.push(Span { range: start..self.out.text.len(), style: Style::Link(address.clone()) });
        } else {
            self.write(&format!(" ({address})"));
        }
        self.addresses.push(address);
    }
}
