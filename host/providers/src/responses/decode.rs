use insula_core::{ModelError, StreamEvent};
use serde_json::{Value, json};

use crate::json::{list, text};
use crate::stream::{Output, Protocol};
use crate::{failure, usage};

/// Content comes up to three times: in deltas, in the finished item, and in the finished response.
/// Servers leave out any of them, so the first form seen is the one used.
#[derive(Default)]
pub struct Responses {
    /// By slot.
    calls: Vec<CallKey>,
    text_deltas: bool,
    text_items: bool,
    reasoning_deltas: bool,
    reasoning_items: bool,
    /// An item said that it was cut.
    cut: bool,
}

struct CallKey {
    item_id: String,
    call_id: String,
    index: Option<u64>,
    done: bool,
}

impl Protocol for Responses {
    fn event(&mut self, kind: &str, data: &Value, out: &mut Output) -> Result<(), ModelError> {
        let delta = text(&data["delta"]);
        let index = data["output_index"].as_u64();
        match kind.strip_prefix("response.").unwrap_or("") {
            "output_text.delta" => {
                self.text_deltas = true;
                out.write(StreamEvent::Text, delta)
            }
            "refusal.delta" => {
                self.text_deltas = true;
                out.refuse(delta)
            }
            "reasoning.delta" | "reasoning_text.delta" | "reasoning_summary_text.delta" => {
                self.reasoning_deltas = true;
                out.write(StreamEvent::Reasoning, delta)
            }
            "reasoning_summary_part.added" if data["summary_index"].as_u64() > Some(0) => {
                out.write(StreamEvent::Reasoning, "\n\n")
            }
            "function_call_arguments.delta" => match self.find_call(text(&data["item_id"]), index) {
                Some(slot) => out.add_arguments(slot, delta),
                None => Ok(()),
            },
            "function_call_arguments.done" => match self.find_call(text(&data["item_id"]), index) {
                Some(slot) => complete_arguments(slot, data, out),
                None => Ok(()),
            },
            "output_item.added" => self.item_added(&data["item"], index, out),
            "output_item.done" => self.item_done(&data["item"], index, out),
            status @ ("completed" | "done" | "incomplete" | "failed") => self.finish(status, &data["response"], out),
            _ => Ok(()),
        }
    }

    fn whole(&mut self, body: &Value, out: &mut Output) -> Result<(), ModelError> {
        if body["object"] == "response" || body["output"].is_array() { self.finish("", body, out) } else { Ok(()) }
    }
}

impl Responses {
    fn item_added(&mut self, item: &Value, index: Option<u64>, out: &mut Output) -> Result<(), ModelError> {
        // The model went on, so the calls that it had finished were not cut.
        if !self.cut && self.calls.iter().all(|call| call.done) {
            out.close_all_calls();
        }
        if item["type"] == "function_call" {
            self.begin_call(item, index, out)?;
        }
        Ok(())
    }

    fn item_done(&mut self, item: &Value, index: Option<u64>, out: &mut Output) -> Result<(), ModelError> {
        self.cut |= item["status"] == "incomplete";
        match text(&item["type"]) {
            "message" => self.read_message(item, out),
            "reasoning" => self.read_reasoning(item, out),
            "function_call" => {
                let slot = match self.find_item(item, index) {
                    Some(slot) => slot,
                    None => self.begin_call(item, index, out)?,
                };
                self.end_call(slot, item, out)
            }
            _ => Ok(()),
        }
    }

    fn read_message(&mut self, item: &Value, out: &mut Output) -> Result<(), ModelError> {
        self.text_items = true;
        if !self.text_deltas {
            for part in list(&item["content"]) {
                out.write(StreamEvent::Text, text(&part["text"]))?;
                out.refuse(text(&part["refusal"]))?;
            }
        }
        out.end_message(text(&item["phase"]), self.cut);
        Ok(())
    }

    fn read_reasoning(&mut self, item: &Value, out: &mut Output) -> Result<(), ModelError> {
        self.reasoning_items = true;
        let (content, summary) = (list(&item["content"]), list(&item["summary"]));
        if !self.reasoning_deltas {
            let parts = if content.is_empty() { summary } else { content };
            let texts: Vec<&str> = parts.iter().map(|part| text(&part["text"])).collect();
            out.write(StreamEvent::Reasoning, &texts.join("\n\n"))?;
        }
        let encrypted = text(&item["encrypted_content"]);
        if encrypted.is_empty() {
            return Ok(());
        }
        // `plain` says that the record's text is the reasoning itself, and goes back too.
        let plain = !content.is_empty();
        out.seal_reasoning(
            json!({"id": item["id"], "summary": summary, "encrypted_content": encrypted, "plain": plain}),
        )
    }

