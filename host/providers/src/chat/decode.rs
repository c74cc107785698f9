use std::borrow::Cow;

use insula_core::{ModelError, StreamEvent};
use serde_json::{Value, json};

use crate::failure::{self, transient};
use crate::json::{is_object, list, text};
use crate::stream::{Output, Protocol};
use crate::usage;

#[derive(Default)]
pub struct Chat {
    /// By slot.
    calls: Vec<CallKey>,
    /// The `reasoning_details` not sealed yet, with their fragments put together.
    details: Vec<Value>,
    /// Reasoning came in the field `reasoning` and is not sealed yet.
    in_reasoning_field: bool,
    /// The seal for reasoning that came as parts of the content, which is Mistral's way.
    thinking_parts: Option<Value>,
}

struct CallKey {
    id: String,
    index: Option<u64>,
}

impl Protocol for Chat {
    fn event(&mut self, _kind: &str, data: &Value, out: &mut Output) -> Result<(), ModelError> {
        out.service_tier(&data["service_tier"]);
        out.usage(usage::openai(&data["usage"]));
        out.charge(&data["usage"]);
        let choice = &data["choices"][0];
        if failure::is_error(choice) {
            return Err(failure::from_json(None, choice));
        }
        let streamed = choice["delta"].is_object();
        let message = &choice[if streamed { "delta" } else { "message" }];
        self.read_reasoning(message, out)?;
        self.read_text(message, out)?;
        for fragment in list(&message["tool_calls"]) {
            self.seal_reasoning(out)?;
            self.read_call(fragment, streamed, out)?;
        }
        match text(&choice["finish_reason"]) {
            "" => Ok(()),
            reason @ ("error" | "abort" | "insufficient_system_resource") => {
                Err(transient(format!("the provider gave up on the response: {reason}")))
            }
            // Gemini adds its category after a colon.
            reason if reason.starts_with("content_filter") || matches!(reason, "refusal" | "sensitive") => {
                out.decline(&[reason, &filter_category(choice)]);
                self.stop(true, out)
            }
            reason => self.stop(matches!(reason, "length" | "model_length" | "max_tokens"), out),
        }
    }

    fn whole(&mut self, body: &Value, out: &mut Output) -> Result<(), ModelError> {
        if body["choices"][0]["message"].is_object() {
            self.event("", body, out)?;
            self.done_marker(out)?;
        }
        Ok(())
    }

    fn done_marker(&mut self, out: &mut Output) -> Result<(), ModelError> {
        let cut = !out.has_stopped() && (out.ends_inside_call() || out.ends_before_arguments());
        self.stop(cut, out)
    }
}

impl Chat {
    fn stop(&mut self, cut: bool, out: &mut Output) -> Result<(), ModelError> {
        self.seal_reasoning(out)?;
        out.stop(cut);
        Ok(())
    }

    /// Servers repeat the same reasoning in several fields, so only the first of them is shown.
    fn read_reasoning(&mut self, message: &Value, out: &mut Output) -> Result<(), ModelError> {
        let mut shown = text(&message["reasoning_content"]);
        if shown.is_empty() {
            shown = text(&message["reasoning"]);
            self.in_reasoning_field |= !shown.is_empty();
        }
        out.write(StreamEvent::Reasoning, shown)?;
        for detail in list(&message["reasoning_details"]).iter().filter(|detail| detail.is_object()) {
            if shown.is_empty() {
                out.write(StreamEvent::Reasoning, detail["text"].as_str().unwrap_or(text(&detail["summary"])))?;
            }
            self.keep_detail(detail, out)?;
        }
        Ok(())
    }

    /// A detail streams as fragments with one type and index, and its signature comes last.
    fn keep_detail(&mut self, detail: &Value, out: &mut Output) -> Result<(), ModelError> {
        let continued = self.details.last_mut().filter(|last| {
            matches!(text(&detail["type"]), "reasoning.text" | "reasoning.summary")
                && last["type"] == detail["type"]
                && last["index"] == detail["index"]
                && text(&last["signature"]).is_empty()
        });
        let (Some(Value::Object(whole)), Some(fields)) = (continued, detail.as_object()) else {
            out.spend(detail.to_string().len())?;
            self.details.push(detail.clone());
            return Ok(());
        };
        for (key, value) in fields {
            match (whole.get_mut(key), value) {
                (Some(Value::String(so_far)), Value::String(more)) if key == "text" || key == "summary" => {
                    out.spend(more.len())?;
                    so_far.push_str(more);
                }
                (Some(known), _) if !known.is_null() && known.as_str() != Some("") => {}
                (_, Value::Null) => {}
                _ => {
                    out.spend(key.len() + value.to_string().len())?;
                    whole.insert(key.clone(), value.clone());
                }
            }
        }
        Ok(())
    }

