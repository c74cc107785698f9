use std::collections::HashMap;

use insula_core::{ModelError, StreamEvent};
use serde_json::{Value, json};

use crate::failure::transient;
use crate::json::{list, text};
use crate::limits;
use crate::stream::{Output, Protocol};
use crate::usage::AnthropicUsage;

#[derive(Default)]
pub struct Messages {
    /// By index, the blocks that have something left to do when they stop.
    open: HashMap<u64, Block>,
    usage: AnthropicUsage,
}

enum Block {
    Thinking {
        signature: String,
    },
    /// `input` is what the block began with, which counts only if no deltas follow.
    Call {
        slot: usize,
        input: String,
    },
}

impl Protocol for Messages {
    fn event(&mut self, kind: &str, data: &Value, out: &mut Output) -> Result<(), ModelError> {
        let index = data["index"].as_u64().unwrap_or(0);
        match kind {
            // Its count of output is a placeholder, which would make a broken stream look free.
            "message_start" => self.read_usage(&data["message"]["usage"], out),
            "content_block_start" => self.start_block(index, &data["content_block"], out)?,
            "content_block_delta" => self.read_delta(index, &data["delta"], out)?,
            "content_block_stop" => self.stop_block(index, out)?,
            "message_delta" => {
                self.usage.update_output(&data["usage"]);
                self.read_usage(&data["usage"], out);
                if let Some(reason) = data["delta"]["stop_reason"].as_str() {
                    read_refusal(&data["delta"], out);
                    out.stop(is_cut(reason));
                }
            }
            "message_stop" => out.done(),
            _ => {}
        }
        Ok(())
    }

    fn whole(&mut self, body: &Value, out: &mut Output) -> Result<(), ModelError> {
        if !body["content"].is_array() {
            return Ok(());
        }
        self.usage.update_output(&body["usage"]);
        self.read_usage(&body["usage"], out);
        let cut = is_cut(text(&body["stop_reason"]));
        let blocks = list(&body["content"]);
        for (position, block) in blocks.iter().enumerate() {
            self.start_block(0, block, out)?;
            // Here even a cut call has an object for its input.
            if !cut || position + 1 < blocks.len() {
                self.stop_block(0, out)?;
            }
        }
        read_refusal(body, out);
        out.stop(cut);
        Ok(())
    }
}

impl Messages {
    fn read_usage(&mut self, usage: &Value, out: &mut Output) {
        self.usage.update_input(usage);
        out.service_tier(&usage["service_tier"]);
        out.usage(self.usage.meters());
        out.charge(usage);
    }

    fn start_block(&mut self, index: u64, block: &Value, out: &mut Output) -> Result<(), ModelError> {
        if self.open.len() > limits::CALLS {
            return Err(transient(format!("the response has more than {} blocks open at once", limits::CALLS)));
        }
        // The model went on, so the calls that it had finished were not cut.
        if self.open.is_empty() {
            out.close_all_calls();
        }
        match text(&block["type"]) {
            "text" => out.write(StreamEvent::Text, text(&block["text"]))?,
            "thinking" => {
                out.write(StreamEvent::Reasoning, text(&block["thinking"]))?;
                self.open.insert(index, Block::Thinking { signature: text(&block["signature"]).to_owned() });
            }
            "redacted_thinking" => out.seal_reasoning(json!({"redacted": text(&block["data"])}))?,
            "tool_use" => {
                let slot = out.begin_call(text(&block["id"]), text(&block["name"]))?;
                let given = block["input"].as_object().is_some_and(|input| !input.is_empty());
                let input = if given { block["input"].to_string() } else { String::new() };
                self.open.insert(index, Block::Call { slot, input });
            }
            _ => {}
        }
        Ok(())
    }

    fn read_delta(&mut self, index: u64, delta: &Value, out: &mut Output) -> Result<(), ModelError> {
        match (text(&delta["type"]), self.open.get_mut(&index)) {
            ("text_delta", _) => out.write(StreamEvent::Text, text(&delta["text"])),
            ("thinking_delta", _) => out.write(StreamEvent::Reasoning, text(&delta["thinking"])),
            ("signature_delta", Some(Block::Thinking { signature })) => {
                let more = text(&delta["signature"]);
                signature.push_str(more);
                out.spend(more.len())
            }
            ("input_json_delta", Some(Block::Call { slot, .. })) => {
                out.add_arguments(*slot, text(&delta["partial_json"]))
            }
            _ => Ok(()),
        }
    }

    fn stop_block(&mut self, index: u64, out: &mut Output) -> Result<(), ModelError> {
        match self.open.remove(&index) {
            Some(Block::Thinking { signature }) if !signature.is_empty() => {
                out.seal_reasoning(json!({"signature": signature}))?;
            }
            Some(Block::Call { slot, input }) => {
                if out.arguments(slot).is_empty() {
                    out.add_arguments(slot, &input)?;
                }
                // A cut block is stopped like any other, and the reason comes only afterwards.
                out.close_whole_calls(slot + 1);
            }
            _ => {}
        }
        Ok(())
    }
}

fn read_refusal(end: &Value, out: &mut Output) {
    if end["stop_reason"] == "refusal" {
        let details = &end["stop_details"];
        out.decline(&["refusal", text(&details["category"]), text(&details["explanation"])]);
    }
}

fn is_cut(reason: &str) -> bool {
    matches!(reason, "max_tokens" | "model_context_window_exceeded" | "refusal" | "schema_enforcement_failed")
}
