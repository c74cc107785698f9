use insula_sdk::{Action, Badge, Lamp, LampState, Link, PageContent, PanelInfo, Storage, Tone};
use serde_json::{Value, json};

use crate::markup::marked;

pub fn content(count: u32, language: &str) -> PageContent {
    let lamp = |label, state| Lamp { hint: Some(marked("Checked just now.")), ..Lamp::new(marked(label), state) };
    let badge = |label, value: &str, tone| Badge { label: marked(label), value: marked(value), tone };
    let storage = |key: &str, label, dangerous| Storage {
        key: key.into(),
        label: marked(label),
        size: marked(&format!("{count} items")),
        note: marked("The count starts again."),
        dangerous,
    };
    let action = |key: &str, label, parameters: Option<Value>, dangerous| Action {
        key: key.into(),
        label: marked(label),
        description: marked("Takes effect at once."),
        parameters: parameters.map(|schema| schema.to_string()),
        dangerous,
    };
    let opml = json!({ "type": "string", "title": marked("OPML"), "contentMediaType": "text/x-opml" });
    let folder = json!({ "type": "string", "title": "Folder" });
    let import = json!({ "type": "object", "required": ["opml"], "properties": { "opml": opml, "folder": folder } });
    let chinese = json!({
        "properties": { "greeting": { "title": marked("问候语"), "description": "每份摘要的开头。" }, "retry": { "properties": { "times": { "title": "次数" } } } },
    });
    PageContent {
        label: Some(marked(if language == "zh" { "订阅" } else { "Feed reader" })),
        lamps: vec![
            lamp("Reader", LampState::Online),
            lamp("Index", LampState::Loading),
            lamp("Mirror", LampState::Error),
            lamp("Mail", LampState::Offline),
        ],
        badges: vec![
            badge("Count", &count.to_string(), Tone::Plain),
            badge("Polling", "on", Tone::On),
            badge("Push", "off", Tone::Off),
        ],
        links: vec![
            Link { label: marked("Manual"), url: "https://example.com/\"><img src=x onerror=alert(1)>".into() },
            Link { label: "Script".into(), url: "javascript:alert(1)".into() },
        ],
        storage: vec![storage("cache", "Cache", false), storage("archive", "Archive", true)],
        actions: vec![
            action("refresh", "Refresh", None, false),
            action("import", "Import", Some(import), false),
            action("fail", "Synchronise", None, false),
            action("forget", "Forget all", None, true),
        ],
        panels: vec![PanelInfo { id: "counter".into(), title: marked("Counter"), description: marked("Counts.") }],
        settings_schema: (language == "zh").then(|| chinese.to_string()),
    }
}
