//! A `multipart/form-data` body, for uploads.

use std::hash::{BuildHasher, RandomState};

use insula_sdk::http::Request;

use crate::Upload;

pub struct Form {
    /// Random, so that no file can hold it.
    boundary: String,
    body: Vec<u8>,
}

impl Default for Form {
    fn default() -> Self {
        let random = || RandomState::new().hash_one(());
        Self { boundary: format!("{:016x}{:016x}", random(), random()), body: Vec::new() }
    }
}

impl Form {
    fn add(mut self, disposition: &str, content: &[u8]) -> Self {
        let head = format!("--{}\r\nContent-Disposition: form-data; {disposition}\r\n\r\n", self.boundary);
        [head.as_bytes(), content, b"\r\n"].into_iter().for_each(|bytes| self.body.extend_from_slice(bytes));
        self
    }

    pub fn field(self, name: &str, value: &str) -> Self {
        self.add(&format!("name=\"{name}\""), value.as_bytes())
    }

    pub fn file(self, name: &str, file: &Upload) -> Self {
        self.add(&format!("name=\"{name}\"; filename=\"{}\"\r\nContent-Type: {}", file.name, file.mime), &file.bytes)
    }

    pub fn into_body_of(mut self, request: Request) -> Request {
        self.body.extend_from_slice(format!("--{}--\r\n", self.boundary).as_bytes());
        request.body(&format!("multipart/form-data; boundary={}", self.boundary), self.body)
    }
}
