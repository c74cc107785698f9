//! Flattens a rich message, which is a tree of blocks, into Markdown.

use serde::Deserialize;
use serde_json::Value;

use crate::types::Body;

#[derive(Default)]
pub struct Flat {
    pub text: String,
    /// One for each block with a photo or another file.
    pub media: Vec<Body>,
    /// The ids of those who are mentioned without a username.
    pub mentioned: Vec<i64>,
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn joined(texts: impl IntoIterator<Item = String>, between: &str) -> String {
    texts.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join(between)
}

impl Flat {
    pub fn of(message: &Value) -> Self {
        let mut flat = Self::default();
        flat.text = flat.blocks(&message["blocks"]);
        flat
    }

    fn words(&mut self, text: &Value) -> String {
        let node = match text {
            Value::String(text) => return text.clone(),
            Value::Array(parts) => return parts.iter().map(|part| self.words(part)).collect(),
            Value::Object(_) => text,
            _ => return String::new(),
        };
        self.mentioned.extend(node["user"]["id"].as_i64());
        let words = joined(
            ["text", "alternative_text", "expression", "button", "credit"].map(|key| self.words(&node[key])),
            " ",
        );
        match (node["type"].as_str(), node["url"].as_str()) {
            (_, Some(url)) if url != words => format!("[{words}]({url})"),
            (Some("code"), _) => format!("`{words}`"),
            (Some("strikethrough"), _) => format!("~~{words}~~"),
            _ => words,
        }
    }

    fn blocks(&mut self, blocks: &Value) -> String {
        joined(items(blocks).iter().map(|block| self.block(block)), "\n")
    }

    fn item(&mut self, item: &Value) -> String {
        let tick = if item["is_checked"] == true { "[x]" } else { "[ ]" };
        let tick = if item["has_checkbox"] == true { tick.into() } else { String::new() };
        joined([self.words(&item["label"]), tick, self.blocks(&item["blocks"]).replace('\n', "\n  ")], " ")
    }

    fn row(&mut self, cells: &Value) -> String {
        items(cells).iter().map(|cell| self.words(cell)).collect::<Vec<_>>().join(" | ")
    }

    /// A kind that is not known still gives its words.
    fn block(&mut self, block: &Value) -> String {
        let kind = block["type"].as_str().unwrap_or_default();
        let inside = joined([self.words(&block["summary"]), self.words(block), self.blocks(&block["blocks"])], "\n");
        let shown = match kind {
            "heading" => format!("# {inside}"),
            "pre" => format!("```{}\n{inside}\n```", block["language"].as_str().unwrap_or_default()),
            "blockquote" | "expandable_blockquote" | "pullquote" => format!("> {}", inside.replace('\n', "\n> ")),
            "list" => joined(items(&block["items"]).iter().map(|item| self.item(item)), "\n"),
            "table" => joined(items(&block["cells"]).iter().map(|cells| self.row(cells)), "\n"),
            "buttons" => self.row(&block["buttons"]),
            "map" => format!("[map {} {}]", block["location"]["latitude"], block["location"]["longitude"]),
            "divider" => "---".into(),
            "anchor" | "paragraph" => inside,
            _ if inside.is_empty() => {
                let media = Value::from_iter([(kind, block[kind].clone())]);
                self.media.extend(Body::deserialize(media).ok());
                format!("[{kind}]")
            }
            _ => inside,
        };
        joined([shown, self.words(&block["caption"])], "\n")
    }
}
