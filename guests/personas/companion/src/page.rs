//! The console page, in English and Chinese.

use insula_sdk::{Action, Badge, PageContent, Result, Tone, memory, mind};

use crate::alarms::Alarm;
use crate::settings::Settings;
use crate::sleep::{self, Sleep};
use crate::{budget, sessions, time};

pub const WAKE: &str = "wake";

fn words(language: &str, english: &str, chinese: &str) -> String {
    String::from(if language.starts_with("zh") { chinese } else { english })
}

pub async fn content(language: &str, tidying: bool) -> Result<PageContent> {
    let say = |english: &str, chinese: &str| words(language, english, chinese);
    let plain = |label: String, value: String| Badge { label, value, tone: Tone::Plain };
    let switch = |label: String, value: Option<String>| match value {
        Some(value) => Badge { label, value, tone: Tone::On },
        None => Badge { label, value: say("off", "关闭"), tone: Tone::Off },
    };
    let settings = Settings::now()?;
    let alarms = Alarm::all().await?;
    let minutes = settings.heartbeat_minutes;
    let heartbeat = (minutes > 0.0).then(|| format!("{minutes} {}", say("min", "分钟")));
    let tidy = settings.tidy.then(|| if tidying { say("running", "进行中") } else { say("on", "开启") });

    let mut badges = Vec::new();
    let mut actions = Vec::new();
    if let Some(sleep) = Sleep::current() {
        badges.push(plain(say("Asleep until", "休眠至"), time::stamp(sleep.until)));
        actions.push(Action {
            key: WAKE.into(),
            label: say("Wake", "唤醒"),
            description: say("Ends the sleep and delivers what has waited.", "结束休眠，并送达等待中的事件。"),
            parameters: None,
            dangerous: false,
        });
    }
    if let Ok(session) = mind::session(sessions::MAIN) {
        let (used, limit) = (session.estimated_tokens.unwrap_or(0), budget::limit(&settings, session.hard_tokens));
        badges.push(plain(say("Context", "上下文"), format!("{used} / {limit}")));
    }
    badges.push(plain(say("Memory files", "记忆文件"), memory::files().await?.len().to_string()));
    badges.push(plain(say("Alarms", "闹钟"), alarms.len().to_string()));
    badges.extend(alarms.first().map(|alarm| plain(say("Next alarm", "下个闹钟"), time::stamp(alarm.at))));
    badges.push(switch(say("Heartbeat", "心跳"), heartbeat));
    badges.push(switch(say("Tidying", "记忆整理"), tidy));
    Ok(PageContent { label: Some(say("Companion", "伙伴")), badges, actions, ..PageContent::default() })
}

pub async fn wake(language: &str) -> Result<String> {
    sleep::wake(sleep::Cause::Operator).await?;
    Ok(words(language, "The bot is awake.", "已唤醒。"))
}
