//! Writes an HTML tree as Markdown for a model to read.

use insula_sdk::text::one_line;

use crate::tree::{Element, Node};
use crate::url;

/// Links and indents can make the text far longer than its source.
const TEXT_BYTES: usize = 8 << 20;
/// Each link costs a parse of the base, which the page can choose. After this much of that, links are only words.
const BASE_BYTES: usize = 8 << 20;
const UNSEEN: [&str; 12] = [
    "script", "style", "title", "template", "noscript", "svg", "iframe", "object", "canvas", "select", "textarea",
    "button",
];
const BLOCKS: [&str; 17] = [
    "p", "section", "article", "main", "header", "footer", "aside", "nav", "figure", "form", "fieldset", "details",
    "address", "table", "dl", "hr", "center",
];
const LINES: [&str; 8] = ["div", "br", "tr", "dt", "dd", "caption", "figcaption", "summary"];

fn is_unseen(element: &Element) -> bool {
    let style = element.attribute("style").unwrap_or_default().to_ascii_lowercase().replace(' ', "");
    UNSEEN.contains(&element.name.as_str())
        || element.attribute("hidden").is_some_and(|value| value != "until-found")
        || element.attribute("aria-hidden") == Some("true")
        || style.contains("display:none")
        || style.contains("visibility:hidden")
}

/// Breaks and opening marks wait for the next word, so that an element with no text leaves no trace.
struct Writer<'w> {
    text: String,
    breaks: usize,
    space: bool,
    marks: String,
    indent: String,
    /// What the next line starts with in place of the indent.
    bullet: Option<String>,
    /// Without it the text is plain.
    base: Option<&'w str>,
    base_bytes: usize,
    skip: &'w dyn Fn(&Element) -> bool,
}

