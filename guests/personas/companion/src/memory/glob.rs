//! Patterns for paths, in any letter case.

use insula_sdk::{Error, Result};

const PATTERN_CHARS: usize = 1000;
/// Each needs two of the bytes outside ASCII, and one byte is left for all that sorts after them.
const WIDE_CHARS: usize = 63;

pub struct Glob {
    pattern: String,
    /// The pattern's characters outside ASCII, in order.
    wide: Vec<char>,
}

impl Glob {
    /// A pattern with no `/` matches a name in any folder.
    pub fn new(pattern: &str) -> Result<Self> {
        let pattern = pattern.trim().to_lowercase();
        let folders = if pattern.contains('/') { "" } else { "**/" };
        let pattern = format!("{folders}{}", pattern.trim_start_matches("./").trim_start_matches('/'));
        let mut wide: Vec<_> = pattern.chars().filter(|c| !c.is_ascii()).collect();
        wide.sort_unstable();
        wide.dedup();
        if pattern.chars().count() > PATTERN_CHARS || wide.len() > WIDE_CHARS {
            return Err(Error::Limit("the glob is too long; put * in place of a part of it".into()));
        }
        fast_glob::validate(&pattern).map_err(|why| Error::Invalid(format!("the glob is not valid: {why}")))?;
        Ok(Self { pattern, wide })
    }

    /// The library matches bytes, so `?` and `[…]` need one for each character. These keep the characters' order.
    fn narrowed(&self, text: &str) -> Vec<u8> {
        let byte = |c: char| match self.wide.binary_search(&c) {
            _ if c.is_ascii() => c as u8,
            Ok(rank) => 129 + 2 * rank as u8,
            Err(rank) => 128 + 2 * rank as u8,
        };
        text.chars().map(byte).collect()
    }

    pub fn is_match(&self, path: &str) -> bool {
        fast_glob::glob_match(self.narrowed(&self.pattern), self.narrowed(&path.to_lowercase()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_match_names_and_folders() {
        let cases = [
            ("*.md", "people/猫.md", true),
            ("people/?.md", "people/猫.md", true),
            ("people/猫.md", "people/狗.md", false),
            ("people/*", "people/old/a.md", false),
            ("**/a.md", "a.md", true),
            ("**", "people/old/a.md", true),
            ("people/**", "people/old/a.md", true),
            ("*.{md,txt}", "a.txt", true),
            ("a.md", "banana.md", false),
            ("a.md", "axmd", false),
            ("чай*", "notes/Чайник.MD", true),
            ("[а-я].md", "Ж.md", true),
            ("[а-я].md", "猫.md", false),
            ("2026-0[1-3]*", "diary/2026-02-01.md", true),
            (r"\[draft\]*", "[draft] a.md", true),
        ];
        for (pattern, path, expected) in cases {
            assert_eq!(Glob::new(pattern).unwrap().is_match(path), expected, "{pattern} on {path}");
        }
        assert!(Glob::new("{a").is_err());
    }
}
