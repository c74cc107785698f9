//! For a platform that reads Markdown itself, as Discord does.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Tag};

use super::parse::{is_too_long, parser};
use crate::split::{Limit, pieces, split};

const FENCE: &str = "```";
const LANGUAGE_BYTES: usize = 20;

/// Code between two fences, which Discord pairs wherever they stand.
struct Block<'a> {
    whole: Range<usize>,
    code: Range<usize>,
    language: &'a str,
}

fn row(written: &str) -> &str {
    let row = written.trim();
    let row = row.strip_prefix('|').unwrap_or(row);
    row.strip_suffix('|').unwrap_or(row).trim()
}

/// Rewrites what the platform would show with its marks: tables, small headings, images and fences of tildes.
fn simplified(markdown: &str) -> String {
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    for (event, range) in parser(markdown).into_offset_iter() {
        let (start, written) = (range.start, &markdown[range.clone()]);
        match event {
            Event::Start(Tag::Table(_)) => {
                let mut rows = written.lines().map(row);
                let head = format!("**{}**", rows.next().unwrap_or_default().replace("**", ""));
                let rows: Vec<_> = [head.as_str()].into_iter().chain(rows.skip(1)).collect();
                edits.push((start..start + written.trim_end().len(), rows.join("\n")));
            }
            Event::Start(Tag::Heading { level, .. }) if level > HeadingLevel::H3 && written.starts_with("####") => {
                edits.push((start..start + level as usize, "###".into()));
            }
            Event::Start(Tag::Image { dest_url, .. }) if written.starts_with("![]") => {
                edits.push((range, dest_url.to_string()))
            }
            Event::Start(Tag::Image { .. }) if written.starts_with('!') => {
                edits.push((start..start + 1, String::new()))
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) if written.starts_with('~') => {
                let inside = written.trim_end().trim_matches('~');
                edits.push((start..start + written.trim_end().len(), format!("{FENCE}{inside}{FENCE}")));
            }
            _ => {}
        }
    }
    let (mut text, mut done) = (String::new(), 0);
    for (range, replacement) in edits {
        if range.start >= done {
            text.extend([&markdown[done..range.start], replacement.as_str()]);
            done = range.end;
        }
    }
    text + &markdown[done..]
}

fn blocks(text: &str) -> Vec<Block<'_>> {
    let fence_from = |from: usize| {
        let start = from + text[from..].find(FENCE)?;
        Some(start..text.len() - text[start..].trim_start_matches('`').len())
    };
    let (mut blocks, mut from) = (Vec::new(), 0);
    while let Some(opening) = fence_from(from)
        && let Some(closing) = fence_from(opening.end)
    {
        let first_line = text[opening.end..closing.start].split_once('\n').map(|(line, _)| line.trim_end());
        let is_language = |word: &&str| word.len() <= LANGUAGE_BYTES && word.bytes().all(|c| c.is_ascii_graphic());
        let language = first_line.filter(is_language).unwrap_or_default();
        from = closing.end;
        blocks.push(Block {
            whole: opening.start..closing.end,
            code: opening.end + language.len()..closing.start,
            language,
        });
    }
    blocks
}

/// What must not be cut if it fits a message. A fence keeps to the code beside it, or a piece would get an empty block.
fn kept_whole(text: &str, blocks: &[Block]) -> Vec<Range<usize>> {
    let is_inline = |event: &Event| {
        matches!(
            event,
            Event::Code(_) | Event::Start(Tag::Emphasis | Tag::Strong | Tag::Strikethrough | Tag::Link { .. })
        )
    };
    let inline = parser(text).into_offset_iter().filter(|(event, _)| is_inline(event)).map(|(_, range)| range);
    let of_block = |Block { whole, code, .. }: &Block| {
        let first = code.end - text[code.clone()].trim_start().len();
        let inside = text[..code.end].trim_end();
        let last_line = inside.rfind('\n').map_or(0, |index| index + 1).max(code.start);
        let last = text.floor_char_boundary(inside.len().saturating_sub(1));
        [whole.clone(), whole.start..text.ceil_char_boundary(first + 1), last_line..whole.end, last..whole.end]
    };
    blocks.iter().flat_map(of_block).chain(inline).collect()
}

/// Splits as for any text. A block of code that no message can hold is closed in one and opened again in the next.
pub fn split_markdown(markdown: &str, limit: Limit) -> Vec<String> {
    if is_too_long(markdown) {
        return split(markdown, limit);
    }
    let text = simplified(markdown);
    let blocks = blocks(&text);
    let fenced = |piece: Range<usize>| {
        let around = |at: usize| blocks.iter().find(|block| block.whole.start < at && at < block.whole.end);
        let opening = around(piece.start).map(|block| format!("{FENCE}{}\n", block.language));
        let closing = around(piece.end).map(|_| format!("\n{FENCE}"));
        [opening.as_deref(), Some(&text[piece]), closing.as_deref()].into_iter().flatten().collect::<String>()
    };
    let pieces = pieces(&text, limit, &kept_whole(&text, &blocks), |piece| limit.holds(&fenced(piece)));
    pieces.into_iter().map(fenced).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_platform_lacks_is_rewritten() {
        for (markdown, expected) in [
            ("| A | **B** |\n|--|--|\n| 1 | <@2> |\n\nend", "**A | B**\n1 | <@2>\n\nend"),
            ("##### Small\n## Large", "### Small\n## Large"),
            ("![cat](https://a.b/c) ![](https://a.b/d)", "[cat](https://a.b/c) https://a.b/d"),
            ("~~~sh\nls\n~~~\nend", "```sh\nls\n```\nend"),
            ("```\n| A |\n|--|\n#### b\n```", "```\n| A |\n|--|\n#### b\n```"),
            ("||spoiler|| __under__\n-# small", "||spoiler|| __under__\n-# small"),
        ] {
            assert_eq!(split_markdown(markdown, Limit::Chars(99)), [expected]);
        }
    }

    #[test]
    fn what_fits_a_message_is_not_cut() {
        let split = |markdown| split_markdown(markdown, Limit::Chars(24));
        assert_eq!(split("Try this:\n```sh\nls\n\ncd /\npwd\n```"), ["Try this:", "```sh\nls\n\ncd /\npwd\n```"]);
        assert_eq!(split("It is so **very much so now**"), ["It is so", "**very much so now**"]);
    }

    #[test]
    fn a_long_block_is_closed_and_opened_again_whatever_the_limit() {
        let lines: Vec<_> = (0..20).map(|number| format!("  line{number}")).collect();
        let markdown = format!("Here is the code:\n```py\n{}\n```\nDone.", lines.join("\n"));
        for most in 30..150 {
            let mut code = Vec::new();
            for piece in split_markdown(&markdown, Limit::Chars(most)) {
                assert!(piece.len() <= most && [0, 2].contains(&piece.matches(FENCE).count()), "{piece:?}");
                let inside = piece.split(FENCE).nth(1).map(|inside| inside.strip_prefix("py\n").unwrap());
                assert!(inside.is_none_or(|inside| !inside.trim().is_empty()), "{piece:?}");
                code.extend(inside.into_iter().flat_map(str::lines).map(String::from));
            }
            assert_eq!(code, lines, "at {most}");
        }
    }
}
