//! Fits a history into a budget.

use super::estimate::estimate_whole;
use super::frame::fold;
use crate::types::{Record, Role};

/// What is left of an old result once it is folded.
const FOLDED_RESULT: u64 = 120;

fn size(records: &[Record]) -> u64 {
    records.iter().map(estimate_whole).sum()
}

/// Splits a paired history where a cut would part no call from its result and no response in two.
fn groups(records: Vec<Record>) -> Vec<Vec<Record>> {
    let mut groups: Vec<Vec<Record>> = Vec::new();
    for record in records {
        let is_input = |record: &Record| record.answers().is_some() || record.has_role(Role::User);
        let begins = record.answers().is_none() && (record.has_role(Role::User) || record.is_frame_call());
        match groups.last_mut() {
            Some(group) if !begins && (record.answers().is_some() || !group.last().is_some_and(is_input)) => {
                group.push(record);
            }
            _ => groups.push(vec![record]),
        }
    }
    groups
}

/// Keeps the newest whole responses. Old long results are folded first, and then the oldest responses go.
pub(crate) fn fit_tail(records: Vec<Record>, budget: u64) -> Vec<Record> {
    let mut total = size(&records);
    let mut groups = groups(records);
    let Some(newest) = groups.pop() else { return Vec::new() };
    for result in groups.iter_mut().flatten().filter(|record| record.answers().is_some() && record.events.is_empty()) {
        if total <= budget {
            break;
        }
        total -= estimate_whole(result);
        *result = fold(result, FOLDED_RESULT);
        total += estimate_whole(result);
    }
    let kept = groups.into_iter().skip_while(|group| {
        let too_much = total > budget;
        total -= if too_much { size(group) } else { 0 };
        too_much
    });
    let mut tail: Vec<Record> = kept.flatten().collect();
    let newest = fit_all(newest, budget);
    if size(&tail) + size(&newest) <= budget {
        tail.extend(newest);
    }
    tail
}

/// Drops nothing, and cuts the longest records until all fit or nothing more can be cut.
pub(crate) fn fit_all(records: Vec<Record>, budget: u64) -> Vec<Record> {
    let mut fitted = records.clone();
    let mut each = budget;
    while size(&fitted) > budget && each > 0 {
        each = each * 3 / 4;
        fitted = records.iter().map(|record| fold(record, each)).collect();
    }
    fitted
}
