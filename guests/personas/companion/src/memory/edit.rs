//! Changes to a file's text.

use insula_sdk::{Error, Result};

/// Returns the new text and how many places changed.
pub fn replace(text: &str, old: &str, new: &str, all: bool) -> Result<(String, usize)> {
    if old.is_empty() {
        return Err(Error::Invalid("old is empty; to add text, use memory_append".into()));
    }
    match text.matches(old).count() {
        0 => Err(Error::NotFound("old is not in the file; read it and copy the text exactly".into())),
        count if count == 1 || all => Ok((text.replace(old, new), count)),
        count => Err(Error::Invalid(format!("old occurs {count} times; give more of the text around it, or set all"))),
    }
}

/// The addition starts on a line of its own, and ends its last.
pub fn append(mut text: String, addition: &str) -> String {
    for part in ["", addition] {
        text.push_str(part);
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
    }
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
    fn additions_are_whole_lines() {
        assert_eq!(append(String::new(), "a"), "a\n");
        assert_eq!(append("a".into(), "b\n"), "a\nb\n");
    }

    #[test]
    fn lines_are_found_by_character() {
        assert_eq!([0, 1, 2, 9].map(|line| offset_of_line("一二\n三", line)), [0, 0, 3, 4]);
    }
}
