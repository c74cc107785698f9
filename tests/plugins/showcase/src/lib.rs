//! A World that declares all that its page can show, with markup in every text.

mod markup;
mod page;

use std::cell::Cell;
use std::time::Duration;

use insula_sdk::websocket::Socket;
use insula_sdk::{
    Blob, Error, OutsideCheck, OutsideStatus, PageContent, Pair, Plugin, Prompt, Result, Timer, Tool, clock, mount,
    secrets, sleep, timers,
};
use serde_json::{Value, json};

use crate::markup::marked;

const DAY_MS: i64 = 86_400_000;

fn blob(mime: &str, text: &str) -> Result<Blob> {
    Ok(Blob { mime: mime.into(), bytes: text.into() })
}

#[derive(Default)]
struct Showcase {
    count: Cell<u32>,
}

impl Plugin for Showcase {
    fn tools(&self) -> Vec<Tool> {
        let seen = |arguments: Value, _call| async move {
            let settings: Value = insula_sdk::settings()?;
            let token = secrets::open("token").is_ok_and(|token| token.is_set());
            Ok(json!({ "arguments": arguments, "settings": settings, "token": token }).to_string())
        };
        let text = json!({ "type": "string", "description": marked("Any text.") });
        let schema = json!({ "type": "object", "properties": { "text": text } });
        vec![Tool::new("echo", marked("Repeats its arguments and the settings."), seen).schema(&schema)]
    }

    fn prompts(&self) -> Vec<Prompt> {
        let prompt = Prompt::new("world", &marked("Feeds"), &marked("About feeds."), &marked("You read {{reader}}."));
        vec![prompt.variable("reader", &marked("The reader's name."))]
    }

    async fn variables(&self) -> Option<Vec<Pair>> {
        Some(vec![Pair::new("reader", "the morning papers")])
    }

    async fn run(&self) -> Result<()> {
        log::info!("{}", marked("Started."));
        log::warn!("{}", marked("A feed is slow."));
        timers::set(Timer {
            id: "digest".into(),
            at: clock::now() + DAY_MS,
            payload: json!(marked("Send")).to_string(),
        })
        .await
    }

    async fn stop(&self) -> Result<Vec<OutsideCheck>> {
        Ok(vec![OutsideCheck {
            label: marked("The mirror"),
            status: OutsideStatus::StillLive,
            detail: marked("It answers."),
            manual_action: marked("Switch it off."),
        }])
    }

    async fn page(&self, language: String) -> Result<PageContent> {
        Ok(page::content(self.count.get(), &language))
    }

    async fn clear(&self, key: String, _language: String) -> Result<String> {
        self.count.set(0);
        Ok(marked(&format!("Cleared {key}.")))
    }

    async fn act(&self, key: String, arguments: String, _language: String) -> Result<String> {
        if key == "fail" {
            return Err(Error::Unavailable(marked("The reader is away.")));
        }
        self.count.set(self.count.get() + 1);
        Ok(marked(&format!("Did {key} with {arguments}")))
    }

    async fn panel_asset(&self, _panel: String, path: String, _language: String) -> Result<Blob> {
        match path.as_str() {
            "index.html" => blob("text/html; charset=utf-8", include_str!("../panel/index.html")),
            "style.css" => blob("text/css", include_str!("../panel/style.css")),
            _ => Err(Error::NotFound(format!("the panel has no file {path:?}"))),
        }
    }

    async fn panel_invoke(&self, _panel: String, method: String, arguments: String, language: String) -> Result<Blob> {
        match method.as_str() {
            "add" => {
                let by = serde_json::from_str::<Value>(&arguments)?["by"].as_u64().unwrap_or(1);
                self.count.set(self.count.get() + by as u32);
                let answer = json!({ "mount": mount::id(), "count": self.count.get(), "language": language });
                blob("application/json", &answer.to_string())
            }
            "export" => blob("text/csv", &format!("count\n{}\n", self.count.get())),
            _ => Err(Error::NotFound(format!("the panel has no method {method:?}"))),
        }
    }

    async fn panel_stream(&self, _panel: String, socket: Socket) -> Result<()> {
        let mut sent = None;
        loop {
            let count = self.count.get();
            if sent.replace(count) != Some(count) {
                socket.send_text(count.to_string()).await?;
            }
            sleep(Duration::from_millis(100)).await;
        }
    }
}

insula_sdk::export_world!(Showcase, include_str!("../plugin.toml"));
