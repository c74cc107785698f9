//! What the plugin has been called with so far.

use std::cell::RefCell;

thread_local!(pub static SEEN: RefCell<Vec<String>> = RefCell::default());

pub fn note(line: String) {
    SEEN.with_borrow_mut(|seen| seen.push(line));
}
