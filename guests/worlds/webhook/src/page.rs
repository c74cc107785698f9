//! The console page.

use std::cell::{Cell, RefCell};

use insula_sdk::events::Receipt;
use insula_sdk::{Badge, Lamp, LampState, Language, PageContent, Result, Tone, clock, mount, secrets, text};

/// What has arrived since the World started.
#[derive(Default)]
pub struct Traffic {
    stored: Cell<u64>,
    repeated: Cell<u64>,
    last_refusal: RefCell<Option<String>>,
}

impl Traffic {
    pub fn note(&self, outcome: Result<Vec<Receipt>>) -> Result<Vec<Receipt>> {
        for receipt in outcome.iter().flatten() {
            if receipt.duplicate { &self.repeated } else { &self.stored }.update(|count| count + 1);
        }
        if let Err(why) = &outcome {
            self.last_refusal.replace(Some(format!("{}: {}", text::stamp(clock::now()), why.message())));
        }
        mount::page_changed();
        outcome
    }

    pub fn page(&self, language: Language) -> PageContent {
        let label = language.say("Token", "令牌");
        let lamp = match secrets::open("token").is_ok_and(|token| token.is_set()) {
            true => Lamp::new(label, LampState::Online),
            false => Lamp::new(label, LampState::Error)
                .hint(language.say("Without it every request is refused.", "没有令牌，所有请求都会被拒绝。")),
        };
        let mut badges = vec![
            Badge::new(language.say("Stored since start", "启动后已存储"), self.stored.get()),
            Badge::new(language.say("Repeats dropped", "已丢弃的重复项"), self.repeated.get()),
        ];
        let refusal = |why| Badge { tone: Tone::Off, ..Badge::new(language.say("Last refusal", "上次拒绝"), why) };
        badges.extend(self.last_refusal.borrow().clone().map(refusal));
        PageContent { label: Some("Webhook".into()), lamps: vec![lamp], badges, ..PageContent::default() }
    }
}
