//! Has `dom_query` write a page as Markdown, once the page is fit for a model to read.

use dom_query::{Document, NodeRef};
use readable_text::html::{is_one_of, spell_out};
use readable_text::{pause_if_due, url};

/// Each link costs a parse of the base, which the page can choose. After this much of that, links are only words.
const BASE_BYTES: usize = 8 << 20;
/// Each level costs a copy of every line within it, so a page with very many lines gets only one.
const INDENTS: usize = 8;
const MANY_LINES: usize = 200_000;
const INDENTING: [&str; 3] = ["ul", "ol", "blockquote"];
const BLOCKS: [&str; 7] = ["div", "p", "ul", "ol", "blockquote", "table", "pre"];
const OTHER_LINES: [&str; 7] = ["h1", "h2", "h3", "h4", "h5", "h6", "li"];
const COLUMNS: usize = 100;
/// Stands for `&` in an address, which the library would write as `&amp;` for a model to copy.
const AMPERSAND: &str = "\u{FDD0}";

/// Leaves the node one attribute with a full web address, or none. One within the page itself is of no use.
fn make_absolute(node: &NodeRef, attribute: &str, base: Option<&str>, page: &str) {
    let written = node.attr(attribute).filter(|link| !link.starts_with('#'));
    let target = written.zip(base).and_then(|(link, base)| url::resolve(base, &link));
    let target = target.filter(|target| target.split_once('#').is_none_or(|(address, _)| address != page));
    node.retain_attrs(&["alt"]);
    match target {
        Some(target) => node.set_attr(attribute, &target.replace('&', AMPERSAND)),
        None => {
            node.rename("span");
            node.append_child(&node.tree.new_text(node.attr_or("alt", "")));
        }
    }
}

/// The library writes a table only if its rows are of one length, and otherwise joins the cells' words.
fn even_out(table: &NodeRef) {
    let cells = |row: &NodeRef<'_>| row.children_it(false).filter(|cell| is_one_of(cell, &["td", "th"])).count();
    let rows: Vec<_> = table.element_children().iter().flat_map(NodeRef::element_children).collect();
    let rows: Vec<_> = rows.into_iter().filter(|row| row.has_name("tr")).collect();
    // Empty cells may at most quadruple the table.
    let mut spare = 3 * rows.iter().map(cells).sum::<usize>();
    let mut add_beside = |cell: &NodeRef, count: usize, is_before: bool| {
        let count = count.min(spare).min(COLUMNS);
        spare -= count;
        for _ in 0..count {
            let empty = cell.tree.new_element(if cell.has_name("th") { "th" } else { "td" });
            if is_before { cell.insert_before(&empty) } else { cell.insert_after(&empty) }
        }
    };
    // For each column, how many more rows a cell from above takes up.
    let mut taken = [0_usize; COLUMNS];
    for row in &rows {
        let mut column = 0;
        for cell in row.element_children() {
            let span = |name: &str| cell.attr(name).and_then(|span| span.trim().parse().ok()).unwrap_or(1_usize).max(1);
            let (wide, high) = (span("colspan").min(COLUMNS), span("rowspan"));
            let passed = taken.iter().skip(column).take_while(|left| **left > 0).count();
            taken.iter_mut().skip(column + passed).take(wide).for_each(|left| *left = high);
            column += passed + wide;
            cell.append_child(&cell.tree.new_text(" "));
            add_beside(&cell, passed, true);
            add_beside(&cell, wide - 1, false);
        }
        taken = taken.map(|left| left.saturating_sub(1));
    }
    let width = rows.iter().map(cells).max().unwrap_or(0);
    for row in &rows {
        row.element_children().last().into_iter().for_each(|last| add_beside(last, width - cells(row), false));
    }
}

/// The library writes only a table's rows.
fn lift_caption(caption: &NodeRef) {
    if let Some(table) = caption.parent().filter(|parent| parent.has_name("table")) {
        caption.remove_from_parent();
        caption.rename("p");
        table.insert_before(caption);
    }
}

/// The library joins the words of the blocks within a link, such as a teaser's heading and text.
fn space_blocks(link: &NodeRef) {
    let is_block = |inner: &&NodeRef| {
        (is_one_of(inner, &BLOCKS) || is_one_of(inner, &OTHER_LINES)) && inner.next_sibling().is_some()
    };
    link.descendants().iter().filter(is_block).for_each(|block| block.append_child(&block.tree.new_text(" ")));
}

pub async fn write(document: &Document, base: &str, page: &str) -> String {
    let (root, mut base_bytes) = (document.root(), 0);
    let most_indents = if root.text().matches('\n').count() > MANY_LINES { 1 } else { INDENTS };
    spell_out(&root);
    for (index, node) in root.descendants().iter().enumerate() {
        let mut next_base = || {
            base_bytes += base.len();
            Some(base).filter(|_| base_bytes < BASE_BYTES)
        };
        let indents = || node.ancestors_it(None).filter(|outer| is_one_of(outer, &INDENTING)).count();
        match node.node_name().as_deref() {
            Some("a") => {
                space_blocks(node);
                make_absolute(node, "href", next_base(), page);
            }
            Some("img") if node.attr_or("alt", "").trim().is_empty() => node.remove_from_parent(),
            Some("img") => make_absolute(node, "src", next_base(), page),
            // Markdown's emphasis cannot span blocks, as one that was never closed does.
            Some("b" | "strong" | "i" | "em") if node.children_it(false).any(|child| is_one_of(&child, &BLOCKS)) => {
                node.rename("span");
            }
            Some("table") => even_out(node),
            Some("caption") => lift_caption(node),
            Some(name) if INDENTING.contains(&name) && indents() >= most_indents => node.rename("div"),
            _ => {}
        }
        if index % 256 == 0 {
            pause_if_due().await;
        }
    }
    pause_if_due().await;
    let written = root.md(None);
    let mut text = String::new();
    for (index, line) in written.lines().enumerate() {
        let line =
            line.replace(AMPERSAND, "&").replace('\u{A0}', " ").replace(|c: char| c.is_control() && c != '\t', "");
        text.extend([line.trim_end(), "\n"]);
        if index % 256 == 0 {
            pause_if_due().await;
        }
    }
    text.trim().into()
}
