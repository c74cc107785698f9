//! Keeps the start and the end of output that is too long to keep whole.

use std::collections::VecDeque;

#[derive(Default)]
pub struct Output {
    start: Vec<u8>,
    end: VecDeque<u8>,
    left_out: usize,
}

impl Output {
    pub fn add(&mut self, bytes: &[u8], limit: usize) {
        let room = if self.end.is_empty() { (limit / 2).saturating_sub(self.start.len()) } else { 0 };
        let (first, rest) = bytes.split_at(bytes.len().min(room));
        self.start.extend(first);
        self.end.extend(rest);
        self.left_out += self.end.drain(..self.end.len().saturating_sub(limit / 2)).len();
    }

    pub fn text(mut self) -> String {
        if self.left_out > 0 {
            self.start.extend(format!("\n[{} bytes are left out here.]\n", self.left_out).bytes());
        }
        self.start.extend(self.end);
        String::from_utf8_lossy(&self.start).trim_end().into()
    }
}
