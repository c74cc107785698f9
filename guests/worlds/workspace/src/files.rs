//! Reads and changes single files.

use std::fs;
use std::io::{ErrorKind, Write as _};
use std::path::Path;

use insula_sdk::process::{self, Level};
use insula_sdk::text::shorten;
use insula_sdk::{Error, NewAttachment, Result, ToolCall, ToolResult, quote};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::commands;
use crate::contents::Text;
use crate::paths::{ROOT, about, inside, relative};
use crate::settings::Settings;

const FILE_BYTES: u64 = 16 << 20;
const IMAGES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

fn bytes(path: &str) -> Result<Vec<u8>> {
    let file = inside(path)?;
    match fs::metadata(&file).map_err(about(path))? {
        // Opening a pipe would wait for ever.
        facts if !facts.is_file() => Err(Error::Invalid(format!("{} is not a file", quote(path)))),
        facts if facts.len() > FILE_BYTES => {
            Err(Error::Limit(format!("{} is over 16 MiB; use a command", quote(path))))
        }
        _ => fs::read(file).map_err(about(path)),
    }
}

fn not_text(path: &str) -> Error {
    Error::Invalid(format!("{} is not text in UTF-8, or in UTF-16 with a byte-order mark; use a command", quote(path)))
}

#[derive(Deserialize, JsonSchema)]
pub struct Read {
    path: String,
    /// The first line, from 1.
    line: Option<usize>,
    /// How many lines. By default as many as fit.
    lines: Option<usize>,
}

pub async fn read(Read { path, line, lines }: Read) -> Result<ToolResult> {
    let bytes = bytes(&path)?;
    let Some(Text { text: whole, .. }) = Text::decode(&bytes) else {
        let mime = infer::get(&bytes).map(|kind| kind.mime_type()).filter(|mime| IMAGES.contains(mime));
        let image = NewAttachment::fresh(mime.ok_or_else(|| not_text(&path))?, bytes, "an image");
        return Ok(ToolResult { attachments: vec![NewAttachment { name: Some(path), ..image }], .."".into() });
    };
    let (first, mut room) = (line.unwrap_or(1).max(1), Settings::now()?.result_chars);
    let (total, mut shown) = (whole.lines().count(), Vec::new());
    for (number, text) in (1..).zip(whole.lines()).skip(first - 1).take(lines.unwrap_or(usize::MAX).max(1)) {
        let row = format!("{number}\t{text}");
        if row.chars().count() >= room && !shown.is_empty() {
            break;
        }
        let row = shorten(&row, room);
        room = room.saturating_sub(row.chars().count() + 1);
        shown.push(row);
    }
    match first.saturating_add(shown.len()) {
        _ if shown.is_empty() => shown.push(format!("[The file has {total} lines.]")),
        next if next <= total => shown.push(format!("[The file has {total} lines. Go on with line={next}.]")),
        _ => {}
    }
    Ok(shown.join("\n").into())
}

/// Whether writing it could reach what the user's tools run, such as git's hooks: they lie behind names with a dot.
fn may_be_run_later(below: &Path) -> bool {
    let is_hidden = |step: &Path| step.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'));
    below.ancestors().any(|step| is_hidden(step) || Path::new(ROOT).join(step).is_symlink())
}

/// A command does it, so that the host asks the operator where it would for any other. Where every command asks, or
/// none can run, plain files are written directly.
async fn save(path: &str, bytes: Vec<u8>, reason: Option<String>, call: &ToolCall) -> Result<()> {
    let file = inside(path)?;
    match fs::metadata(&file) {
        Ok(facts) if !facts.is_file() => return Err(Error::Invalid(format!("{} is not a file", quote(path)))),
        // Such as a link that leads out.
        Err(why) if why.kind() == ErrorKind::PermissionDenied => return Err(about(path)(why)),
        _ => {}
    }
    let (below, granted) = (relative(path)?, process::granted());
    if granted.is_ok_and(|granted| granted.enforced || granted.level == Level::ReadOnly) || may_be_run_later(&below) {
        let reason = reason.unwrap_or_else(|| format!("To write {path}"));
        return commands::write_file(&below, bytes, reason, call).await;
    }
    // In place, so that the file keeps its mode and its links.
    let written = file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::File::create(&file));
    written.and_then(|mut file| file.write_all(&bytes).and_then(|()| file.sync_all())).map_err(about(path))
}

#[derive(Deserialize, JsonSchema)]
pub struct Write {
    path: String,
    text: String,
    /// Why, in case the operator has to approve it.
    reason: Option<String>,
}

pub async fn write(Write { path, text, reason }: Write, call: ToolCall) -> Result<String> {
    let done = format!("Wrote {} bytes to {}.", text.len(), quote(&path));
    save(&path, text.into_bytes(), reason, &call).await.map(|()| done)
}

#[derive(Deserialize, JsonSchema)]
pub struct Edit {
    path: String,
    /// The exact text to replace, without line numbers. It must occur once, unless `all` is set.
    old: String,
    new: String,
    /// Replace every occurrence.
    all: Option<bool>,
    /// Why, in case the operator has to approve it.
    reason: Option<String>,
}

pub async fn edit(Edit { path, old, new, all, reason }: Edit, call: ToolCall) -> Result<String> {
    let mut file = Text::decode(&bytes(&path)?).ok_or_else(|| not_text(&path))?;
    match line_ends::count(&file.text, &old) {
        _ if old.is_empty() => Err(Error::Invalid("`old` is empty".into())),
        0 => Err(Error::NotFound(format!("`old` is not in {}; read the file again", quote(&path)))),
        count @ 2.. if all != Some(true) => {
            Err(Error::Invalid(format!("`old` occurs {count} times; give more of the text around it, or set `all`")))
        }
        count => {
            file.text = line_ends::replace(&file.text, &old, &new);
            save(&path, file.encode(), reason, &call).await?;
            Ok(format!("Replaced {count} in {}.", quote(&path)))
        }
    }
}
