//! The lines that calls have left.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::Debug;

thread_local!(static SEEN: RefCell<BTreeSet<String>> = RefCell::default());

pub fn saw(function: &str, value: impl Debug) {
    SEEN.with_borrow_mut(|seen| seen.insert(format!("{function}: {value:?}")));
}

pub fn lines() -> Vec<String> {
    SEEN.with_borrow(|seen| Vec::from_iter(seen.iter().cloned()))
}
