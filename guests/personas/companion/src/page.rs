//! The console page, in English and Chinese.

use insula_sdk::text::stamp;
use insula_sdk::{Action, Badge, Language, PageContent, Result, Tone, memory, mind, mount};

use crate::alarms::Alarm;
use crate::constitution::{self, Trouble};
use crate::settings::Settings;
use crate::sleep::{self, Sleep};
use crate::{budget, sessions};

pub const WAKE: &str = "wake";
pub const FACTORY_TEXT: &str = "factory-text";

pub async fn content(language: Language, tidying: bool) -> Result<PageContent> {
    let say = |english: &str, chinese: &str| language.say(english, chinese);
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
        badges.push(Badge::new(say("Asleep until", "休眠至"), stamp(sleep.until)));
        let description = say("Ends the sleep and delivers what has waited.", "结束休眠，并送达等待中的事件。");
        actions.push(Action::new(WAKE, say("Wake", "唤醒"), description));
    }
    let trouble = Trouble::find(&settings).await;
    if matches!(trouble, Some(Trouble::Missing)) {
        let description =
            say("Writes the CONSTITUTION.md that a new bot begins with.", "写入新机器人初始的 CONSTITUTION.md。");
        actions.push(Action::new(FACTORY_TEXT, say("Use the factory text", "使用出厂文本"), description));
    }
    let lamps = Vec::from_iter(trouble.map(|trouble| trouble.lamp(language)));
    if let Ok(session) = mind::session(sessions::MAIN) {
        let (used, limit) = (session.estimated_tokens.unwrap_or(0), budget::limit(&settings, session.hard_tokens));
        badges.push(Badge::new(say("Context", "上下文"), format!("{used} / {limit}")));
    }
    badges.push(Badge::new(say("Memory files", "记忆文件"), memory::files().await?.len()));
    badges.push(Badge::new(say("Alarms", "闹钟"), alarms.len()));
    badges.extend(alarms.first().map(|alarm| Badge::new(say("Next alarm", "下个闹钟"), stamp(alarm.at))));
    badges.push(switch(say("Heartbeat", "心跳"), heartbeat));
    badges.push(switch(say("Tidying", "记忆整理"), tidy));
    Ok(PageContent { label: Some(say("Companion", "伙伴")), lamps, badges, actions, ..PageContent::default() })
}

pub async fn write_factory_text(language: Language) -> Result<String> {
    constitution::write_factory_text_if_missing().await?;
    mount::description_changed();
    Ok(language.say("It is in Memory, where you can edit it.", "已写入记忆，可以在那里编辑。"))
}

pub async fn wake(language: Language) -> Result<String> {
    sleep::wake(sleep::Cause::Operator).await?;
    Ok(language.say("The bot is awake.", "已唤醒。"))
}
