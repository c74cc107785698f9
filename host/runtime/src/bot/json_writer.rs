//! Writes one JSON document piece by piece, so that its size costs no memory.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use insula_core::{Error, Result};
use serde::Serialize;

/// It blocks, and masks the secrets in all that it is given.
pub(super) struct JsonWriter {
    out: BufWriter<File>,
    /// The brackets that are yet to be written, the innermost last.
    closers: Vec<&'static str>,
    needs_comma: bool,
}

fn unwritten(why: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("the export cannot be written: {why}"))
}

impl JsonWriter {
    pub fn to(file: File) -> Self {
        Self { out: BufWriter::new(file), closers: Vec::new(), needs_comma: false }
    }

    fn begin(&mut self, text: &str) -> Result<()> {
        let comma = if std::mem::take(&mut self.needs_comma) { ",\n" } else { "" };
        write!(self.out, "{comma}{text}").map_err(unwritten)
    }

    /// Takes a name that needs no escaping.
    pub fn key(&mut self, name: &'static str) -> Result<&mut Self> {
        self.begin(&format!("\"{name}\":")).map(|()| self)
    }

    pub fn object(&mut self) -> Result<()> {
        self.closers.push("}");
        self.begin("{")
    }

    pub fn list(&mut self) -> Result<()> {
        self.closers.push("]");
        self.begin("[")
    }

    pub fn close(&mut self) -> Result<()> {
        self.needs_comma = true;
        self.out.write_all(self.closers.pop().unwrap_or_default().as_bytes()).map_err(unwritten)
    }

    pub fn value(&mut self, value: impl Serialize) -> Result<()> {
        let mut value = serde_json::to_value(value).map_err(unwritten)?;
        insula_masking::mask_json(&mut value);
        self.begin("")?;
        self.needs_comma = true;
        serde_json::to_writer(&mut self.out, &value).map_err(unwritten)
    }

    /// Ready to be read from its start.
    pub fn into_file(mut self) -> Result<File> {
        self.out.write_all(b"\n").map_err(unwritten)?;
        let mut file = self.out.into_inner().map_err(io::IntoInnerError::into_error).map_err(unwritten)?;
        file.rewind().map(|()| file).map_err(unwritten)
    }
}
