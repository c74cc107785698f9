//! Finds files by folder, name and content.

use insula_sdk::memory::{self, File};
use insula_sdk::{Error, Result};
use regex_lite::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::settings::Settings;
use crate::text;

#[derive(Deserialize, JsonSchema)]
pub struct List {
    folder: Option<String>,
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Glob {
    pattern: String,
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Grep {
    pattern: String,
    glob: Option<String>,
    offset: Option<usize>,
}

pub async fn list(List { folder, offset }: List) -> Result<String> {
    let folder = folder.unwrap_or_default();
    let parts = folder.trim().split('/').filter(|part| !matches!(*part, "" | "."));
    let start: String = parts.flat_map(|part| [part, "/"]).collect();
    listing(offset, |path| path.starts_with(&start)).await
}

pub async fn glob(Glob { pattern, offset }: Glob) -> Result<String> {
    let glob = compile_glob(&pattern)?;
    listing(offset, |path| glob.is_match(path)).await
}

async fn listing(offset: Option<usize>, wanted: impl Fn(&str) -> bool) -> Result<String> {
    let row = |file: &File| format!("{} ({} bytes, {})", file.path, file.size, text::stamp(file.modified));
    let rows: Vec<String> = memory::files().await?.iter().filter(|file| wanted(&file.path)).map(row).collect();
    Ok(text::page_of_rows(&rows, offset.unwrap_or(0), Settings::now()?.page_chars()))
}

pub async fn grep(Grep { pattern, glob, offset }: Grep) -> Result<String> {
    let settings = Settings::now()?;
    let needle = Needle::new(&pattern)?;
    let glob = compile_glob(glob.as_deref().filter(|glob| !glob.trim().is_empty()).unwrap_or("**"))?;
    let (offset, limit) = (offset.unwrap_or(0), settings.page_chars());
    let mut rows = Vec::new();
    let (mut on_page, mut skipped) = (0_usize, 0_usize);
    'files: for file in memory::files().await? {
        if !glob.is_match(&file.path) {
            continue;
        }
        let content =
            if file.size <= settings.grep_file_bytes { memory::read_text(file.path.clone()).await.ok() } else { None };
        skipped += usize::from(content.is_none());
        for (index, line) in content.unwrap_or_default().lines().enumerate() {
            let Some(found) = needle.find(line) else { continue };
            let row = format!("{}:{}: {}", file.path, index + 1, excerpt(line, found, settings.grep_line_chars));
            // One row past a full page is enough to know that there are more.
            let is_enough = on_page > limit;
            if rows.len() >= offset {
                on_page += row.chars().count();
            }
            rows.push(row);
            if is_enough {
                break 'files;
            }
        }
    }
    let mut answer = text::page_of_rows(&rows, offset, limit);
    if skipped > 0 {
        let bytes = settings.grep_file_bytes;
        answer.push_str(&format!("\n[Skipped {skipped} files that are not text or are over {bytes} bytes.]"));
    }
    Ok(answer)
}

/// Matches as a regular expression and as plain text, since a model may mean either.
struct Needle {
    regex: Option<Regex>,
    lower_case: String,
}

impl Needle {
    fn new(pattern: &str) -> Result<Self> {
        if pattern.is_empty() {
            return Err(Error::Invalid("the pattern is empty".into()));
        }
        let regex = RegexBuilder::new(pattern).case_insensitive(true).build().ok();
        Ok(Self { regex, lower_case: pattern.to_lowercase() })
    }

    /// About how many characters precede the match.
    fn find(&self, line: &str) -> Option<usize> {
        let lower_case = line.to_lowercase();
        let before = match lower_case.find(&self.lower_case) {
            Some(start) => lower_case.get(..start),
            None => line.get(..self.regex.as_ref()?.find(line)?.start()),
        };
        before.map(|before| before.chars().count())
    }
}

fn excerpt(line: &str, found: usize, chars: usize) -> String {
    let start = found.saturating_sub(chars / 4).min(line.chars().count().saturating_sub(chars));
    let shown = text::shorten(text::split(line, start).1, chars);
    if start > 0 { format!("…{shown}") } else { shown }
}

/// Knows `*`, `?`, `**` and `{a,b}`. A pattern with no `/` matches a name in any folder.
fn compile_glob(pattern: &str) -> Result<Regex> {
    let pattern = pattern.trim();
    let mut regex = String::from(if pattern.contains('/') { "^" } else { "(?:^|/)" });
    let mut chars = pattern.trim_start_matches("./").trim_start_matches('/').chars().peekable();
    let mut open_braces = 0_usize;
    while let Some(c) = chars.next() {
        match c {
            '*' => {
                let deep = chars.next_if_eq(&'*').is_some();
                let folders = deep && chars.next_if_eq(&'/').is_some();
                regex.push_str(match (deep, folders) {
                    (false, _) => "[^/]*",
                    (true, false) => ".*",
                    (true, true) => "(?:.*/)?",
                });
            }
            '?' => regex.push_str("[^/]"),
            '{' => {
                open_braces += 1;
                regex.push_str("(?:");
            }
            ',' if open_braces > 0 => regex.push('|'),
            '}' if open_braces > 0 => {
                open_braces -= 1;
                regex.push(')');
            }
            other => regex.push_str(&regex_lite::escape(other.encode_utf8(&mut [0; 4]))),
        }
    }
    regex.push('$');
    let compiled = RegexBuilder::new(&regex).case_insensitive(true).build();
    compiled.map_err(|_| Error::Invalid("the glob has an unclosed { or is too long".into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_match_names_and_folders() {
        let cases = [
            ("*.md", "people/猫.md", true),
            ("people/?.md", "people/猫.md", true),
            ("people/*", "people/old/a.md", false),
            ("**/a.md", "a.md", true),
            ("people/**", "people/old/a.md", true),
            ("*.{md,txt}", "a.txt", true),
            ("a.md", "banana.md", false),
            ("a.md", "axmd", false),
        ];
        for (pattern, path, expected) in cases {
            assert_eq!(compile_glob(pattern).unwrap().is_match(path), expected, "{pattern} on {path}");
        }
        assert!(compile_glob("{a").is_err());
    }

    #[test]
    fn a_pattern_is_text_or_a_regex_in_any_case() {
        let find = |pattern: &str, line: &str| Needle::new(pattern).unwrap().find(line);
        assert_eq!(find("tea|coffee", "喝 Coffee"), Some(2));
        assert_eq!(find("f(x", "F(X)"), Some(0));
        assert_eq!(find("чай", "ЧАЙ"), Some(0));
        assert_eq!(find("tea", "water"), None);
    }

    #[test]
    fn an_excerpt_shows_the_match() {
        let line = format!("{0}猫{0}", "字".repeat(100));
        assert_eq!(excerpt(&line, 100, 4), "…字猫字字…");
        assert_eq!(excerpt("short", 4, 40), "short");
    }
}
