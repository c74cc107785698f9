//! Lists and searches the tree. Links are named and never followed.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::time::{Duration, Instant};

use encoding_rs_io::DecodeReaderBytesBuilder;
use insula_sdk::text::shorten;
use insula_sdk::{Error, Result, quote, sleep};
use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;
use walkdir::{DirEntry, WalkDir};

use crate::paths::{ROOT, about, inside};
use crate::settings::Settings;

/// Entered only when they are asked for by name.
const BULK: [&str; 6] = [".git", "node_modules", "target", "__pycache__", ".venv", ".insula"];
const LINE_CHARS: usize = 300;
/// A longer line is searched in overlapping pieces, since all of it could outlast the limit on computing.
const PIECE_BYTES: usize = 64 << 10;
const OVERLAP_BYTES: usize = 4 << 10;
/// Text has no NUL this early, and nearly every other format has.
const SNIFFED_BYTES: u64 = 8 << 10;
const SKIPPED_NAMES: usize = 5;
const PATIENCE: Duration = Duration::from_secs(60);
/// The host ends a plugin that computes for long without a pause.
const STRETCH: Duration = Duration::from_millis(200);

struct Findings {
    rows: Vec<String>,
    room: usize,
    began: Instant,
    paused: Instant,
    cut: bool,
    /// Each with the reason.
    skipped: Vec<String>,
}

impl Findings {
    fn new() -> Result<Self> {
        let now = Instant::now();
        Ok(Self {
            rows: Vec::new(),
            skipped: Vec::new(),
            room: Settings::now()?.result_chars,
            began: now,
            paused: now,
            cut: false,
        })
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

    fn skip(&mut self, path: &Path, why: impl ToString) {
        self.skipped.push(format!("{} ({})", quote(&shown(path).to_string()), why.to_string()));
    }

    /// Notes an entry that could not be read.
    fn readable(&mut self, entry: walkdir::Result<DirEntry>) -> Option<DirEntry> {
        entry.map_err(|why| self.skip(why.path().unwrap_or(Path::new(ROOT)), "cannot be read")).ok()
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
        if self.rows.is_empty() {
            self.rows.push("Nothing.".into());
        }
        if !self.skipped.is_empty() {
            let (count, first) = (self.skipped.len(), &self.skipped[..self.skipped.len().min(SKIPPED_NAMES)]);
            let rest = if count > first.len() { format!(", and {} more", count - first.len()) } else { String::new() };
            self.rows.push(format!("[Skipped: {}{rest}.]", first.join(", ")));
        }
        self.rows.join("\n")
    }
}

/// Each entry below a start, or the start itself if it is a file, in order of path.
fn walk(path: &str, depth: usize) -> Result<impl Iterator<Item = walkdir::Result<DirEntry>> + use<>> {
    let start = inside(path)?;
    let is_folder = fs::metadata(&start).map_err(about(path))?.is_dir();
    let mut entries = WalkDir::new(start).min_depth(is_folder.into()).max_depth(depth).sort_by_file_name().into_iter();
    Ok(std::iter::from_fn(move || {
        let entry = entries.next()?;
        if entry
            .as_ref()
            .is_ok_and(|entry| entry.file_type().is_dir() && BULK.iter().any(|name| entry.file_name() == *name))
        {
            entries.skip_current_dir();
        }
        Some(entry)
    }))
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
    for entry in walk(path.as_deref().unwrap_or_default(), depth.unwrap_or(2).max(1) as usize)? {
        let Some(entry) = found.readable(entry) else { continue };
        match (entry.metadata(), shown(entry.path())) {
            (Ok(facts), path) if facts.is_dir() => found.add(format!("{path}/")),
            (Ok(facts), path) if facts.is_symlink() => found.add(format!("{path} (a link)")),
            (Ok(facts), path) => found.add(format!("{path} ({} bytes)", facts.len())),
            (Err(_), _) => found.skip(entry.path(), "cannot be read"),
        }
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

/// A capital after a backslash, as in `\S`, is no letter to find.
fn has_capital(pattern: &str) -> bool {
    pattern.chars().zip(" ".chars().chain(pattern.chars())).any(|(c, before)| c.is_uppercase() && before != '\\')
}

/// The start of the line, or the part around a match that lies beyond that.
fn excerpt(line: &str, found: usize) -> String {
    if line[..found].chars().count() < LINE_CHARS / 2 || line.chars().count() <= LINE_CHARS {
        return shorten(line.trim_end(), LINE_CHARS);
    }
    let start = line[..found].char_indices().nth_back(LINE_CHARS / 4).map_or(0, |(start, _)| start);
    format!("…{}", shorten(line[start..].trim_end(), LINE_CHARS))
}

/// Reads as it goes, so that a file of any size can be searched.
async fn search_file(path: &Path, pattern: &Regex, found: &mut Findings) -> io::Result<()> {
    let (mut decoded, mut start) =
        (DecodeReaderBytesBuilder::new().strip_bom(true).build(File::open(path)?), Vec::new());
    decoded.by_ref().take(SNIFFED_BYTES).read_to_end(&mut start)?;
    if start.contains(&0) {
        return Err(io::Error::other("not text"));
    }
    let mut file = BufReader::with_capacity(PIECE_BYTES, start.as_slice().chain(decoded));
    let (mut piece, mut number, mut last_match, mut is_utf_8) = (Vec::new(), 1_u64, 0, true);
    while file.by_ref().take(PIECE_BYTES as u64).read_until(b'\n', &mut piece)? > 0 {
        let text = String::from_utf8_lossy(&piece);
        is_utf_8 &= piece.len() >= OVERLAP_BYTES || str::from_utf8(&piece).is_ok();
        let line = text.trim_end_matches(['\n', '\r']);
        if let Some(hit) = pattern.find(line).filter(|_| last_match < number) {
            found.add(format!("{}:{number}: {}", shown(path), excerpt(line, hit.start())));
            last_match = number;
        }
        if (number % 256 == 0 || piece.len() > 1000) && !found.goes_on().await {
            break;
        }
        if piece.ends_with(b"\n") {
            number += 1;
            piece.clear();
        }
        piece.drain(..piece.len().saturating_sub(OVERLAP_BYTES));
    }
    if is_utf_8 || pattern.as_str().is_ascii() { Ok(()) } else { Err(io::Error::other("lines that are not UTF-8")) }
}

pub async fn search(Search { pattern, path, suffix }: Search) -> Result<String> {
    let pattern = RegexBuilder::new(&pattern).case_insensitive(!has_capital(&pattern)).build();
    let pattern = pattern.map_err(|why| Error::Invalid(format!("the pattern is not a regular expression: {why}")))?;
    let mut found = Findings::new()?;
    for entry in walk(path.as_deref().unwrap_or_default(), usize::MAX)? {
        let Some(entry) = found.readable(entry) else { continue };
        // A link is followed only if it was named.
        let is_file = entry.file_type().is_file() || (entry.depth() == 0 && entry.path().is_file());
        if is_file
            && entry.path().to_string_lossy().ends_with(suffix.as_deref().unwrap_or_default())
            && let Err(why) = search_file(entry.path(), &pattern, &mut found).await
        {
            found.skip(entry.path(), why);
        }
        if !found.goes_on().await {
            break;
        }
    }
    Ok(found.text())
}
