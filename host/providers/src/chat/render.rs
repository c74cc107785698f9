use std::borrow::Cow;
use std::sync::LazyLock;

use insula_core::{ModelError, Request, ToolSchema};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::history::{History, Image, Part, Piece, Turn, join};
use crate::json::list;
use crate::presets::ThinkingSwitch;
use crate::target::{Target, to_bytes};

/// What Gemini documents for calls that it did not make.
static NO_SIGNATURE: LazyLock<Value> =
    LazyLock::new(|| json!({"google": {"thought_signature": "skip_thought_signature_validator"}}));

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    options: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: &'a ToolSchema,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
enum Message<'a> {
    System { content: &'a str },
    User { content: Content<'a> },
    Assistant(Assistant<'a>),
    Tool { tool_call_id: &'a str, content: &'a str },
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(Cow<'a, str>),
    Parts(Vec<ContentPart<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ContentPart<'a> {
    Text { text: &'a str },
    ImageUrl { image_url: ImageUrl<'a> },
}

#[derive(Serialize)]
struct ImageUrl<'a> {
    url: Image<'a>,
}

#[derive(Default, Serialize)]
struct Assistant<'a> {
    content: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reasoning_details: Vec<&'a Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct ToolCall<'a> {
    id: &'a str,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a Value>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: &'a str,
}

pub fn render(request: &Request, target: &Target<'_>) -> Result<Vec<u8>, ModelError> {
    let history = History::new(request, target);
    let mut messages = Vec::with_capacity(history.turns.len() + 1);
    if !history.system.is_empty() {
        messages.push(Message::System { content: &history.system });
    }
    for turn in &history.turns {
        messages.push(match turn {
            Turn::User(parts) => Message::User { content: user_content(parts) },
            Turn::Assistant(pieces) => Message::Assistant(assistant(pieces, target)),
            Turn::Result { call_id, text, .. } => Message::Tool { tool_call_id: call_id, content: text },
        });
    }
    let tools = request.tools.iter().map(|function| Tool { function }).collect();
    to_bytes(&Body { options: options(target), tools, messages }, history.expected_size)
}

fn options(target: &Target<'_>) -> Map<String, Value> {
    let effort = target.config.reasoning_effort.as_deref();
    let mut own = json!({"stream_options": {"include_usage": true}, "reasoning_effort": effort});
    own[target.switches.max_tokens_field] = json!(target.max_output);
    if let Some(on) = target.config.thinking {
        match target.switches.thinking {
            ThinkingSwitch::EffortNone if on => {}
            ThinkingSwitch::EffortNone => own["reasoning_effort"] = json!("none"),
            ThinkingSwitch::TemplateArgument => own["chat_template_kwargs"] = json!({"enable_thinking": on}),
            ThinkingSwitch::ThinkingObject => own["thinking"]["type"] = json!(if on { "enabled" } else { "disabled" }),
            ThinkingSwitch::ReasoningObject => own["reasoning"] = json!({"enabled": on}),
        }
    }
    if target.switches.thinking == ThinkingSwitch::ReasoningObject && effort.is_some() {
        own["reasoning"]["effort"] = own["reasoning_effort"].take();
    }
    // OpenRouter's aliases for a vendor's latest model start with a tilde.
    let model = target.maker.model.trim_start_matches('~');
    if target.switches.cache_on_request.is_some_and(|prefix| model.starts_with(prefix)) {
        own["cache_control"] = json!({"type": "ephemeral"});
    }
    target.options(own)
}

/// A plain string where possible, since servers without vision may take nothing else.
fn user_content<'a>(parts: &'a [Part<'a>]) -> Content<'a> {
    let mut whole = Cow::Borrowed("");
    for part in parts {
        match part {
            Part::Text(text) => join(&mut whole, text),
            Part::Image(_) => return Content::Parts(parts.iter().map(content_part).collect()),
        }
    }
    Content::Text(whole)
}

fn content_part<'a>(part: &'a Part<'a>) -> ContentPart<'a> {
    match part {
        Part::Text(text) => ContentPart::Text { text },
        Part::Image(image) => ContentPart::ImageUrl { image_url: ImageUrl { url: *image } },
    }
}

fn assistant<'a>(pieces: &'a [Piece<'a>], target: &Target<'_>) -> Assistant<'a> {
    let mut message = Assistant::default();
    for piece in pieces {
        match piece {
            Piece::Text(text) => join(message.content.get_or_insert_default(), text),
            // Reasoning goes back in the field that it came in, because strict servers refuse the others.
            Piece::Reasoning { text, opaque: None } => join(message.reasoning_content.get_or_insert_default(), text),
            Piece::Reasoning { text, opaque: Some(seal) } => {
                message.reasoning_details.extend(list(&seal["reasoning_details"]));
                if seal["field"] == "reasoning" {
                    join(message.reasoning.get_or_insert_default(), text);
                }
            }
            Piece::Call { id, name, arguments, opaque } => {
                let mut extra_content = opaque.and_then(|opaque| opaque.get("extra_content"));
                if extra_content.is_none() && target.switches.thought_signatures && message.tool_calls.is_empty() {
                    extra_content = Some(&*NO_SIGNATURE);
                }
                message.tool_calls.push(ToolCall { id, function: Function { name, arguments }, extra_content });
            }
        }
    }
    if target.switches.own_turns_only && message.reasoning_content.is_none() {
        message.reasoning_content = Some(Cow::Borrowed(""));
    }
    message
}
