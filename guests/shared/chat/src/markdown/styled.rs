//! Text with its formatting.

use std::ops::Range;

use crate::split::{Limit, pieces};

/// What a platform can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abilities {
    /// Every [`Style`].
    All,
    /// Styles of letters. Links and quotations are written out.
    Letters,
    /// Only text. What is struck out keeps its marks, since it would otherwise say the opposite.
    None,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Style {
    Bold,
    Italic,
    Struck,
    Code,
    /// A block of code, with its language if that is given.
    Block(String),
    /// With its address.
    Link(String),
    Quotation,
}

/// Two spans are apart, or one is inside the other and has another style.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    /// In bytes.
    pub range: Range<usize>,
    pub style: Style,
}

/// Text as people read it, with its formatting beside it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Styled {
    pub text: String,
    pub spans: Vec<Span>,
}

impl Styled {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), spans: Vec::new() }
    }

    /// The text with the address of each link after it, for where formatting cannot go.
    pub fn with_addresses(&self) -> String {
        let addresses = self.spans.iter().filter_map(|span| match &span.style {
            Style::Link(address) => Some(address.as_str()),
            _ => None,
        });
        [self.text.as_str()].into_iter().chain(addresses).collect::<Vec<_>>().join("\n")
    }

    pub fn slice(&self, within: Range<usize>) -> Self {
        let clipped = self.spans.iter().filter_map(|Span { range, style }| {
            let (start, end) = (range.start.max(within.start), range.end.min(within.end));
            (start < end).then(|| Span { range: start - within.start..end - within.start, style: style.clone() })
        });
        Self { spans: clipped.collect(), text: self.text[within].into() }
    }

    /// Pieces within the limit that also `fit`. A span is cut only if no piece can hold it, and then goes on in the next.
    pub fn split(&self, limit: Limit, fit: impl Fn(&Self) -> bool) -> Vec<Self> {
        let whole: Vec<_> = self.spans.iter().map(|span| span.range.clone()).collect();
        let pieces = pieces(&self.text, limit, &whole, |piece| fit(&self.slice(piece)));
        pieces.into_iter().map(|piece| self.slice(piece)).collect()
    }
}
