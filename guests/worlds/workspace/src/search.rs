//! Lists and searches the tree. Links are named and never followed.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use insula_sdk::text::shorten;
use insula_sdk::{Error, Result, sleep};
use regex_lite::RegexBuilder;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::{FILE_BYTES, ROOT, about, inside};
use crate::settings;

/// Entered only when they are asked for by name.
const BULK: [&str; 6] = [".git", "node_modules", "target", "__pycache__", ".venv", ".insula"];
const LINE_CHARS: usize = 300;
const PATIENCE: Duration = Duration::from_secs(60);
/// The host ends a plugin that computes for long without a pause.
const STRETCH: Duration = Duration::from_millis(200);

struct Findings {
    rows: Vec<String>,
    room: usize,
    began: Instant,
    paused: Instant,
    cut: bool,
}

impl Findings {
    fn new() -> Result<Self> {
        let now = Instant::now();
        Ok(Self { rows: Vec::new(), room: settings()?.result_chars, began: now, paused: now, cut: false })
    }

    fn add(&mut self, row: String) {
        let row = row.replace(|c: char| c.is_control() && c != '\t', " ");
        match self.room.checked_sub(row.chars().count() + 1) {
            Some(room) if !self.cut => {
                self.room = room;
                self.rows.push(row);
            }
            _ => self.cut = true,
        }
    }

    async fn goes_on(&mut self) -> bool {
        if self.paused.elapsed() > STRETCH {
            sleep(Duration::from_millis(1)).await;
            self.paused = Instant::now();
        }
        self.cut |= self.began.elapsed() > PATIENCE;
        !self.cut
    }

    fn text(mut self) -> String {
        self.rows.extend(self.cut.then(|| "[There is more. Ask for a narrower part.]".into()));
        if self.rows.is_empty() { "Nothing.".into() } else { self.rows.join("\n") }
    }
}

/// Each entry below a start, or the start itself if it is a file, in order of path.
struct Walk {
    waiting: Vec<(PathBuf, fs::Metadata, u32)>,
}

impl Walk {
    fn from(path: &str, depth: u32) -> Result<Self> {
        let start = inside(path)?;
        let (facts, mut walk) = (fs::metadata(&start).map_err(about(path))?, Self { waiting: Vec::new() });
        if facts.is_dir() {
            walk.enter(&start, depth)
        } else {
            walk.waiting.push((start, facts, 0))
        }
        Ok(walk)
    }

    fn enter(&mut self, directory: &Path, depth: u32) {
        let entries = fs::read_dir(directory).into_iter().flatten().flatten();
        let mut found: Vec<_> =
            entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?, depth - 1))).collect();
        found.sort_by(|(one, ..), (other, ..)| other.cmp(one));
        self.waiting.extend(found);
    }
}

impl Iterator for Walk {
    type Item = (PathBuf, fs::Metadata);

    fn next(&mut self) -> Option<Self::Item> {
        let (path, facts, depth) = self.waiting.pop()?;
        if facts.is_dir() && depth > 0 && !BULK.iter().any(|name| path.ends_with(name)) {
            self.enter(&path, depth);
        }
        Some((path, facts))
    }
}

fn shown(path: &Path) -> std::path::Display<'_> {
    path.strip_prefix(ROOT).unwrap_or(path).display()
}

#[derive(Deserialize, JsonSchema)]
pub struct List {
    /// By default the whole workspace.
    path: Option<String>,
    /// How many levels down. 2 by default.
    depth: Option<u32>,
}

pub async fn list(List { path, depth }: List) -> Result<String> {
    let mut found = Findings::new()?;
    for (path, facts) in Walk::from(path.as_deref().unwrap_or_default(), depth.unwrap_or(2).max(1))? {
        found.add(match facts {
            facts if facts.is_dir() => format!("{}/", shown(&path)),
            facts if facts.is_symlink() => format!("{} (a link)", shown(&path)),
            facts => format!("{} ({} bytes)", shown(&path), facts.len()),
        });
        if !found.goes_on().await {
            break;
        }
    }
    Ok(found.text())
}

#[derive(Deserialize, JsonSchema)]
pub struct Search {
    /// A regular expression. With no capital letter in it, it matches in any case.
    pattern: String,
    /// A file or folder. By default the whole workspace.
    path: Option<String>,
    /// Only files whose names end in this, such as `.rs`.
    suffix: Option<String>,
}

pub async fn search(Search { pattern, path, suffix }: Search) -> Result<String> {
    let pattern = RegexBuilder::new(&pattern).case_insensitive(!pattern.contains(char::is_uppercase)).build();
    let pattern = pattern.map_err(|why| Error::Invalid(format!("the pattern is not a regular expression: {why}")))?;
    let mut found = Findings::new()?;
    for (path, facts) in Walk::from(path.as_deref().unwrap_or_default(), u32::MAX)? {
        let is_wanted = path.to_string_lossy().ends_with(suffix.as_deref().unwrap_or_default());
        let bytes = (is_wanted && facts.is_file() && facts.len() <= FILE_BYTES).then(|| fs::read(&path).ok()).flatten();
        let bytes = bytes.filter(|bytes| !bytes.contains(&0)).unwrap_or_default();
        for (number, line) in (1..).zip(String::from_utf8_lossy(&bytes).lines()) {
            // One line of a minified file could outlast the limit on computing.
            if pattern.is_match(&line[..line.floor_char_boundary(100_000)]) {
                found.add(format!("{}:{number}: {}", shown(&path), shorten(line.trim_end(), LINE_CHARS)));
            }
            if (number % 256 == 0 || line.len() > 1000) && !found.goes_on().await {
                break;
            }
        }
        if !found.goes_on().await {
            break;
        }
    }
    Ok(found.text())
}
