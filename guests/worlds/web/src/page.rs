//! The console page.

use std::cell::RefCell;

use insula_sdk::{Badge, Error, Lamp, LampState, Language, PageContent, Result, clock, mount, text};

use crate::search::Engine;
use crate::settings::Settings;

/// When a tool last worked, or when and why it did not.
#[derive(Default)]
pub struct Outcome(RefCell<Option<Result<String, String>>>);

impl Outcome {
    pub fn note<T>(&self, result: Result<T>) -> Result<T> {
        if matches!(result, Err(Error::Cancelled(_))) {
            return result;
        }
        let now = text::stamp(clock::now());
        self.0.replace(Some(result.as_ref().map(|_| now.clone()).map_err(|why| format!("{now}: {}", why.message()))));
        mount::page_changed();
        result
    }

    pub fn forget(&self) {
        self.0.take();
        mount::page_changed();
    }
}

pub fn content(last_fetch: &Outcome, last_search: &Outcome, settings: &Settings, language: Language) -> PageContent {
    // One site's failure says nothing about the World, so it is a badge and not a lamp.
    let reading = language.say("Reading", "读取网页");
    let reading = match settings.sites.is_empty() {
        true => Lamp::new(reading, LampState::Offline).hint(language.say("`sites` is empty.", "`sites` 为空。")),
        false => Lamp::new(reading, LampState::Online).hint(settings.sites.join(", ")),
    };
    let failure = last_fetch.0.borrow().clone().and_then(Result::err);
    let mut badges =
        Vec::from_iter(failure.map(|why| Badge::new(language.say("Last page failed", "上次读取失败"), why)));

    let engine = Engine::chosen(settings);
    badges.extend(engine.map(|engine| Badge::new(language.say("Search engine", "搜索引擎"), engine.name())));
    let (state, hint) = match (engine, last_search.0.borrow().clone()) {
        (None, _) => (
            LampState::Offline,
            language
                .say("Set `searxng_url`, or the secret `brave_key`.", "请填写 `searxng_url`，或设置密钥 `brave_key`。"),
        ),
        (_, None) => (LampState::Offline, language.say("Set up, and not used yet.", "已设置，尚未使用。")),
        (_, Some(Ok(at))) => (LampState::Online, language.say(format!("Worked at {at}."), format!("{at} 搜索成功。"))),
        (_, Some(Err(why))) => (LampState::Error, why),
    };
    PageContent {
        label: Some(language.say("Web", "网页")),
        lamps: vec![reading, Lamp::new(language.say("Search", "搜索"), state).hint(hint)],
        badges,
        ..PageContent::default()
    }
}
