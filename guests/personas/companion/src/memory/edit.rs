//! Changes to a file's text.

use insula_sdk::{Error, Result};

/// Returns the new text and how many places changed.
pub fn replace(text: &str, old: &str, new: &str, all: bool) -> Result<(String, usize)> {
    if old.is_empty() {
        return Err(Error::Invalid("old is empty; to add text, use memory_append".into()));
    }
    match line_ends::count(text, old) {
        0 => Err(Error::NotFound("old is not in the file; read it and copy the text exactly".into())),
        count if count == 1 || all => Ok((line_ends::replace(text, old, new), count)),
        count => Err(Error::Invalid(format!("old occurs {count} times; give more of the text around it, or set all"))),
    }
}

/// The addition starts on a line of its own, and ends its last.
pub fn append(mut text: String, addition: &str) -> String {
    let end = line_ends::last_end(&text);
    if !text.is_empty() && !text.ends_with('\n') {
        text.push_str(end);
    }
    text.extend(addition.lines().flat_map(|line| [line, end]));
    text
}

/// In characters. Lines count from 1.
pub fn offset_of_line(text: &str, line: usize) -> usize {
    text.split_inclusive('\n').take(line.saturating_sub(1)).map(|line| line.chars().count()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_never_guesses_which_place_is_meant() {
        assert_eq!(replace("猫 and 狗", "狗", "鱼", false).unwrap(), ("猫 and 鱼".to_owned(), 1));
        assert_eq!(replace("a a", "a", "b", true).unwrap(), ("b b".to_owned(), 2));
        for old in ["a", "", "z"] {
            assert!(replace("a a", old, "b", false).is_err());
        }
    }

    #[test]
    fn an_edit_finds_any_line_ends_and_keeps_them() {
        let cases = [
            ("a\r\nb\r\n", "a\nb", "1\n2\n3", "1\r\n2\r\n3\r\n"),
            ("a\nb\n", "a\r\nb", "1\r\n2", "1\n2\n"),
            ("a\r\nb\nc\r\nd\n", "a\nb\nc\n", "a\nnew\nb\nc\n", "a\r\nnew\r\nb\nc\r\nd\n"),
            ("a\nb\r\nc", "b", "1\n2", "a\n1\r\n2\r\nc"),
            ("猫\r\n狗", "狗", "1\n2", "猫\r\n1\r\n2"),
            ("a\r\nb\nc", "\nb", "", "a\nc"),
            ("x x\r\nx\n", "x", "1\n2", "1\r\n2 1\r\n2\r\n1\n2\n"),
        ];
        for (text, old, new, expected) in cases {
            assert_eq!(replace(text, old, new, true).unwrap().0, expected, "{old:?} in {text:?}");
        }
        assert!(replace("a\r\nb a\nb", "a\nb", "c", false).is_err());
    }

    #[test]
    fn additions_are_whole_lines() {
        assert_eq!(append(String::new(), "a"), "a\n");
        assert_eq!(append("a".into(), "b\n"), "a\nb\n");
        assert_eq!(append("a\r\nb".into(), "c\nd"), "a\r\nb\r\nc\r\nd\r\n");
    }

    #[test]
    fn lines_are_found_by_character() {
        assert_eq!([0, 1, 2, 9].map(|line| offset_of_line("一二\n三", line)), [0, 0, 3, 4]);
    }
}
