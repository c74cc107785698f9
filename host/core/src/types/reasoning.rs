//! Reasoning that a model writes between tags, where it should have written only its words.

use serde_json::{Map, Value};

/// Each opening tag with its closing one. The first is the usual pair.
pub const REASONING_TAGS: [[&str; 2]; 10] = [
    ["<think>", "</think>"],
    ["<thinking>", "</thinking>"],
    ["<thought>", "</thought>"],
    ["<reasoning>", "</reasoning>"],
    ["<seed:think>", "</seed:think>"],
    ["<mm:think>", "</mm:think>"],
    ["<|begin_of_thought|>", "<|end_of_thought|>"],
    ["<|channel>thought", "<channel|>"],
    ["[THINK]", "[/THINK]"],
    ["◁think▷", "◁/think▷"],
];

fn after_reasoning(text: &str) -> Option<&str> {
    let after = |[open, close]: [&str; 2]| Some(text.trim_start().strip_prefix(open)?.split_once(close)?.1);
    REASONING_TAGS.into_iter().find_map(after).map(str::trim_start)
}

/// The arguments of a call that speaks, with no text starting with reasoning. Gives none if no text did.
pub(crate) fn without_reasoning(arguments: &str) -> Option<String> {
    let (mut members, mut is_changed) = (serde_json::from_str::<Map<String, Value>>(arguments).ok()?, false);
    for value in members.values_mut() {
        if let Some(words) = value.as_str().and_then(after_reasoning) {
            (*value, is_changed) = (words.into(), true);
        }
    }
    is_changed.then(|| Value::from(members).to_string())
}
