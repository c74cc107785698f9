//! Makes the World `chat` a platform on which people address the bot, and read what it sends.

use serde_json::{Value, json};

use super::*;

impl Rig {
    /// The World has the tool `send`, and the Persona `end_turn`.
    pub async fn with_chats() -> Self {
        let rig = Self::start().await;
        rig.persona.offers(Tool { ends_turn: true, ..tool("end_turn") });
        rig.chat.offers(Tool { tags: vec![ToolTag::Speak], ..tool("send") }).does(|host, call| async move {
            let Value::Object(arguments) = serde_json::from_str(&call.arguments).unwrap() else { panic!() };
            let (chat, text) = (arguments["to"].as_str().unwrap(), arguments["text"].as_str().unwrap());
            let meta = json!({ "insula:chat": chat }).as_object().cloned();
            let said = NewEvent::external("sent", format!("{chat}: {text}"));
            host.push(vec![NewEvent { store_only: true, tags: vec![EventTag::Speak], meta, ..said }], Vec::new())
                .await?;
            Ok(ToolOutput::text("sent"))
        });
        settle().await;
        rig
    }

    /// Somebody addresses the bot, and no time passes.
    pub async fn address(&self, chat: &str, text: &str) -> Cursor {
        let meta = json!({ "insula:chat": chat, "insula:reply": { "tool": "send", "arguments": { "to": chat } } });
        self.chat.push(NewEvent { meta: meta.as_object().cloned(), ..message(text) }).await
    }

    /// As `address`, and the bot has time to take it up.
    pub async fn ask(&self, chat: &str, text: &str) {
        self.address(chat, text).await;
        pass(2.0).await;
    }

    /// All that people have read, each as `CHAT: TEXT`.
    pub async fn sent(&self) -> Vec<String> {
        let filter = EventFilter { kind: Some("sent".into()), ..EventFilter::default() };
        self.store.range(filter, 1000).await.unwrap().into_iter().map(|event| event.text).collect()
    }

    /// Oldest first.
    pub async fn lapses(&self) -> Vec<String> {
        self.status().await.lapses.into_iter().rev().map(|lapse| lapse.message).collect()
    }
}

impl Reply {
    pub fn sends(self, chat: &str, text: &str) -> Self {
        self.calls_with("send", &json!({ "to": chat, "text": text }).to_string())
    }
}

pub fn later(chat: &str) -> String {
    format!("{chat}: I cannot answer just now. I have your message, and will come back to it.")
}

pub fn never(chat: &str) -> String {
    format!("{chat}: Sorry, I could not answer that.")
}
