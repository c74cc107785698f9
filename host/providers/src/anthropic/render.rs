use base64::display::Base64Display;
use base64::engine::general_purpose::STANDARD;
use insula_core::{ModelError, Request, ToolSchema};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::history::{History, Part, Piece, Turn, without_trailing_reasoning};
use crate::target::{Target, to_bytes};
use crate::thinking::{Least, claude_version};

/// The smallest budget for thinking that is taken.
const LEAST_BUDGET: u64 = 1024;

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    options: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<[System<'a>; 1]>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "text")]
struct System<'a> {
    text: &'a str,
    cache_control: Value,
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Vec<Block<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text { text: &'a str },
    Image { source: Source<'a> },
    Thinking { thinking: &'a str, signature: &'a str },
    RedactedThinking { data: &'a str },
    ToolUse { id: &'a str, name: &'a str, input: &'a RawValue },
    ToolResult { tool_use_id: &'a str, content: &'a str, is_error: bool },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: Encoded<'a>,
}

struct Encoded<'a>(&'a [u8]);

impl Serialize for Encoded<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&Base64Display::new(self.0, &STANDARD))
    }
}

pub fn render(request: &Request, target: &Target<'_>) -> Result<Vec<u8>, ModelError> {
    let history = History::new(request, target);
    let mut messages: Vec<Message<'_>> = Vec::with_capacity(history.turns.len());
    for turn in &history.turns {
        let (role, content): (&'static str, Vec<Block<'_>>) = match turn {
            Turn::User(parts) => ("user", parts.iter().map(user).collect()),
            Turn::Assistant(pieces) => {
                let pieces = without_trailing_reasoning(pieces);
                ("assistant", pieces.iter().filter_map(|piece| assistant(piece, target)).collect())
            }
            Turn::Result { call_id, text, failed } => {
                ("user", vec![Block::ToolResult { tool_use_id: call_id, content: text, is_error: *failed }])
            }
        };
        match messages.last_mut() {
            Some(last) if last.role == role => last.content.extend(content),
            _ => messages.push(Message { role, content }),
        }
    }
    // This mark keeps the tools and the prefix cached when history is rewritten.
    let system =
        (!history.system.is_empty()).then(|| [System { text: &history.system, cache_control: target.cache_mark() }]);
    let tools = request.tools.iter().map(tool).collect();
    to_bytes(&Body { options: options(target), tools, system, messages }, history.expected_size)
}

fn options(target: &Target<'_>) -> Map<String, Value> {
    // At the top level the mark applies to the last block, so no message changes as history grows.
    let mut own = json!({"max_tokens": target.max_output, "cache_control": target.cache_mark()});
    // The forms of `thinking` take different fields, so the operator's is not merged with ours.
    if target.config.extra_body.get("thinking").is_none_or(|theirs| theirs["type"].is_null()) {
        own["thinking"] = thinking(target);
    }
    if let Some(effort) = target.effort() {
        own["output_config"]["effort"] = json!(effort);
    }
    target.options(own)
}

fn thinking(target: &Target<'_>) -> Value {
    if target.thinks_by_budget() {
        let budget = target.max_output.map(|limit| limit / 2).filter(|budget| *budget >= LEAST_BUDGET);
        return budget.map_or(Value::Null, |budget| json!({"type": "enabled", "budget_tokens": budget}));
    }
    let version = claude_version(&target.maker.model);
    let thinks_unasked = version >= Some((5, 0));
    // Those that do also refuse to stop at the highest efforts.
    let must_think = thinks_unasked && matches!(target.effort(), Some("xhigh" | "max"));
    match target.least_thinking().filter(|_| !must_think) {
        Some(Least::Off) => json!({"type": "disabled"}),
        Some(Least::BetweenTools) => json!({"type": "between_tools"}),
        Some(Least::Unasked) => Value::Null,
        None if target.config.thinking.is_none() && !thinks_unasked => Value::Null,
        // Unless a summary is asked for, Claude's thinking and its notes between calls come empty.
        _ if version.is_some() => json!({"type": "adaptive", "display": "summarized"}),
        _ => json!({"type": "adaptive"}),
    }
}

fn tool(schema: &ToolSchema) -> Tool<'_> {
    Tool { name: &schema.name, description: &schema.description, input_schema: &schema.parameters }
}

fn user<'a>(part: &'a Part<'a>) -> Block<'a> {
    match part {
        Part::Text(text) => Block::Text { text },
        Part::Image(image) => Block::Image { source: Source { media_type: image.mime, data: Encoded(image.bytes) } },
    }
}

fn assistant<'a>(piece: &'a Piece<'a>, target: &Target<'_>) -> Option<Block<'a>> {
    Some(match piece {
        Piece::Text { text, .. } => Block::Text { text },
        Piece::Call { id, name, arguments, .. } => {
            Block::ToolUse { id, name, input: serde_json::from_str::<&RawValue>(arguments).ok()? }
        }
        Piece::Reasoning { text, opaque: Some(seal) } => match seal["redacted"].as_str() {
            Some(data) => Block::RedactedThinking { data },
            None => Block::Thinking { thinking: text, signature: seal["signature"].as_str()? },
        },
        Piece::Reasoning { text, opaque: None } if target.takes_unsigned_reasoning() => {
            Block::Thinking { thinking: text, signature: "" }
        }
        Piece::Reasoning { .. } => return None,
    })
}
