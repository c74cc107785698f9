//! A bot's calls and turns as lines for a terminal.

use serde_json::Value;

use super::conversation::number;
use super::markdown::{BOLD, DIM, NOTICE};
use crate::print::text;

const SHOWN_CHARS: usize = 4000;
const ARGUMENT_CHARS: usize = 200;

fn cut(text: &str, chars: usize) -> String {
    text.char_indices().nth(chars).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}

pub fn tool_call(name: &str, arguments: &str) -> String {
    format!("● {} {}", BOLD.on(&name.replace('\n', " ")), DIM.on(&cut(arguments, ARGUMENT_CHARS).replace('\n', " ")))
}

pub fn tool_result(call: &Value) -> String {
    let whole = number(&call["resultChars"]);
    let more = (whole > SHOWN_CHARS as u64).then(|| format!("\n[cut at {SHOWN_CHARS} of {whole} characters]"));
    let result = cut(&text(&call["result"]), SHOWN_CHARS) + &more.unwrap_or_default();
    let lines = format!("  │ {}", result.trim_end().replace('\n', "\n  │ "));
    if call["outcome"] == "ok" { DIM.on(&lines) } else { NOTICE.on(&lines) }
}

pub fn summary(turn: &Value) -> String {
    let tokens = |key: &str, what: &str| turn["usage"][key].as_u64().map(|count| format!("{count} {what}"));
    let outcome = match turn["outcome"].as_str() {
        Some("completed") => "done",
        Some("capped") => "stopped at the limit of steps",
        Some("stopped") => "stopped",
        _ => "failed",
    };
    let cached = tokens("cachedInput", "cached").filter(|_| turn["usage"]["cachedInput"] != 0);
    let seconds = format!("{:.1} s", (number(&turn["ended"]).saturating_sub(number(&turn["began"]))) as f64 / 1000.0);
    let parts = [Some(outcome.into()), tokens("input", "tokens in"), cached, tokens("output", "out"), Some(seconds)];
    DIM.on(&format!("({})", parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")))
}
