//! What an import or an export tells the operator.

use std::collections::BTreeMap;

use serde::Serialize;

const EXAMPLES: usize = 10;

/// Things of one kind that could not be carried over as they were.
#[derive(Debug, Default, Serialize)]
pub struct Remark {
    pub count: u64,
    pub examples: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub bot: String,
    pub carried: BTreeMap<&'static str, u64>,
    /// By what happened to them.
    pub remarks: BTreeMap<&'static str, Remark>,
}

impl Report {
    pub(crate) fn count(&mut self, what: &'static str, more: usize) {
        *self.carried.entry(what).or_default() += more as u64;
    }

    pub(crate) fn remark(&mut self, what: &'static str, example: impl ToString) {
        let remark = self.remarks.entry(what).or_default();
        remark.count += 1;
        if remark.examples.len() < EXAMPLES {
            remark.examples.push(example.to_string());
        }
    }
}

/// Told what is being read, and how many of its bytes have been, of how many.
pub type Progress<'a> = &'a dyn Fn(&str, u64, u64);
