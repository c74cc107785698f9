use insula_core::{ModelError, Request, ToolSchema};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::history::{History, Image, Part, Piece, Turn, without_trailing_reasoning};
use crate::json::list;
use crate::target::{Target, to_bytes};

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    options: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "str::is_empty")]
    instructions: &'a str,
    input: Vec<Input<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
    strict: bool,
}

/// Messages and calls carry no `id`. One would tie them to reasoning that may since have been dropped.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Input<'a> {
    Message {
        role: &'static str,
        content: Vec<Content<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'a str>,
    },
    Reasoning {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        summary: &'a [Value],
        #[serde(skip_serializing_if = "Vec::is_empty")]
        content: Vec<Content<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        encrypted_content: Option<&'a str>,
    },
    FunctionCall {
        call_id: &'a str,
        name: &'a str,
        arguments: &'a str,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: &'a str,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Content<'a> {
    InputText { text: &'a str },
    InputImage { image_url: Image<'a>, detail: &'static str },
    OutputText { text: &'a str },
    ReasoningText { text: &'a str },
}

pub fn render(request: &Request, target: &Target<'_>) -> Result<Vec<u8>, ModelError> {
    let history = History::new(request, target);
    let mut input = Vec::with_capacity(history.turns.len());
    for turn in &history.turns {
        match turn {
            Turn::User(parts) => {
                input.push(Input::Message { role: "user", content: parts.iter().map(user).collect(), phase: None })
            }
            Turn::Assistant(pieces) => {
                input.extend(without_trailing_reasoning(pieces).iter().filter_map(|piece| assistant(piece, target)));
            }
            Turn::Result { call_id, text, .. } => input.push(Input::FunctionCallOutput { call_id, output: text }),
        }
    }
    let tools = request.tools.iter().map(tool).collect();
    to_bytes(&Body { options: options(target), tools, instructions: &history.system, input }, history.expected_size)
}

fn options(target: &Target<'_>) -> Map<String, Value> {
    let mut own =
        json!({"store": false, "include": ["reasoning.encrypted_content"], "max_output_tokens": target.max_output});
    if let Some(effort) = if target.is_thinking_off() { Some("none") } else { target.effort() } {
        own["reasoning"]["effort"] = json!(effort);
    }
    if target.config.thinking == Some(true) {
        own["reasoning"]["summary"] = json!("auto");
    }
    target.options(own)
}

/// Strict is the default here, and would make every optional parameter required.
fn tool(schema: &ToolSchema) -> Tool<'_> {
    Tool { name: &schema.name, description: &schema.description, parameters: &schema.parameters, strict: false }
}

fn user<'a>(part: &'a Part<'a>) -> Content<'a> {
    match part {
        Part::Text(text) => Content::InputText { text },
        Part::Image(image) => Content::InputImage { image_url: *image, detail: "auto" },
    }
}

fn assistant<'a>(piece: &'a Piece<'a>, target: &Target<'_>) -> Option<Input<'a>> {
    Some(match piece {
        Piece::Text { text, phase } => {
            Input::Message { role: "assistant", content: vec![Content::OutputText { text }], phase: *phase }
        }
        Piece::Call { id, name, arguments, .. } => Input::FunctionCall { call_id: id, name, arguments },
        Piece::Reasoning { text, opaque: Some(seal) } => Input::Reasoning {
            id: seal["id"].as_str(),
            summary: list(&seal["summary"]),
            content: if seal["plain"] == true { vec![Content::ReasoningText { text }] } else { Vec::new() },
            encrypted_content: Some(seal["encrypted_content"].as_str()?),
        },
        Piece::Reasoning { text, opaque: None } if target.takes_unsigned_reasoning() => Input::Reasoning {
            id: None,
            summary: &[],
            content: vec![Content::ReasoningText { text }],
            encrypted_content: None,
        },
        Piece::Reasoning { .. } => return None,
    })
}