    /// The seal says how to send the reasoning back. `reasoning_content` needs none.
    fn seal_reasoning(&mut self, out: &mut Output) -> Result<(), ModelError> {
        let in_reasoning_field = std::mem::take(&mut self.in_reasoning_field);
        let details = std::mem::take(&mut self.details);
        let thinking_parts = self.thinking_parts.take();
        if !details.is_empty() {
            out.seal_reasoning(json!({"reasoning_details": details}))
        } else if in_reasoning_field {
            out.seal_reasoning(json!({"field": "reasoning"}))
        } else {
            thinking_parts.map_or(Ok(()), |seal| out.seal_reasoning(seal))
        }
    }

    fn read_text(&mut self, message: &Value, out: &mut Output) -> Result<(), ModelError> {
        let content = &message["content"];
        for part in list(content).iter().chain(content.is_string().then_some(content)) {
            let piece = part.as_str().unwrap_or_else(|| text(&part["text"]));
            if part["type"] == "thinking" {
                self.read_thinking_part(part, out)?;
            } else if !piece.is_empty() {
                self.seal_reasoning(out)?;
                out.write(StreamEvent::Text, piece)?;
            }
        }
        out.refuse(text(&message["refusal"]))
    }

    fn read_thinking_part(&mut self, part: &Value, out: &mut Output) -> Result<(), ModelError> {
        let seal = self.thinking_parts.get_or_insert_with(|| json!({"field": "content"}));
        if let Some(signature) = part["signature"].as_str() {
            seal["signature"] = json!(signature);
        }
        let thinking = &part["thinking"];
        let mut pieces = list(thinking).iter().map(|piece| text(&piece["text"])).chain([text(thinking)]);
        pieces.try_for_each(|piece| out.write(StreamEvent::Reasoning, piece))
    }

    fn read_call(&mut self, fragment: &Value, streamed: bool, out: &mut Output) -> Result<(), ModelError> {
        let (id, index, name) =
            (text(&fragment["id"]), fragment["index"].as_u64(), text(&fragment["function"]["name"]));
        let arguments = match &fragment["function"]["arguments"] {
            object @ Value::Object(_) => Cow::Owned(object.to_string()),
            other => Cow::Borrowed(text(other)),
        };
        // Without ids, a second call shows only as a name that follows whole arguments.
        let is_another = |slot: usize| {
            id.is_empty()
                && !name.is_empty()
                && (name != out.name(slot) || arguments.starts_with('{'))
                && is_object(out.arguments(slot))
        };
        let known = self.find_call(id, index, name).filter(|slot| streamed && !is_another(*slot));
        let slot = match known {
            Some(slot) => slot,
            None if id.is_empty() && name.is_empty() && arguments.is_empty() => return Ok(()),
            None => {
                out.close_whole_calls(self.calls.len());
                let slot = out.begin_call(id, name)?;
                self.calls.push(CallKey { id: id.to_owned(), index });
                slot
            }
        };
        out.name_call(slot, name)?;
        if let Some(extra) = fragment.get("extra_content").filter(|extra| !extra.is_null()) {
            out.set_opaque(slot, json!({"extra_content": extra}))?;
        }
        out.add_arguments(slot, &arguments)
    }

    /// Fragments may lack an id or an index, or all carry index 0. A new id always starts a new call.
    fn find_call(&self, id: &str, index: Option<u64>, name: &str) -> Option<usize> {
        let same_index = |call: &CallKey| index.is_none() || call.index.is_none() || call.index == index;
        let found = self.calls.iter().rposition(|call| same_index(call) && (id.is_empty() || call.id == id));
        if id.is_empty() && name.is_empty() { found.or(self.calls.len().checked_sub(1)) } else { found }
    }
}

/// Azure marks the categories that it filtered, and OpenRouter passes on the vendor's own word.
fn filter_category(choice: &Value) -> String {
    let results = choice["content_filter_results"].as_object().into_iter().flatten();
    let filtered = results.filter(|(_, result)| result["filtered"] == true).map(|(category, _)| category.as_str());
    let native = choice["native_finish_reason"].as_str().filter(|native| choice["finish_reason"] != *native);
    filtered.chain(native).collect::<Vec<_>>().join(", ")
}
