//! A tree for XML that takes badly nested tags, and has bounds on its depth and size.

use quick_xml::escape::escape;

/// Deeper elements become siblings, so that walking the tree cannot overflow the stack.
const DEPTH: usize = 128;
pub const NODES: usize = 500_000;

pub enum Node {
    Text(String),
    Element(Element),
}

#[derive(Default)]
pub struct Element {
    pub name: String,
    pub attributes: Vec<(String, String)>,
    pub children: Vec<Node>,
}

impl Element {
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }

    pub fn elements(&self) -> impl Iterator<Item = &Self> {
        self.children.iter().filter_map(|node| if let Node::Element(element) = node { Some(element) } else { None })
    }

    /// The children with these names, by the order of the names. Atom's may come with or without their prefix.
    pub fn named<'e>(&'e self, names: &'e [&str]) -> impl Iterator<Item = &'e Self> {
        let named = move |name| {
            self.elements().filter(move |child| child.name.strip_prefix("atom:").unwrap_or(&child.name) == name)
        };
        names.iter().copied().flat_map(named)
    }

    pub fn is_blank(&self) -> bool {
        self.children.iter().all(|node| match node {
            Node::Text(text) => text.trim().is_empty(),
            Node::Element(element) => element.is_blank(),
        })
    }

    /// Its content as HTML, with the attributes that can hide it.
    pub fn inner_html(&self) -> String {
        let mut html = String::new();
        self.write_html(&mut html);
        html
    }

    fn write_html(&self, html: &mut String) {
        for node in &self.children {
            match node {
                Node::Text(text) => *html += &escape(text),
                Node::Element(element) => {
                    html.extend(["<", &element.name]);
                    for name in ["hidden", "aria-hidden", "style"] {
                        html.extend(element.attribute(name).map(|value| format!(r#" {name}="{}""#, escape(value))));
                    }
                    html.push('>');
                    element.write_html(html);
                    html.extend(["</", &element.name, ">"]);
                }
            }
        }
    }

    pub fn into_first(self) -> Option<Self> {
        self.children.into_iter().find_map(|node| if let Node::Element(element) = node { Some(element) } else { None })
    }

    /// The descendants that pass the test, in order, without those inside one that passes.
    pub fn find(&self, test: &impl Fn(&Self) -> bool) -> Vec<&Self> {
        self.elements().flat_map(|child| if test(child) { vec![child] } else { child.find(test) }).collect()
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        self.write_text(&mut text);
        text
    }

    fn write_text(&self, text: &mut String) {
        for node in &self.children {
            match node {
                Node::Text(own) => *text += own,
                Node::Element(element) => element.write_text(text),
            }
        }
    }
}

#[derive(Default)]
pub struct Builder {
    root: Element,
    open: Vec<Element>,
    nodes: usize,
}

impl Builder {
    /// The caller stops here.
    pub fn is_full(&self) -> bool {
        self.nodes >= NODES
    }

    /// The names of the open elements, innermost first.
    pub fn open_names(&self) -> impl Iterator<Item = &str> {
        self.open.iter().rev().map(|element| element.name.as_str())
    }

    pub fn open(&mut self, name: String, attributes: Vec<(String, String)>) {
        if self.open.len() == DEPTH {
            self.close_innermost(1);
        }
        self.nodes += 1 + attributes.len();
        self.open.push(Element { name, attributes, children: Vec::new() });
    }

    pub fn text(&mut self, text: &str) {
        let children = &mut self.open.last_mut().unwrap_or(&mut self.root).children;
        if let Some(Node::Text(last)) = children.last_mut() {
            *last += text;
        } else {
            self.nodes += 1;
            children.push(Node::Text(text.into()));
        }
    }

    /// Closes the nearest open element of that name, if there is one, and all within it.
    pub fn close(&mut self, name: &str) {
        let within = self.open_names().position(|open| open == name);
        self.close_innermost(within.map_or(0, |within| within + 1));
    }

    pub fn close_innermost(&mut self, count: usize) {
        for _ in 0..count {
            let closed = self.open.pop().map(Node::Element);
            self.open.last_mut().unwrap_or(&mut self.root).children.extend(closed);
        }
    }

    /// Gives a nameless element that holds the document.
    pub fn finish(mut self) -> Element {
        self.close_innermost(self.open.len());
        self.root
    }
}
