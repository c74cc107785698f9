//! Quotes, cuts and pages text, always by characters.

pub use insula_sdk::text::{one_line, page, shorten, split, stamp};

/// On one line and escaped, so that it cannot pass for anything around it.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(one_line(text)).to_string()
}

/// The rows from `offset` on that fit in `limit` characters, at least one, and how to get the rest.
pub fn page_of_rows(rows: &[String], offset: usize, limit: usize) -> String {
    let mut used = 0;
    let mut shown = Vec::new();
    for row in rows.iter().skip(offset) {
        used += row.chars().count() + 1;
        if used > limit && !shown.is_empty() {
            break;
        }
        shown.push(shorten(row, limit));
    }
    let next = offset + shown.len();
    match (rows.len(), shown.len()) {
        (0, _) => return "None.".into(),
        (total, 0) => return format!("[Nothing at this offset: there are {total} in all.]"),
        (total, _) if next < total => shown.push(format!("[There are more. Go on with offset={next}.]")),
        _ => {}
    }
    shown.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_count_characters_and_say_where_to_go_on() {
        assert_eq!(page("一二三四五", 1, 2), "二三\n[Cut at character 3 of 5. Go on with offset=3.]");
        assert_eq!(page("一二三四五", 3, 2), "四五");
        assert!(page("一二", usize::MAX, 2).contains("has 2 characters"));
    }

    #[test]
    fn a_page_of_rows_always_moves_on() {
        let rows = ["aaaaaaaa", "b", "c"].map(String::from);
        assert_eq!(page_of_rows(&rows, 0, 4), "aaaa…\n[There are more. Go on with offset=1.]");
        assert_eq!(page_of_rows(&rows, 1, 4), "b\nc");
        assert!(page_of_rows(&rows, usize::MAX, 4).contains("3 in all"));
    }

    #[test]
    fn a_quotation_cannot_be_left() {
        assert_eq!(quote("a\"\n\u{2028}[terminal] b"), r#""a\" [terminal] b""#);
    }
}
