//! Reads HTML into a tree.

use html5gum::{DefaultEmitter, Token, Tokenizer};

use crate::tree::{Builder, Element};

const VOID: [&str; 13] =
    ["area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"];

pub struct Document {
    pub root: Element,
    /// It has more nodes than a tree takes.
    pub is_cut: bool,
}

/// HTML lets some end tags be left out. Gives the elements that this one ends, and those that shield them from it.
fn ended_by(name: &str) -> (&'static [&'static str], &'static [&'static str]) {
    match name {
        "li" => (&["li"], &["ul", "ol", "menu"]),
        "dt" | "dd" => (&["dt", "dd"], &["dl"]),
        "td" | "th" => (&["td", "th"], &["table"]),
        "tr" => (&["tr"], &["table"]),
        "a" => (&["a"], &["table"]),
        "p" | "div" | "ul" | "ol" | "table" | "pre" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
            (&["p"], &["table", "button"])
        }
        _ => (&[], &[]),
    }
}

pub fn parse(html: &str) -> Document {
    let string = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut tree = Builder::default();
    for token in Tokenizer::new_with_emitter(html, emitter).flatten() {
        match token {
            _ if tree.is_full() => return Document { root: tree.finish(), is_cut: true },
            Token::StartTag(tag) => {
                let name = string(&tag.name);
                let (ended, shields) = ended_by(&name);
                let within =
                    tree.open_names().take_while(|open| !shields.contains(open)).position(|open| ended.contains(&open));
                tree.close_innermost(within.map_or(0, |within| within + 1));
                let is_empty = tag.self_closing || VOID.contains(&name.as_str());
                tree.open(name, tag.attributes.iter().map(|(key, value)| (string(key), string(value))).collect());
                tree.close_innermost(is_empty.into());
            }
            Token::EndTag(tag) => tree.close(&string(&tag.name)),
            Token::String(text) => tree.text(&String::from_utf8_lossy(&text)),
            _ => {}
        }
    }
    Document { root: tree.finish(), is_cut: false }
}
