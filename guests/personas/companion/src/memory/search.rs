//! Finds files by folder, name and content.

use insula_sdk::memory::{self, File};
use insula_sdk::{Error, Result};
use regex_automata::nfa::thompson;
use regex_automata::nfa::thompson::pikevm::{Cache, PikeVM};
use regex_automata::util::syntax;
use schemars::JsonSchema;
use serde::Deserialize;

use super::glob;
use crate::settings::Settings;
use crate::text;

const REGEX_BYTES: usize = 10 << 20;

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
    let glob = glob::Glob::new(&pattern)?;
    listing(offset, |path| glob.is_match(path)).await
}

async fn listing(offset: Option<usize>, wanted: impl Fn(&str) -> bool) -> Result<String> {
    let row = |file: &File| format!("{} ({} bytes, {})", file.path, file.size, text::stamp(file.modified));
    let rows: Vec<String> = memory::files().await?.iter().filter(|file| wanted(&file.path)).map(row).collect();
    Ok(text::page_of_rows(&rows, offset.unwrap_or(0), Settings::now()?.page_chars()))
}

pub async fn grep(Grep { pattern, glob, offset }: Grep) -> Result<String> {
    let settings = Settings::now()?;
    let mut needle = Needle::new(&pattern)?;
    let glob = glob::Glob::new(glob.as_deref().filter(|glob| !glob.trim().is_empty()).unwrap_or("**"))?;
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
    /// The smallest of the engines that know Unicode.
    regex: Option<(PikeVM, Cache)>,
    lower_case: String,
}

impl Needle {
    fn new(pattern: &str) -> Result<Self> {
        if pattern.is_empty() {
            return Err(Error::Invalid("the pattern is empty".into()));
        }
        let regex = PikeVM::builder()
            .syntax(syntax::Config::new().case_insensitive(true))
            .thompson(thompson::Config::new().nfa_size_limit(Some(REGEX_BYTES)))
            .build(pattern);
        let regex = regex.ok().map(|regex| (regex.clone(), regex.create_cache()));
        Ok(Self { regex, lower_case: pattern.to_lowercase() })
    }

    /// About how many characters precede the match.
    fn find(&mut self, line: &str) -> Option<usize> {
        let lower_case = line.to_lowercase();
        let before = match lower_case.find(&self.lower_case) {
            Some(start) => lower_case.get(..start),
            None => line.get(..self.regex.as_mut().and_then(|(regex, cache)| regex.find(cache, line))?.start()),
        };
        before.map(|before| before.chars().count())
    }
}

fn excerpt(line: &str, found: usize, chars: usize) -> String {
    let start = found.saturating_sub(chars / 4).min(line.chars().count().saturating_sub(chars));
    let shown = text::shorten(text::split(line, start).1, chars);
    if start > 0 { format!("…{shown}") } else { shown }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_text_or_a_regex_in_any_case() {
        let find = |pattern: &str, line: &str| Needle::new(pattern).unwrap().find(line);
        assert_eq!(find("tea|coffee", "喝 Coffee"), Some(2));
        assert_eq!(find("f(x", "F(X)"), Some(0));
        assert_eq!(find("чай", "ЧАЙ"), Some(0));
        assert_eq!(find("чай|кофе", "Пей КОФЕ"), Some(4));
        assert_eq!(find(r"\bécole\b", "À l’École"), Some(4));
        assert_eq!(find(r"^\w+$", "Привет"), Some(0));
        assert_eq!(find("tea", "water"), None);
    }

    #[test]
    fn an_excerpt_shows_the_match() {
        let line = format!("{0}猫{0}", "字".repeat(100));
        assert_eq!(excerpt(&line, 100, 4), "…字猫字字…");
        assert_eq!(excerpt("short", 4, 40), "short");
    }
}
