//! Turns the Markdown that models write into what a platform can show.

mod padding;
mod parse;
mod render;
mod source;
mod styled;
mod unmeant;

use parse::is_too_long;
pub use source::split_markdown;
pub use styled::{Abilities, Span, Style, Styled};

/// A text that would come out blank, such as a lone `#`, stays as it is.
pub fn render_markdown(markdown: &str, abilities: Abilities) -> Styled {
    let rendered = (!is_too_long(markdown)).then(|| render::render(markdown, abilities));
    rendered.filter(|styled| !styled.text.trim().is_empty()).unwrap_or_else(|| Styled::plain(markdown))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::split::Limit;

    /// The text, then each span as its style and what it covers.
    fn shown(styled: &Styled) -> String {
        let span = |Span { range, style }: &Span| format!(" <{style:?} {}>", &styled.text[range.clone()]);
        styled.text.clone() + &styled.spans.iter().map(span).collect::<String>()
    }

    fn check(abilities: Abilities, cases: &[(&str, &str)]) {
        for (markdown, expected) in cases {
            assert_eq!(shown(&render_markdown(markdown, abilities)), *expected, "{markdown:?}");
        }
    }

    #[test]
    fn markdown_becomes_spans() {
        check(
            Abilities::All,
            &[
                (
                    "**bold** *it* _it_ ~~no~~ `a*b`",
                    "bold it it no a*b <Bold bold> <Italic it> <Italic it> <Struck no> <Code a*b>",
                ),
                ("# A **big** title\nText", "A big title\nText <Bold A big title>"),
                (
                    "See:\n\n```rust ignore\nlet a;\n\n  b\n```\nDone",
                    "See:\n\nlet a;\n\n  b\nDone <Block(\"rust\") let a;\n\n  b>",
                ),
                ("[docs](https://example.com/a)", "docs <Link(\"https://example.com/a\") docs>"),
                ("> one\n> > two\n\nthree", "one\ntwo\n\nthree <Quotation one\ntwo>"),
                ("- a\n  - b\n- [x] c\n\nend", "• a\n  • b\n• ☑ c\n\nend"),
                ("- a\n\n- b\n\n  c", "• a\n\n• b\n\nc"),
                ("- a\n- > b", "• a\n• b <Quotation b>"),
                ("1. a\n1. b\n7. c", "1. a\n2. b\n7. c"),
                ("|A|B|\n|-|-|\n|1|**2**|\n|3||", "A | B\n1 | 2\n3 |  <Bold A | B> <Bold 2>"),
                ("a\n\n---\n\nb", "a\n\n———\n\nb"),
            ],
        );
    }

    #[test]
    fn what_was_not_meant_as_markdown_stays() {
        for text in [
            "2*3*4 and a * b * c",
            "2**3 + 4**5",
            "x ** 2 + y ** 2",
            "__init__.py and snake_case_name",
            "好的~谢谢~ and ~5 to ~7",
            "Vec<String> and <b>x</b>",
            "<div>\n**a**\n</div>",
            "one\ntwo\n\nthree",
            "[note]: hello",
            "See below.\n\n[1]: https://example.com",
            "42.",
            "#",
            "**unclosed and `this",
            r"C:\Users\me and \\server\share",
            "https://example.com/?a=1&copy=2&b_c_d",
            "https://example.com/d/1a-_bcd_-ef and https://example.com/_next_/a",
            "3*4*(5+6)",
            "(a+b)*(c+d)*(e+f)",
            "x**2 + y**(1/2)",
            "COUNT(*) and SUM(*)",
            "src/*/*.rs",
            "**/*.js and **/*.ts",
            r"C:\Users\me\.ssh and C:\src\_build",
            r"\d+\.\d+ and 10\.0 and \(x + 1\) and \\\\",
            "curl -s \\\n-o out",
            "std::vector<std::string> and Ann <ann@example.com>",
            "handlers[0](event)",
            "[张三]: 你好\n[李四]: 嗨\n[张三]: 再见\n\n完",
        ] {
            check(Abilities::All, &[(text, text)]);
        }
    }

    #[test]
    fn nothing_is_lost_where_the_parser_would_drop_it() {
        check(
            Abilities::All,
            &[
                ("|A|B|\n|-|-|\n|int|null|optional|", "A | B\nint | null | optional <Bold A | B>"),
                (">5% failed\n\n- >=2 passed", "> 5% failed\n\n• > =2 passed"),
                ("- [甲]: 好", "• [甲]: 好"),
            ],
        );
        check(Abilities::None, &[("- > b", "• > b")]);
    }

    #[test]
    fn escapes_and_emphasis_beside_punctuation_still_work() {
        check(
            Abilities::All,
            &[
                (r"\*a\* snake\_case\_name \$5", "*a* snake_case_name $5"),
                (r"1\. one", "1. one"),
                (
                    "(*a*) *b*/*c* (_d_) *...e*",
                    "(a) b/c (d) ...e <Italic a> <Italic b> <Italic c> <Italic d> <Italic ...e>",
                ),
                ("```\na\\\n\\.b]: c\n```\nend", "a\\\n\\.b]: c\nend <Block(\"\") a\\\n\\.b]: c>"),
            ],
        );
    }

    #[test]
    fn bold_works_beside_chinese_punctuation() {
        check(
            Abilities::All,
            &[
                ("**注意：**这里", "注意：这里 <Bold 注意：>"),
                ("是**“好”**的，**也**行", "是“好”的，也行 <Bold “好”> <Bold 也>"),
                ("**甲：**一，**乙：**二", "甲：一，乙：二 <Bold 甲：> <Bold 乙：>"),
                ("**`a`：**好 `**乙：**二`", "a：好 **乙：**二 <Bold a：> <Code a> <Code **乙：**二>"),
                ("**好", "**好"),
            ],
        );
    }

    #[test]
    fn a_link_that_a_platform_would_refuse_is_written_out() {
        check(
            Abilities::All,
            &[
                ("[plan](/tmp/plan.md)", "plan (/tmp/plan.md)"),
                ("[here](http://localhost:80/a.b)", "here (http://localhost:80/a.b)"),
                ("<https://example.com>", "https://example.com"),
                ("![](https://example.com/a.png)", "https://example.com/a.png"),
                ("[a][1]\n\n[1]: https://example.com", "a <Link(\"https://example.com\") a>"),
            ],
        );
    }

    #[test]
    fn lesser_platforms_lose_no_meaning() {
        let markdown = "> **a**\n> b\n\n~~10~~ [5](https://example.com)";
        check(Abilities::Letters, &[(markdown, "> a\n> b\n\n10 5 (https://example.com) <Bold a> <Struck 10>")]);
        check(Abilities::None, &[(markdown, "> a\n> b\n\n~~10~~ 5 (https://example.com)")]);
    }

    #[test]
    fn a_block_moves_to_the_next_piece_or_else_goes_on_there() {
        let split = |markdown, most| {
            let pieces = render_markdown(markdown, Abilities::All).split(Limit::Chars(most), |_| true);
            pieces.iter().map(shown).collect::<Vec<_>>()
        };
        assert_eq!(split("Look\n```\naaaa\nbbbb\n```", 12), ["Look", "aaaa\nbbbb <Block(\"\") aaaa\nbbbb>"]);
        assert_eq!(split("```c\naaaa\n  bb\n```", 6), ["aaaa <Block(\"c\") aaaa>", "  bb <Block(\"c\")   bb>"]);
    }

    #[test]
    fn a_piece_shrinks_until_it_fits() {
        let pieces = render_markdown(&"**a** ".repeat(10), Abilities::All)
            .split(Limit::Chars(99), |piece| piece.spans.len() <= 4);

        assert!(pieces.iter().all(|piece| piece.spans.len() <= 4));
        assert_eq!(pieces.iter().map(|piece| piece.spans.len()).sum::<usize>(), 10);
    }

    #[test]
    fn no_mix_of_marks_panics_or_overruns_a_limit() {
        let marks = [
            "**",
            "*",
            "_",
            "`",
            "```",
            "\n",
            "\n\n",
            "> ",
            "- ",
            "1. ",
            "[",
            "](https://a.b)",
            "]: x",
            "好",
            "：",
            " ",
            "|",
            "|-|",
            "~~",
            "#",
            "😀",
            "\\",
            "<b>",
            "\t",
            "a",
        ];
        let mut state = 1_u64;
        for _ in 0..3000 {
            let mut mark = || {
                state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                marks[(state >> 33) as usize % marks.len()]
            };
            let markdown: String = (0..30).map(|_| mark()).collect();
            for abilities in [Abilities::All, Abilities::Letters, Abilities::None] {
                for piece in render_markdown(&markdown, abilities).split(Limit::Utf16(12), |_| true) {
                    assert!(Limit::Utf16(12).holds(&piece.text) && !shown(&piece).trim().is_empty(), "{markdown:?}");
                }
            }
            let pieces = split_markdown(&markdown, Limit::Utf16(40));
            assert!(pieces.iter().all(|piece| Limit::Utf16(40).holds(piece)), "{markdown:?}");
        }
    }
}
