use regex::Regex;
use serde_json::Value;

fn compiled(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

pub fn is_match(text: &str, pattern: &str) -> bool {
    compiled(pattern).is_match(text)
}

#[track_caller]
pub fn assert_matches(text: &str, pattern: &str) {
    assert!(is_match(text, pattern), "{text:?} does not match {pattern}");
}

/// What the pattern's first group matches.
#[track_caller]
pub fn capture(text: &str, pattern: &str) -> String {
    let Some(groups) = compiled(pattern).captures(text) else { panic!("{text:?} does not match {pattern}") };
    groups[1].into()
}

/// The first object with the members of the second.
pub fn merged(base: &Value, changes: Value) -> Value {
    let members = [base, &changes].into_iter().filter_map(Value::as_object).flatten();
    members.map(|(name, value)| (name.clone(), value.clone())).collect()
}