    fn begin_call(&mut self, item: &Value, index: Option<u64>, out: &mut Output) -> Result<usize, ModelError> {
        let (item_id, call_id) = (text(&item["id"]), text(&item["call_id"]));
        out.spend(item_id.len())?;
        let slot = out.begin_call(call_id, text(&item["name"]))?;
        self.calls.push(CallKey { item_id: item_id.to_owned(), call_id: call_id.to_owned(), index, done: false });
        Ok(slot)
    }

    fn end_call(&mut self, slot: usize, item: &Value, out: &mut Output) -> Result<(), ModelError> {
        let Some(call) = self.calls.get_mut(slot).filter(|call| !call.done) else { return Ok(()) };
        call.done = true;
        out.name_call(slot, text(&item["name"]))?;
        complete_arguments(slot, item, out)?;
        if !self.cut {
            out.close_whole_calls(slot + 1);
        }
        Ok(())
    }

    /// The call that a delta belongs to. llama.cpp gives items no id, and puts the call's id in `item_id`.
    fn find_call(&self, id: &str, index: Option<u64>) -> Option<usize> {
        self.by_id(id).or_else(|| self.by_index(index)).or_else(|| self.calls.iter().rposition(|call| !call.done))
    }

    fn find_item(&self, item: &Value, index: Option<u64>) -> Option<usize> {
        let (item_id, call_id) = (text(&item["id"]), text(&item["call_id"]));
        if item_id.is_empty() && call_id.is_empty() {
            return self.find_call("", index);
        }
        let unfinished_there = || self.by_index(index).filter(|slot| self.calls.get(*slot).is_some_and(|c| !c.done));
        self.by_id(call_id).or_else(|| self.by_id(item_id)).or_else(unfinished_there)
    }

    fn by_id(&self, id: &str) -> Option<usize> {
        self.calls.iter().rposition(|call| !id.is_empty() && (call.item_id == id || call.call_id == id))
    }

    fn by_index(&self, index: Option<u64>) -> Option<usize> {
        self.calls.iter().rposition(|call| index.is_some() && call.index == index)
    }

    fn finish(&mut self, event: &str, response: &Value, out: &mut Output) -> Result<(), ModelError> {
        out.service_tier(&response["service_tier"]);
        out.usage(usage::openai(&response["usage"]));
        out.charge(&response["usage"]);
        let status = text(&response["status"]);
        if event == "failed" || matches!(status, "failed" | "cancelled") || failure::is_error(response) {
            return Err(failure::from_json(None, response));
        }
        self.cut |= event == "incomplete" || status == "incomplete";
        if response["incomplete_details"]["reason"] == "content_filter" {
            out.decline(&["content_filter"]);
        }

        let (had_text, had_reasoning) = (self.text_items, self.reasoning_items);
        let mut calls_listed = 0;
        for item in list(&response["output"]) {
            self.cut |= item["status"] == "incomplete";
            match text(&item["type"]) {
                "message" if !had_text => self.read_message(item, out)?,
                "reasoning" if !had_reasoning => self.read_reasoning(item, out)?,
                "function_call" => {
                    // A streamed call is not begun again, even if it is listed here under another id.
                    let slot = if calls_listed < self.calls.len() {
                        self.find_item(item, None)
                    } else {
                        Some(self.begin_call(item, None, out)?)
                    };
                    if let Some(slot) = slot {
                        self.end_call(slot, item, out)?;
                    }
                    calls_listed += 1;
                }
                _ => {}
            }
        }
        // llama.cpp says "completed" even when the token cap fell inside a call.
        let cut = self.cut || out.ends_inside_call();
        out.stop(cut);
        out.done();
        Ok(())
    }
}

/// Adds whatever the final arguments hold beyond the deltas.
fn complete_arguments(slot: usize, item: &Value, out: &mut Output) -> Result<(), ModelError> {
    let rest = text(&item["arguments"]).strip_prefix(out.arguments(slot)).unwrap_or("");
    out.add_arguments(slot, rest)
}
