//! A file's bytes as text, and back in the form that they had.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

pub struct Text {
    pub text: String,
    /// What its byte-order mark said, if it had one.
    marked: Option<&'static Encoding>,
}

impl Text {
    /// UTF-8, or UTF-16 with a byte-order mark.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (text, _, has_errors) = UTF_8.decode(bytes);
        let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
        (!has_errors && !text.contains('\0')).then(|| Self { text: text.into(), marked })
    }

    /// `encoding_rs` does not write UTF-16.
    pub fn encode(&self) -> Vec<u8> {
        let text = format!("{}{}", if self.marked.is_some() { "\u{FEFF}" } else { "" }, self.text);
        match self.marked {
            Some(encoding) if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Some(encoding) if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.into_bytes(),
        }
    }
}
