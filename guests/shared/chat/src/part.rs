//! A reply goes out as parts.

use crate::{Styled, Upload};

/// One message on the platform.
#[derive(Default)]
pub struct Part {
    pub words: Styled,
    pub files: Vec<Upload>,
}

impl From<Styled> for Part {
    fn from(words: Styled) -> Self {
        Self { words, files: Vec::new() }
    }
}

impl Part {
    /// A part for each piece of a text, with all the files on the last.
    pub fn ending_with(files: Vec<Upload>, pieces: impl IntoIterator<Item = Styled>) -> Vec<Self> {
        let mut parts: Vec<_> = pieces.into_iter().map(Self::from).collect();
        if !files.is_empty() {
            let last = parts.pop().unwrap_or_default();
            parts.push(Self { files, ..last });
        }
        parts
    }
}
