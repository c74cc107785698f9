//! The operator's chat, as the console and the command line show it.

use insula_sdk::{Cursor, Error, NewAttachment, NewEvent, Pair, Plugin, Prompt, Result, Tool, ToolTag, mount};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

const SEND: &str = "terminal_send";
const PROMPT: &str = "\
Your operator, the person who runs you, types to you here. Their lines reach you in user messages, labelled \
`[{{id}}]`. Write to them with the tool `{{prefix}}terminal_send`. Markdown works there.";

#[derive(Default)]
struct Terminal;

#[derive(Deserialize, JsonSchema)]
struct Message {
    /// What to say.
    text: String,
}

async fn send(Message { text }: Message) -> Result<&'static str> {
    if text.trim().is_empty() {
        return Err(Error::Invalid("the text is empty, so nothing was sent".into()));
    }
    NewEvent::speech("terminal.reply", text).push().await?;
    Ok("Sent.")
}

impl Plugin for Terminal {
    fn tools(&self) -> Vec<Tool> {
        let description = "Sends a message to your operator.";
        vec![Tool::new(SEND, description, |message, _call| send(message)).tag(ToolTag::Speak)]
    }

    fn prompts(&self) -> Vec<Prompt> {
        let prompt = Prompt::world(PROMPT).variable("id", "The id that this World is mounted under.");
        vec![prompt.variable("prefix", "What comes before the name of each tool, if the mount has a `tool_prefix`.")]
    }

    async fn variables(&self) -> Option<Vec<Pair>> {
        Some(vec![Pair::new("id", mount::id()), Pair::new("prefix", mount::tool_prefix())])
    }

    async fn chat(&self, text: String, attachments: Vec<NewAttachment>) -> Result<Cursor> {
        if text.trim().is_empty() && attachments.is_empty() {
            return Err(Error::Invalid("the line is empty".into()));
        }
        let line = NewEvent::internal("terminal.line", text).reply_with(SEND, json!({}));
        NewEvent { operator_line: true, sender: Some("operator".into()), attachments, ..line }.push().await
    }
}

insula_sdk::export_world!(
    Terminal,
    r#"
id = "terminal"
description = "Your chat with the bot, in the console and on the command line."
sleeps = true

[grants]
operator = true
"#
);
