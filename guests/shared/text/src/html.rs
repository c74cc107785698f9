//! Reads HTML as a browser does, with bounds on the size and depth of its tree.

use std::cell::Cell;

use dom_query::{Document, NodeId, NodeRef};
use html5ever::tendril::TendrilSink;
use html5ever::tree_builder::{Tracer, TreeBuilderOpts};
use html5ever::{ParseOpts, Parser, parse_document};
use insula_sdk::text::one_line;

use crate::pause_if_due;

const NODES: usize = 200_000;
/// The bounds are checked after each piece.
const PIECE_BYTES: usize = 2048;
/// A tag costs the parser as many steps as there are open elements, so beyond this they are all closed.
const OPEN_ELEMENTS: usize = 256;
const UNSEEN: [&str; 12] = [
    "script", "style", "title", "template", "svg", "iframe", "object", "canvas", "select", "textarea", "button",
    "noframes",
];
/// Those that `dom_query` would join to their neighbours.
const OTHER_BLOCKS: [&str; 17] = [
    "main",
    "header",
    "footer",
    "aside",
    "nav",
    "figure",
    "figcaption",
    "form",
    "fieldset",
    "legend",
    "details",
    "summary",
    "address",
    "center",
    "dialog",
    "dt",
    "dd",
];

#[derive(Default)]
struct Counter(Cell<usize>);

impl Tracer for Counter {
    type Handle = NodeId;

    fn trace_handle(&self, _: &NodeId) {
        self.0.update(|count| count + 1);
    }
}

pub struct Page {
    pub document: Document,
    /// It has more nodes than a tree takes.
    pub is_cut: bool,
}

struct Reading<'h> {
    parser: Parser<Document>,
    rest: &'h str,
}

impl<'h> Reading<'h> {
    fn new(document: Document, rest: &'h str) -> Self {
        // The parser and the selectors describe each of their steps to the log, which takes most of their time.
        log::set_max_level(log::max_level().min(log::LevelFilter::Info));
        let tree_builder = TreeBuilderOpts { scripting_enabled: false, ..TreeBuilderOpts::default() };
        Self { parser: parse_document(document, ParseOpts { tree_builder, ..ParseOpts::default() }), rest }
    }

    fn goes_on(&self) -> bool {
        !self.rest.is_empty() && self.parser.tokenizer.sink.sink.tree.len() < NODES
    }

    fn step(mut self) -> Self {
        let most = &self.rest[..self.rest.floor_char_boundary(PIECE_BYTES)];
        let (piece, rest) = self.rest.split_at(most.rfind('<').filter(|tag| *tag > 0).unwrap_or(most.len()));
        self.parser.process(piece.into());
        let open = Counter::default();
        self.parser.tokenizer.sink.trace_handles(&open);
        if open.0.get() > OPEN_ELEMENTS { Self::new(self.parser.finish(), rest) } else { Self { rest, ..self } }
    }

    fn finish(self) -> Page {
        let document = self.parser.finish();
        // Each new start of the parser has added an `html`.
        if let Some(body) = document.body() {
            for later in document.root().element_children().iter().skip(1) {
                later.remove_from_parent();
                body.append_child(later);
            }
        }
        Page { document, is_cut: !self.rest.is_empty() }
    }
}

pub async fn parse(html: &str) -> Page {
    let mut reading = Reading::new(Document::default(), html);
    while reading.goes_on() {
        reading = reading.step();
        pause_if_due().await;
    }
    reading.finish()
}

/// With no pause, so for 100,000 characters or so.
pub fn parse_short(html: &str) -> Document {
    let mut reading = Reading::new(Document::default(), html);
    while reading.goes_on() {
        reading = reading.step();
    }
    reading.finish().document
}

pub fn is_one_of(node: &NodeRef, names: &[&str]) -> bool {
    node.qual_name_ref().is_some_and(|name| names.contains(&&*name.local))
}

fn is_unseen(node: &NodeRef) -> bool {
    let hides = |style: String| style.contains("display:none") || style.contains("visibility:hidden");
    // A page that hides all of itself does so only until its scripts have run.
    let is_hidden = node.attr("hidden").is_some_and(|value| &*value != "until-found")
        || node.attr("aria-hidden").as_deref() == Some("true")
        || node.attr("style").is_some_and(|style| hides(style.to_ascii_lowercase().replace(' ', "")));
    is_one_of(node, &UNSEEN) || (is_hidden && !is_one_of(node, &["html", "body"]))
}

/// Takes out what a browser would not show.
pub fn remove_unseen(root: &NodeRef) {
    root.descendants().iter().filter(|node| is_unseen(node)).for_each(NodeRef::remove_from_parent);
}

/// Keeps what the text would lose with its markup: the ends of blocks, powers, and what is struck out.
pub fn spell_out(root: &NodeRef) {
    for node in root.descendants() {
        if is_one_of(&node, &OTHER_BLOCKS) {
            node.rename("div");
        } else if node.has_name("sup") && node.first_child().is_some() {
            node.prepend_child(&node.tree.new_text("^"));
        } else if is_one_of(&node, &["del", "s", "strike"]) && node.first_child().is_some() {
            node.prepend_child(&node.tree.new_text("(struck out: "));
            node.append_child(&node.tree.new_text(")"));
        }
    }
}

/// The words of a short piece of HTML on one line, without links.
pub fn plain(html: &str) -> String {
    let document = parse_short(html);
    let root = document.root();
    remove_unseen(&root);
    spell_out(&root);
    for item in root.descendants().iter().filter(|node| node.has_name("li")) {
        item.prepend_child(&root.tree.new_text(" - "));
    }
    one_line(&root.formatted_text())
}
