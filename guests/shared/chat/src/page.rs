//! The World's page, on which the operator sees who has written and chooses whom to listen to.

use insula_sdk::text::shorten;
use insula_sdk::{Action, Badge, Error, Lamp, PageContent, Result, Storage, Tone, mount};
use serde::Deserialize;
use serde_json::json;

use crate::chat::Chat;
use crate::text::NAME_CHARS;
use crate::{Platform, Room, RoomKind, Text, text};

const LISTED_SHOWN: usize = 30;
const LISTEN: &str = "listen";
const FORGET: &str = "forget";
const RECONNECT: &str = "reconnect";
const PROBLEMS: &str = "problems";

#[derive(Deserialize)]
struct Choice {
    who: String,
}

fn key_of(room: &Room) -> String {
    format!("{}:{}", if room.kind == RoomKind::Direct { "person" } else { "chat" }, room.id)
}

fn title_of(room: &Room) -> Text {
    let label = room.label();
    match room.kind {
        RoomKind::Group => text!("Chat {label}", "群聊 {label}"),
        RoomKind::Direct => text!("Person {label}", "用户 {label}"),
    }
}

fn action(key: &str, label: Text, description: Text, language: &str) -> Action {
    Action::new(key, label.pick(language), description.pick(language))
}

/// Gives the action a form that picks one of the rooms, if there are any.
fn choosing(action: Action, rooms: &[Room], language: &str) -> Option<Action> {
    let option = |room| json!({ "const": key_of(room), "title": title_of(room).pick(language) });
    let options: Vec<_> = rooms.iter().map(option).collect();
    let who = json!({ "type": "string", "title": text!("Who", "对象").pick(language), "oneOf": options });
    let schema = json!({ "type": "object", "required": ["who"], "properties": { "who": who } });
    (!rooms.is_empty()).then(|| action.form(&schema))
}

fn forgettable(chat: &Chat) -> Vec<Room> {
    [chat.roster.strangers(), chat.roster.added()].concat()
}

fn names_of(rooms: &[Room]) -> String {
    let name = |room: &Room| if room.name.is_empty() { shorten(&room.id, NAME_CHARS) } else { room.label() };
    let rest = (rooms.len() > LISTED_SHOWN).then(|| format!("+{}", rooms.len() - LISTED_SHOWN));
    rooms.iter().take(LISTED_SHOWN).map(name).chain(rest).collect::<Vec<_>>().join(", ")
}

fn badges(chat: &Chat, language: &str) -> Vec<Badge> {
    let badge = |label: Text, value: String, tone| Badge { label: label.pick(language), value, tone };
    let list = |label: Text, kind| match chat.roster.rooms(kind) {
        rooms if rooms.is_empty() => badge(label, text!("none", "无").pick(language), Tone::Off),
        rooms => badge(label, names_of(&rooms), Tone::On),
    };
    let stranger = |room| badge(text!("Not listed", "未列入名单"), title_of(&room).pick(language), Tone::Plain);

    let identity = chat.identity.borrow().clone();
    let mut badges = Vec::from_iter(identity.map(|name| badge(text!("Account", "账号"), name, Tone::Plain)));
    badges.extend([list(text!("Chats", "群聊"), RoomKind::Group), list(text!("People", "用户"), RoomKind::Direct)]);
    badges.extend(chat.roster.strangers().into_iter().map(stranger));
    badges.extend(chat.troubles.badges(language));
    badges
}

fn actions(chat: &Chat, language: &str) -> Vec<Action> {
    let listen = text!(
        "Lets the bot hear and answer a chat or person that has written. What they wrote before was not kept.",
        "让机器人接收并回复一个来过消息的群聊或用户。此前的消息没有保存。",
    );
    let forget = text!(
        "Takes a chat or person off this page, and stops listening if they were added here.",
        "从本页移除一个群聊或用户；如果是在本页添加的，则不再接收其消息。",
    );
    let reconnect = text!("Connects afresh, without waiting.", "立即重新连接。");
    let actions = [
        choosing(
            action(LISTEN, text!("Listen to…", "加入名单…"), listen, language),
            &chat.roster.strangers(),
            language,
        ),
        choosing(action(FORGET, text!("Forget…", "移除…"), forget, language), &forgettable(chat), language),
        Some(action(RECONNECT, text!("Reconnect", "重新连接"), reconnect, language)),
    ];
    actions.into_iter().flatten().collect()
}

pub fn content<P: Platform>(chat: &Chat, language: &str) -> PageContent {
    let (state, hint) = chat.link.lamp();
    let problems = (chat.troubles.count() > 0).then(|| Storage {
        key: PROBLEMS.into(),
        label: text!("Problems", "问题").pick(language),
        size: chat.troubles.count().to_string(),
        note: text!("Takes them off this page. The log keeps them.", "从本页清除，日志中仍有记录。").pick(language),
        dangerous: false,
    });
    PageContent {
        label: Some(P::LABEL.into()),
        lamps: vec![Lamp {
            label: text!("Connection", "连接").pick(language), state, hint: Some(hint.pick(language))
        }],
        badges: badges(chat, language),
        actions: actions(chat, language),
        storage: Vec::from_iter(problems),
        ..PageContent::default()
    }
}

fn chosen(rooms: Vec<Room>, arguments: &str, language: &str) -> Result<Room> {
    let Choice { who } = serde_json::from_str(arguments)?;
    let missing = || Error::NotFound(text!("{who} is not among the choices", "{who} 不在可选范围内").pick(language));
    rooms.into_iter().find(|room| key_of(room) == who).ok_or_else(missing)
}

pub async fn act(
    platform: &'static impl Platform,
    chat: &'static Chat,
    key: &str,
    arguments: &str,
    language: &str,
) -> Result<Text> {
    let room = match key {
        LISTEN => chosen(chat.roster.strangers(), arguments, language)?,
        FORGET => chosen(forgettable(chat), arguments, language)?,
        RECONNECT => {
            chat.reconnect();
            return Ok(text!("Reconnecting.", "正在重新连接。"));
        }
        _ => return Err(Error::NotFound(format!("there is no action {key:?}"))),
    };
    if key == LISTEN {
        chat.roster.listen(&room).await?
    } else {
        chat.roster.forget(&room).await?
    }
    mount::description_changed();
    platform.lists_changed(chat).await;
    let label = room.label();
    Ok(match (key, chat.listens(&room)) {
        (LISTEN, _) => text!("The bot now listens to {label}.", "机器人现在会接收 {label} 的消息。"),
        (_, true) => text!("The settings still list {label}.", "{label} 仍在设置的名单中。"),
        (_, false) => text!("Forgot {label}.", "已移除 {label}。"),
    })
}

pub fn clear(chat: &Chat, key: &str) -> Result<Text> {
    if key != PROBLEMS {
        return Err(Error::NotFound(format!("there is no stored data {key:?}")));
    }
    chat.troubles.clear();
    Ok(text!("Cleared.", "已清除。"))
}
