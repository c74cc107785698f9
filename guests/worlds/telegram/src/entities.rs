//! Formatting as Telegram takes it: stretches of the text, counted in UTF-16 units.

use std::ops::Range;

use insula_chat::{Limit, Span, Style, Styled};
use serde_json::{Value, json};

/// Telegram ignores any further ones.
const ENTITIES: usize = 100;

fn holds(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Code cannot be in a link or have another style. So a link's code is left plain, and other styles go around code.
fn allowed(spans: &[Span]) -> Vec<Span> {
    let is_code = |span: &Span| matches!(span.style, Style::Code | Style::Block(_));
    let is_linked =
        |code: &Span| spans.iter().any(|link| matches!(link.style, Style::Link(_)) && holds(&link.range, &code.range));
    let (code, others): (Vec<_>, Vec<_>) = spans.iter().cloned().partition(is_code);
    let code: Vec<_> = code.into_iter().filter(|code| !is_linked(code)).collect();
    let mut allowed = Vec::new();
    for Span { range, style } in others {
        let mut start = range.start;
        for gap in code.iter().filter(|code| style != Style::Quotation && holds(&range, &code.range)) {
            allowed.push(Span { range: start..gap.range.start, style: style.clone() });
            start = gap.range.end;
        }
        allowed.push(Span { range: start..range.end, style });
    }
    allowed.extend(code);
    allowed.retain(|span| !span.range.is_empty());
    allowed.sort_by_key(|span| (span.range.start, std::cmp::Reverse(span.range.end)));
    allowed
}

pub fn of(words: &Styled) -> Vec<Value> {
    let units = |range: Range<usize>| words.text[range].encode_utf16().count();
    let entity = |Span { range, style }: Span| {
        let mut entity = match style {
            Style::Bold => json!({ "type": "bold" }),
            Style::Italic => json!({ "type": "italic" }),
            Style::Struck => json!({ "type": "strikethrough" }),
            Style::Code => json!({ "type": "code" }),
            Style::Block(language) if language.is_empty() => json!({ "type": "pre" }),
            Style::Block(language) => json!({ "type": "pre", "language": language }),
            Style::Link(url) => json!({ "type": "text_link", "url": url }),
            Style::Quotation => json!({ "type": "blockquote" }),
        };
        entity["offset"] = units(0..range.start).into();
        entity["length"] = units(range).into();
        entity
    };
    allowed(&words.spans).into_iter().map(entity).collect()
}

/// Whether one message holds it, with its formatting and also without.
pub fn fit(words: &Styled, limit: Limit) -> bool {
    words.spans.len() <= 2 * ENTITIES && allowed(&words.spans).len() <= ENTITIES && limit.holds(&words.with_addresses())
}
