//! Which Markdown is read, and how much of it.

use pulldown_cmark::{Options, Parser};

use crate::split::Limit;

/// More than one call can send. A longer text is not parsed, and is then refused for its length.
const MARKDOWN_CHARS: usize = 100_000;

pub fn parser(markdown: &str) -> Parser<'_> {
    Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS)
}

pub fn is_too_long(markdown: &str) -> bool {
    !Limit::Chars(MARKDOWN_CHARS).holds(markdown)
}
