//! Finds the part of a page that is worth reading.

use dom_query::{Document, NodeRef};
use dom_smoothie::{Config, Readability};
use insula_sdk::text::{one_line, shorten};
use readable_text::encoding::{self, Encoding};
use readable_text::{html, pause_if_due, url};

use crate::markdown;

const TITLE_CHARS: usize = 300;
/// How far into a page its label is looked for.
const HEAD_BYTES: usize = 64 << 10;
/// Deeper elements become siblings, so that walking the tree cannot overflow the stack.
const DEPTH: usize = 80;
/// Readability cannot pause, so it gets only pages of up to this weight, as `flatten` counts it.
const READABLE_WEIGHT: usize = 600_000;
const SURROUNDINGS: &str = "nav, aside, footer, dialog, [role=navigation], [role=banner], [role=contentinfo], \
    [role=complementary], [role=search], [role=dialog]";
const LANDMARKS: &str = "h1, h2, h3, h4, h5, h6, pre";
/// Sidebars and teasers have a few headings, and a little text.
const LOST_LANDMARKS: usize = 10;
const LOST_CHARS: usize = 500;
/// A page that moves on later than this is meant to be read first.
const FORWARD_SECONDS: f32 = 5.0;

async fn own_label(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = html::parse(&String::from_utf8_lossy(&bytes[..bytes.len().min(HEAD_BYTES)])).await.document;
    let tags = head.select("meta[charset], meta[http-equiv=content-type i]");
    tags.nodes().iter().find_map(|tag| match tag.attr("charset") {
        Some(label) => encoding::of_own_label(&label),
        None => encoding::of_content_type(&tag.attr("content")?).map(Encoding::output_encoding),
    })
}

/// Gives the tree's weight: each node, and each 100 bytes of text, once for each level above it.
fn flatten(root: NodeRef) -> usize {
    let (mut waiting, mut weight) = (vec![(root, 0)], 0_usize);
    while let Some((node, depth)) = waiting.pop() {
        if depth == DEPTH {
            let is_container = |node: &NodeRef| node.first_element_child().is_some();
            let mut inner = node.descendants();
            inner.retain(|inner| inner.parent().is_some_and(|parent| is_container(&parent)));
            for inner in inner {
                inner.remove_from_parent();
                node.append_child(&inner);
            }
        }
        let text_bytes = if node.is_text() { node.text().len() } else { 0 };
        weight = weight.saturating_add(depth * (1 + text_bytes / 100));
        waiting.extend(node.children_it(false).map(|child| (child, depth + 1)));
    }
    weight
}

/// Highlighters end a line of code with an element, of which its text would show nothing.
fn break_code_lines(document: &Document) {
    for node in document.select("pre br, pre div").nodes().iter().rev() {
        let last = std::iter::successors(Some(*node), NodeRef::last_child).last();
        if node.has_name("br") {
            node.replace_with(&node.tree.new_text("\n"));
        } else if !last.is_some_and(|last| last.text().ends_with('\n')) {
            node.append_child(&node.tree.new_text("\n"));
        }
    }
}

/// The button that unfolds a section, such as an answer, holds the words of its heading.
fn keep_folding_headings(document: &Document) {
    let is_heading = |node: NodeRef| html::is_one_of(&node, &["h1", "h2", "h3", "h4", "h5", "h6", "dt"]);
    for button in document.select("button[aria-expanded]").nodes() {
        if button.parent().is_some_and(is_heading) {
            button.rename("span");
        }
    }
}

fn has_text(node: &NodeRef) -> bool {
    node.descendants_it().any(|inner| inner.is_nonempty_text())
}

/// Mozilla's Readability, for a page that has running text. It would make little of a list or a table of links.
fn extracted(document: &Document) -> Option<Document> {
    let config = Config { keep_classes: true, disable_json_ld: true, ..Config::default() };
    let mut reader = Readability::with_document(document.clone(), None, Some(config)).ok()?;
    // It takes whatever has `header` in its class for the site's.
    reader.doc.select(LANDMARKS).remove_attrs(&["class", "id"]);
    // And a comment in code for a reader's.
    reader.doc.select("pre span, pre div").remove_attrs(&["class", "id"]);
    let article = reader.is_probably_readable().then(|| reader.parse().ok())??;
    Some(Document::from(article.content))
}

