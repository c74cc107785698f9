//! The usage report, against what Cortico 0.1.0 answered for the same rows.
//!
//! A set of cases is a folder with `ledger.jsonl`, one `UsageRow` a line, and `cases.json`, a list of
//! `{query, expected}`. Its zone is Asia/Shanghai. `INSULA_USAGE_CASES` names another folder than the one here.

use std::fs;
use std::path::{Path, PathBuf};

use chrono_tz::Tz;
use insula_core::Write;
use insula_store::{UsageQuery, report};
use serde::Deserialize;
use serde_json::Value;

use crate::support::Db;

const RANKINGS: [&str; 3] = ["byRole", "byModel", "byInstance"];
/// Cortico's report has no such splits.
const OURS_ALONE: [&str; 2] = ["byWorld", "byConversation"];
/// Cortico sums money in floating point. Counts are whole, so they still have to be equal.
const TOLERANCE: f64 = 1e-6;

#[derive(Deserialize)]
struct Case {
    query: Value,
    expected: Value,
}

/// Cortico leaves equal costs in the order of their first rows, and Insula ranks them by name.
fn rank_ties_by_name(report: &mut Value) {
    for ranking in RANKINGS {
        report[ranking].as_array_mut().unwrap().sort_by(|one, other| {
            let cost = |group: &Value| group["cost"].as_f64().unwrap();
            cost(other).total_cmp(&cost(one)).then_with(|| one["key"].as_str().cmp(&other["key"].as_str()))
        });
    }
}

/// The path to the first difference, and both values there.
fn difference(ours: &Value, theirs: &Value) -> Option<String> {
    match (ours, theirs) {
        (Value::Object(ours), Value::Object(theirs)) => {
            if let Some(key) = ours.keys().find(|key| !OURS_ALONE.contains(&key.as_str()) && !theirs.contains_key(*key))
            {
                return Some(format!(".{key} is not expected"));
            }
            theirs.iter().find_map(|(key, theirs)| match ours.get(key) {
                Some(ours) => difference(ours, theirs).map(|rest| format!(".{key}{rest}")),
                None => Some(format!(".{key} is missing")),
            })
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() != theirs.len() => {
            Some(format!(" has {} items, not {}", ours.len(), theirs.len()))
        }
        (Value::Array(ours), Value::Array(theirs)) => {
            let mut pairs = ours.iter().zip(theirs).enumerate();
            pairs.find_map(|(index, (ours, theirs))| difference(ours, theirs).map(|rest| format!("[{index}]{rest}")))
        }
        _ => {
            let close =
                ours.as_f64().zip(theirs.as_f64()).is_some_and(|(ours, theirs)| (ours - theirs).abs() <= TOLERANCE);
            (!close && ours != theirs).then(|| format!(" is {ours}, not {theirs}"))
        }
    }
}

#[tokio::test]
async fn the_report_agrees_with_cortico_field_for_field() {
    let own = || Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/store/usage-cases");
    let folder = std::env::var_os("INSULA_USAGE_CASES").map_or_else(own, PathBuf::from);
    let ledger = fs::read_to_string(folder.join("ledger.jsonl")).unwrap();
    let cases: Vec<Case> = serde_json::from_slice(&fs::read(folder.join("cases.json")).unwrap()).unwrap();
    assert!(!cases.is_empty());
    let db = Db::empty().await;
    db.commit(ledger.lines().map(|line| Write::Usage(serde_json::from_str(line).unwrap()))).await;

    for Case { query, mut expected } in cases {
        let parsed: UsageQuery = serde_json::from_value(query.clone()).unwrap();
        let ours = serde_json::to_value(report(&*db.store, Tz::Asia__Shanghai, parsed).await.unwrap()).unwrap();
        rank_ties_by_name(&mut expected);
        assert_eq!(difference(&ours, &expected), None, "for the query {query}");
    }
}
