use std::borrow::Cow;

use insula_core::{ModelError, Request, ToolSchema};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::family::Family;
use crate::history::{History, Image, NO_REASONING, Part, Piece, Turn, join};
use crate::json::list;
use crate::presets::{ReasoningField, ThinkingSwitch};
use crate::target::{Target, to_bytes};

/// What Gemini documents for calls that it did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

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
    Text {
        text: Cow<'a, str>,
    },
    ImageUrl {
        image_url: ImageUrl<'a>,
    },
    Thinking {
        thinking: Vec<ContentPart<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        signature: Option<&'a str>,
    },
}

#[derive(Serialize)]
struct ImageUrl<'a> {
    url: Image<'a>,
}

#[derive(Default, Serialize)]
struct Assistant<'a> {
    content: Option<Content<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reasoning_details: Vec<Cow<'a, Value>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct ToolCall<'a> {
    id: &'a str,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Cow<'a, Value>>,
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
    let effort = target.effort();
    let mut own = json!({"reasoning_effort": effort});
    if target.switches.usage_on_request {
        own["stream_options"] = json!({"include_usage": true});
    }
    own[target.switches.max_tokens_field] = json!(target.max_output);
    if let Some(on) = target.config.thinking.filter(|on| *on || target.is_thinking_off()) {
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
    if target.config.marks_cache() {
        own["cache_control"] = target.cache_mark();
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
        Part::Text(text) => ContentPart::Text { text: Cow::Borrowed(text) },
        Part::Image(image) => ContentPart::ImageUrl { image_url: ImageUrl { url: *image } },
    }
}

fn assistant<'a>(pieces: &'a [Piece<'a>], target: &Target<'_>) -> Assistant<'a> {
    let mut message = Assistant::default();
    let (mut said, mut thinking_parts) = (None::<Cow<'a, str>>, Vec::new());
    for piece in pieces {
        match piece {
            Piece::Text { text, .. } => join(said.get_or_insert_default(), text),
            // Reasoning goes back in the field that it came in, because strict servers refuse the others.
            Piece::Reasoning { text, opaque: None } => join(message.reasoning_content.get_or_insert_default(), text),
            Piece::Reasoning { text, opaque: Some(seal) } => {
                message.reasoning_details.extend(list(&seal["reasoning_details"]).iter().map(Cow::Borrowed));
                if seal["field"] == "reasoning" {
                    join(message.reasoning.get_or_insert_default(), text);
                } else if seal["field"] == "content" {
                    let thinking = vec![ContentPart::Text { text: Cow::Borrowed(*text) }];
                    thinking_parts.push(ContentPart::Thinking { thinking, signature: seal["signature"].as_str() });
                } else if let [Value::String(open), Value::String(close)] = list(&seal["tags"]) {
                    said.get_or_insert_default().to_mut().extend([open.as_str(), *text, close.as_str()]);
                }
            }
            Piece::Call { id, name, arguments, opaque } => {
                let extra_content = opaque.and_then(|opaque| opaque.get("extra_content")).map(Cow::Borrowed);
                message.tool_calls.push(ToolCall { id, function: Function { name, arguments }, extra_content });
            }
        }
    }
    message.content = if thinking_parts.is_empty() {
        said.map(Content::Text)
    } else {
        Some(Content::Parts(thinking_parts.into_iter().chain(said.map(|text| ContentPart::Text { text })).collect()))
    };
    match target.switches.stand_in_field {
        Some(field) if target.needs_reasoning() => message.stand_in_for_reasoning(field),
        Some(field) if target.family() == Family::Gemini => message.stand_in_for_signature(field),
        _ => {}
    }
    message
}

impl Assistant<'_> {
    /// It is not empty, because gateways drop an empty field.
    fn stand_in_for_reasoning(&mut self, field: ReasoningField) {
        let is_blank = |text: &Option<Cow<'_, str>>| text.as_ref().is_none_or(|text| text.trim().is_empty());
        if is_blank(&self.reasoning_content) && is_blank(&self.reasoning) && self.reasoning_details.is_empty() {
            match field {
                ReasoningField::ReasoningContent => self.reasoning_content = Some(NO_REASONING.into()),
                ReasoningField::Reasoning => self.reasoning = Some(NO_REASONING.into()),
            }
        }
    }

    /// Only the first call of a message carries one.
    fn stand_in_for_signature(&mut self, field: ReasoningField) {
        let is_signed = self.reasoning_details.iter().any(|detail| detail["type"] == "reasoning.encrypted");
        let Some(call) = self.tool_calls.first_mut().filter(|call| !is_signed && call.extra_content.is_none()) else {
            return;
        };
        match field {
            ReasoningField::ReasoningContent => {
                call.extra_content = Some(Cow::Owned(json!({"google": {"thought_signature": NO_SIGNATURE}})));
            }
            ReasoningField::Reasoning => self.reasoning_details.push(Cow::Owned(json!({
                "type": "reasoning.encrypted",
                "format": "google-gemini-v1",
                "id": call.id,
                "index": 0,
                "data": NO_SIGNATURE,
            }))),
        }
    }
}