/// How much text it has outside links.
fn prose_chars(document: &Document) -> usize {
    let in_links: usize = document.select("a").nodes().iter().map(NodeRef::normalized_char_count).sum();
    document.root().normalized_char_count().saturating_sub(in_links)
}

/// Gives the part to read, and whether that lacks much of the page's own text, such as a discussion.
async fn main_part(document: Document, weight: usize) -> (Document, bool) {
    let article = if weight <= READABLE_WEIGHT { extracted(&document) } else { None };
    pause_if_due().await;
    let marked = trimmed(document);
    let landmarks = |part: &Document| part.select(LANDMARKS).length();
    // In a reference manual, Readability keeps the paragraphs and drops what they are about.
    match article.filter(|article| landmarks(article) + LOST_LANDMARKS >= landmarks(&marked)) {
        Some(article) => {
            let is_partial = prose_chars(&marked) > prose_chars(&article) + LOST_CHARS;
            (article, is_partial)
        }
        None => (marked, false),
    }
}

/// The page's only `main` or `article`, or else all of it, without menus and footers unless it has nothing else.
fn trimmed(document: Document) -> Document {
    let bare = document.clone();
    bare.select(SURROUNDINGS).remove();
    let only = |selector: &str| match bare.select(selector).nodes() {
        [only] if has_text(only) => Some(*only),
        _ => None,
    };
    if let Some(part) = only("main, [role=main]").or_else(|| only("article")) {
        part.remove_from_parent();
        bare.root().remove_children();
        bare.root().append_child(&part);
    }
    if has_text(&bare.root()) { bare } else { document }
}

pub struct Article {
    pub title: String,
    pub text: String,
    pub is_cut: bool,
    /// Of `<meta http-equiv="refresh">`.
    refresh: Option<String>,
}

impl Article {
    pub async fn read(bytes: &[u8], label: Option<&'static Encoding>, address: &str, whole: bool) -> Self {
        let label = if label.is_some() { label } else { own_label(bytes).await };
        let html::Page { document, is_cut } = html::parse(&encoding::decode(bytes, label, address)).await;
        let attribute = |selector: &str, name: &str| document.select_single(selector).attr(name).map(String::from);
        let base = attribute("base[href]", "href").and_then(|base| url::resolve(address, &base));
        let title = shorten(&one_line(&document.select_single("title:not(svg *)").text()), TITLE_CHARS);
        pause_if_due().await;

        keep_folding_headings(&document);
        html::remove_unseen(&document.root());
        pause_if_due().await;
        // What is meant for readers without JavaScript is mostly a plea, unless it is all that there is.
        let is_outside = |text: &NodeRef| !text.ancestors_it(Some(DEPTH)).any(|outer| outer.has_name("noscript"));
        if document.root().descendants_it().any(|node| node.is_nonempty_text() && is_outside(&node)) {
            document.select("noscript").remove();
        }
        document.select("noscript").rename("div");
        let refresh = attribute("meta[http-equiv=refresh i]", "content");
        pause_if_due().await;
        let weight = flatten(document.root());
        pause_if_due().await;
        break_code_lines(&document);
        pause_if_due().await;

        let (part, is_partial) = if whole { (document, false) } else { main_part(document, weight).await };
        pause_if_due().await;
        let mut text = markdown::write(&part, base.as_deref().unwrap_or(address), address).await;
        if is_partial {
            text += "\n\n[This is the page's article. `whole_page` gives the rest too, such as comments.]";
        }
        Self { title, text, is_cut, refresh }
    }

    /// Where the page sends its reader on to, by its own words or by the header `Refresh`.
    pub fn forward(&self, header: Option<&str>, address: &str) -> Option<String> {
        let (seconds, target) = header.or(self.refresh.as_deref())?.split_once([';', ','])?;
        let named = target.split_once('=').filter(|(key, _)| key.trim().eq_ignore_ascii_case("url"));
        let target = named.map_or(target, |(_, target)| target).trim().trim_matches(['"', '\'']);
        let is_elsewhere = |next: &String| next.split('#').next() != address.split('#').next();
        let is_soon = seconds.trim().parse::<f32>().ok()? <= FORWARD_SECONDS;
        url::resolve(address, target).filter(|next| is_soon && is_elsewhere(next))
    }
}