impl Writer<'_> {
    fn word(&mut self, word: &str) {
        if self.text.len() > TEXT_BYTES {
            return;
        }
        if self.breaks > 0 || self.text.is_empty() {
            self.text += &"\n".repeat(if self.text.is_empty() { 0 } else { self.breaks });
            self.text += self.bullet.take().as_ref().unwrap_or(&self.indent);
        } else if self.space {
            self.text.push(' ');
        }
        self.text += &std::mem::take(&mut self.marks);
        self.text += word;
        (self.breaks, self.space) = (0, false);
    }

    fn words(&mut self, text: &str) {
        for (index, word) in text.split(|c: char| c.is_whitespace() || c.is_control()).enumerate() {
            self.space |= index > 0;
            if !word.is_empty() {
                self.word(word);
            }
        }
    }

    fn end_line(&mut self, breaks: usize) {
        if self.bullet.is_none() {
            self.breaks = self.breaks.max(breaks);
        }
    }

    fn block(&mut self, breaks: usize, inside: impl FnOnce(&mut Self)) {
        self.end_line(breaks);
        inside(self);
        self.end_line(breaks);
    }

    fn children(&mut self, element: &Element) {
        for node in &element.children {
            match node {
                Node::Text(text) => self.words(text),
                Node::Element(child) => self.element(child),
            }
        }
    }

    fn marked(&mut self, before: &str, element: &Element, after: &str) {
        let (marks, length) = (self.marks.len(), self.text.len());
        self.marks += before;
        self.children(element);
        if self.text.len() == length {
            self.marks.truncate(marks);
        } else {
            self.text += after;
        }
    }

    fn indented(&mut self, first: &str, rest: &str, element: &Element) {
        let (depth, length, outer) = (self.indent.len(), self.text.len(), self.bullet.clone());
        self.bullet = Some(format!("{}{first}", outer.as_ref().unwrap_or(&self.indent)));
        self.indent += rest;
        self.children(element);
        self.indent.truncate(depth);
        self.bullet = outer.filter(|_| self.text.len() == length);
    }

    fn list(&mut self, list: &Element) {
        let mut number = list.attribute("start").and_then(|start| start.parse().ok()).unwrap_or(1_u32);
        for node in &list.children {
            match node {
                Node::Element(item) if item.name == "li" && list.name == "ol" && !self.leaves_out(item) => {
                    self.block(1, |writer| writer.indented(&format!("{number}. "), "   ", item));
                    number = number.saturating_add(1);
                }
                Node::Element(other) => self.element(other),
                Node::Text(text) => self.words(text),
            }
        }
    }

    fn preformatted(&mut self, element: &Element) {
        let mut code = String::new();
        verbatim(element, &mut code);
        self.word("```");
        for line in code.trim_start_matches('\n').trim_end().lines().chain(["```"]) {
            self.breaks = 1;
            self.word(line);
        }
    }

    fn row(&mut self, row: &Element) {
        for cell in row.elements() {
            self.words(" | ");
            self.element(cell);
        }
        self.words(" |");
    }

    fn leaves_out(&self, element: &Element) -> bool {
        is_unseen(element) || (self.skip)(element)
    }

    fn element(&mut self, element: &Element) {
        let name = element.name.as_str();
        match (name, self.base) {
            _ if self.leaves_out(element) => {}
            ("a", Some(base)) if self.base_bytes < BASE_BYTES => {
                self.base_bytes += base.len();
                let link = element.attribute("href").filter(|link| !link.starts_with('#'));
                match link.and_then(|link| url::resolve(base, link)) {
                    Some(target) => self.marked("[", element, &format!("]({target})")),
                    None => self.children(element),
                }
            }
            ("img", Some(_)) => {
                let alternative = element.attribute("alt").filter(|text| !text.is_empty());
                alternative.into_iter().for_each(|text| self.words(&format!("[image: {text}]")));
            }
            ("code", Some(_)) => self.marked("`", element, "`"),
            ("del" | "s", _) => self.marked("~~", element, "~~"),
            ("sup", _) => self.marked("^", element, ""),
            ("h1" | "h2" | "h3" | "h4" | "h5" | "h6", base) => {
                let level = name[1..].parse().unwrap_or(1);
                let mark = base.map(|_| "#".repeat(level) + " ").unwrap_or_default();
                self.block(2, |writer| writer.marked(&mark, element, ""));
            }
            ("pre", Some(_)) => self.block(2, |writer| writer.preformatted(element)),
            ("ul" | "ol" | "menu", _) => {
                self.block(if self.indent.is_empty() { 2 } else { 1 }, |writer| writer.list(element));
            }
            ("li", _) => self.block(1, |writer| writer.indented("- ", "  ", element)),
            ("blockquote", _) => self.block(2, |writer| writer.indented("> ", "> ", element)),
            ("tr", _) if element.elements().nth(1).is_some() => self.block(1, |writer| writer.row(element)),
            _ if name == "pre" || BLOCKS.contains(&name) => self.block(2, |writer| writer.children(element)),
            _ if LINES.contains(&name) => self.block(1, |writer| writer.children(element)),
            _ => self.children(element),
        }
    }
}

fn verbatim(element: &Element, text: &mut String) {
    for node in &element.children {
        match node {
            Node::Text(own) => *text += own,
            Node::Element(child) if child.name == "br" => text.push('\n'),
            Node::Element(child) if is_unseen(child) => {}
            Node::Element(child) => verbatim(child, text),
        }
    }
}

fn write(element: &Element, base: Option<&str>, skip: &dyn Fn(&Element) -> bool) -> String {
    let (text, marks, indent) = Default::default();
    let mut writer = Writer { text, breaks: 0, space: false, marks, indent, bullet: None, base, base_bytes: 0, skip };
    writer.children(element);
    writer.text
}

/// The element's content, without what a browser would not show and what `skip` chooses. Links start from `base`.
pub fn render(element: &Element, base: &str, skip: &dyn Fn(&Element) -> bool) -> String {
    write(element, Some(base), skip)
}

/// The element's words on one line, without links.
pub fn plain(element: &Element) -> String {
    one_line(&write(element, None, &|_| false))
}
