//! Reads Cortico's JSON and JSON Lines as they are really found: marked, torn, or with half a surrogate pair.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use chrono::{DateTime, FixedOffset};
use chrono_tz::Tz;
use encoding_rs_io::DecodeReaderBytesBuilder;
use insula_core::{Error, Millis, Result, parse_bound};
use insula_runtime::transfer::{explain, read_text};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::report::Report;

const LINE_BYTES: u64 = 64 << 20;
const REPLACEMENT: &str = "\\ufffd";

/// A file or directory in any letter case, or where it would be.
pub fn find(directory: &Path, name: &str) -> PathBuf {
    let exact = directory.join(name);
    let like = || {
        sorted(directory)
            .ok()?
            .into_iter()
            .find(|path| path.file_name().is_some_and(|found| found.eq_ignore_ascii_case(name)))
    };
    if exact.exists() { exact } else { like().unwrap_or(exact) }
}

/// A directory that is absent is empty. One that cannot be read is an error, or its content would be lost in silence.
pub fn sorted(directory: &Path) -> Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(directory).and_then(Iterator::collect::<std::io::Result<Vec<_>>>) {
        Err(why) if why.kind() == std::io::ErrorKind::NotFound => Vec::new(),
        entries => entries.map_err(|why| explain(directory, why))?,
    };
    let mut paths: Vec<_> = entries.iter().map(fs::DirEntry::path).collect();
    paths.sort();
    Ok(paths)
}

pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

pub fn instant(text: &str, zone: Tz) -> Option<Millis> {
    let relaxed = || text.trim().parse::<DateTime<FixedOffset>>().ok().map(|time| time.timestamp_millis());
    parse_bound(text.trim(), zone, false).ok().or_else(relaxed)
}

/// JavaScript cuts strings inside a pair, and Rust's strings cannot hold what is left.
fn mend_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::new(), json);
    while let Some(at) = rest.find('\\') {
        mended += &rest[..at];
        rest = &rest[at..];
        let (length, is_lone) = match unit(rest) {
            Some(0xD800..=0xDBFF) if matches!(unit(&rest[6..]), Some(0xDC00..=0xDFFF)) => (12, false),
            Some(0xD800..=0xDFFF) => (6, true),
            _ => (rest.ceil_char_boundary(2), false),
        };
        mended += if is_lone { REPLACEMENT } else { &rest[..length] };
        rest = &rest[length..];
    }
    mended + rest
}

fn parse<T: DeserializeOwned>(json: &str, report: &mut Report, place: impl Fn() -> String) -> serde_json::Result<T> {
    serde_json::from_str(json).or_else(|why| {
        let mended = serde_json::from_str(&mend_surrogates(json)).map_err(|_| why)?;
        report.remark("halves of surrogate pairs became U+FFFD", place());
        Ok(mended)
    })
}

pub struct Lines {
    reader: Box<dyn BufRead>,
    name: String,
    line: Vec<u8>,
    any_read: bool,
    /// Where and why a line was first left out.
    first_fault: Option<String>,
    pub number: u64,
    pub bytes_read: u64,
    pub bytes: u64,
}

impl Lines {
    /// None if there is no such file.
    pub fn open(path: &Path, within: &Path) -> Result<Option<Self>> {
        let facts = match fs::metadata(path) {
            Err(why) if why.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            facts => facts.map_err(|why| explain(path, why))?,
        };
        if !facts.is_file() {
            return Err(Error::invalid(format!("{} is not a file", path.display())));
        }
        let file = File::open(path).map_err(|why| explain(path, why))?;
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
        let name = path.strip_prefix(within).unwrap_or(path).display().to_string();
        let reader = Box::new(BufReader::with_capacity(1 << 20, text));
        Ok(Some(Self {
            reader,
            name,
            line: Vec::new(),
            any_read: false,
            first_fault: None,
            number: 0,
            bytes_read: 0,
            bytes: facts.len(),
        }))
    }

    pub fn place(&self) -> String {
        format!("{}, line {}", self.name, self.number)
    }

    /// The next line that can be read. The others are reported, unless that is all of them: then the file is not what it should be.
    pub fn next<T: DeserializeOwned>(&mut self, report: &mut Report) -> Result<Option<T>> {
        loop {
            self.line.clear();
            let unreadable = |why| Error::unavailable(format!("{}: {why}", self.name));
            let length =
                (&mut self.reader).take(LINE_BYTES).read_until(b'\n', &mut self.line).map_err(unreadable)? as u64;
            if length == 0 {
                let whole = |fault| Error::invalid(format!("no line can be read in {fault}; mend or remove that file"));
                return self.first_fault.as_ref().filter(|_| !self.any_read).map(whole).map_or(Ok(None), Err);
            }
            (self.number, self.bytes_read) = (self.number + 1, self.bytes_read + length);
            if length == LINE_BYTES && !self.line.ends_with(b"\n") {
                self.bytes_read += self.reader.skip_until(b'\n').map_err(unreadable)? as u64;
                report.remark("lines over 64 MiB were left out", self.place());
                self.first_fault = self.first_fault.take().or(Some(format!("{}: it is over 64 MiB", self.place())));
                continue;
            }
            let text = String::from_utf8_lossy(&self.line);
            let json = text.trim_matches(|c: char| c.is_whitespace() || c == '\0');
            match parse(json, report, || self.place()) {
                _ if json.is_empty() => {}
                Ok(value) => {
                    if matches!(text, Cow::Owned(_)) {
                        report.remark("bytes that are not UTF-8 became U+FFFD", self.place());
                    }
                    self.any_read = true;
                    return Ok(Some(value));
                }
                Err(why) => {
                    let fault = format!("{}: {why}", self.place());
                    match why.is_eof() {
                        true => report.remark("torn lines were left out", self.place()),
                        false => report.remark("unreadable lines were left out", &fault),
                    }
                    // A kill can tear a run's first and only line.
                    if !why.is_eof() || self.number > 1 {
                        self.first_fault.get_or_insert(fault);
                    }
                }
            }
        }
    }
}

/// Null if there is no such file. One that is there and cannot be read stops the import, since much hangs on these.
pub fn json(path: &Path, report: &mut Report) -> Result<Value> {
    let Some(text) = read_text(path)?.filter(|text| !text.trim().is_empty()) else { return Ok(Value::Null) };
    let read = parse(&text, report, || name_of(path));
    read.map_err(|why| Error::invalid(format!("{} is not JSON: {why}; mend or remove it", path.display())))
}

pub fn object(path: &Path, report: &mut Report) -> Result<Value> {
    match json(path, report)? {
        object @ (Value::Null | Value::Object(_)) => Ok(object),
        _ => Err(Error::invalid(format!("{} is not a JSON object; mend or remove it", path.display()))),
    }
}
