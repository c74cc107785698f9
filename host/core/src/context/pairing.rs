use std::collections::{HashMap, HashSet, VecDeque};

use crate::types::{Record, markers};

/// Makes any list of records one that providers accept: the calls of a response are followed at once by one result
/// each, call ids are unique, and no result lacks its call.
pub(crate) fn repair_pairing(records: Vec<Record>) -> Vec<Record> {
    let mut results: HashMap<String, VecDeque<(usize, Record)>> = HashMap::new();
    let mut others = Vec::new();
    for (position, record) in records.into_iter().enumerate() {
        match record.answers() {
            Some(id) => results.entry(id.into()).or_default().push_back((position, record)),
            None => others.push((position, record)),
        }
    }

    let mut repaired = Vec::new();
    let mut owed = Vec::new();
    let mut ids = HashSet::new();
    let mut previous = 0;
    for (position, record) in others {
        let same_response = position == previous + 1 && record.as_call().is_some();
        if !same_response {
            repaired.append(&mut owed);
        }
        previous = position;
        if let Some(call) = record.as_call() {
            if call.id.is_empty() || !ids.insert(call.id.clone()) {
                continue;
            }
            let later = results.remove(&call.id).into_iter().flatten().find(|(at, _)| *at > position);
            owed.push(later.map_or_else(|| Record::result(&call.id, markers::NO_RESULT, true), |(_, result)| result));
        }
        repaired.push(record);
    }
    repaired.append(&mut owed);
    repaired
}
