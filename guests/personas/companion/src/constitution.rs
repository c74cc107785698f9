//! CONSTITUTION.md, which says who the bot is.

use insula_sdk::{Error, Lamp, LampState, Language, Result, memory, model};

use crate::settings::Settings;
use crate::{prompts, text};

pub const CONSTITUTION: &str = "CONSTITUTION.md";

/// In the state, once the bot has had one.
const BEGUN: &str = "constitution-begun";
/// However small the window is.
const LEAST_CHARS: usize = 8000;

async fn read() -> Result<Option<String>> {
    match memory::read_text(CONSTITUTION.into()).await {
        Err(Error::NotFound(_)) => Ok(None),
        other => other.map(Some),
    }
}

pub async fn write_factory_text_if_missing() -> Result<()> {
    match memory::read(CONSTITUTION.into()).await {
        Err(Error::NotFound(_)) => {
            memory::write(CONSTITUTION.into(), include_bytes!("../prompts/first-constitution.md").to_vec()).await
        }
        other => other.map(drop),
    }
}

/// Only once, so that a constitution which the operator deleted is not replaced unasked.
pub async fn begin() -> Result<()> {
    if insula_sdk::load::<bool>(BEGUN).await?.is_none() {
        write_factory_text_if_missing().await?;
        insula_sdk::save(BEGUN, &true).await?;
    }
    Ok(())
}

/// In characters. One that outgrew the window would stop the bot.
fn limit(settings: &Settings) -> usize {
    let window = model::facts().and_then(|facts| usize::try_from(facts.window?).ok());
    settings.constitution_chars.min(window.map_or(usize::MAX, |window| LEAST_CHARS.max(window / 2)))
}

/// As the model gets it.
pub async fn rendered(settings: &Settings) -> Result<Option<String>> {
    let Some(whole) = read().await? else { return Ok(None) };
    let limit = limit(settings);
    let (shown, rest) = text::split(whole.trim(), limit);
    let mut parts = vec![shown.to_owned()];
    if !rest.is_empty() {
        let limit = limit.to_string();
        parts.extend(prompts::CONSTITUTION_CUT.render(&[("limit", limit.as_str())]).await?);
    }
    let body = parts.join("\n");
    prompts::CONSTITUTION.render(&[("text", body.as_str())]).await
}

pub enum Trouble {
    Missing,
    Unreadable(String),
    Cut { length: usize, limit: usize, by_window: bool },
}

impl Trouble {
    /// None while all of the file reaches the model.
    pub async fn find(settings: &Settings) -> Option<Self> {
        match read().await {
            Ok(Some(whole)) => {
                let (length, limit) = (whole.trim().chars().count(), limit(settings));
                (length > limit).then_some(Self::Cut { length, limit, by_window: limit < settings.constitution_chars })
            }
            Ok(None) => Some(Self::Missing),
            Err(why) => Some(Self::Unreadable(why.message().into())),
        }
    }

    /// Its label is the file's path, so the console also shows it in that file's editor.
    pub fn lamp(&self, language: Language) -> Lamp {
        let hint = match self {
            Self::Missing => language.say(
                "It is missing, so nothing tells the bot who it is. Bring it back from Memory's history, or write a new one.",
                "此文件不存在，机器人无从知道自己是谁。请从记忆的历史中找回，或重新写一份。",
            ),
            Self::Unreadable(why) => language.say(format!("It cannot be read: {why}"), format!("无法读取：{why}")),
            Self::Cut { length, limit, by_window: true } => language.say(
                format!("Only the first {limit} of its {length} characters reach the model. Shorten it, or choose a model with a larger window."),
                format!("共 {length} 个字符，只有前 {limit} 个会交给模型。请缩短它，或换用窗口更大的模型。"),
            ),
            Self::Cut { length, limit, by_window: false } => language.say(
                format!("Only the first {limit} of its {length} characters reach the model. Shorten it, or raise the limit in the Persona's settings."),
                format!("共 {length} 个字符，只有前 {limit} 个会交给模型。请缩短它，或在人格的设置中提高上限。"),
            ),
        };
        Lamp::new(CONSTITUTION, LampState::Error).hint(hint)
    }
}
