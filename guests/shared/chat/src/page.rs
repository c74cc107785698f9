//! The World's page, on which the operator sees who has written, chooses whom to listen to, and says who the owners are.

use insula_sdk::text::shorten;
use insula_sdk::{Action, Badge, Error, Lamp, LampState, PageContent, Result, Storage, Tone};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::chat::Chat;
use crate::text::NAME_CHARS;
use crate::{Platform, Room, RoomKind, Text, text};

pub const LISTED_SHOWN: usize = 30;
const LISTEN: &str = "listen";
const FORGET: &str = "forget";
const MAKE_OWNER: &str = "make-owner";
const MAKE_GUEST: &str = "make-guest";
const NO_OWNER: &str = "no-owner";
const RECONNECT: &str = "reconnect";
const PROBLEMS: &str = "problems";

#[derive(Deserialize)]
struct Choice {
    who: String,
    #[serde(default)]
    owner: bool,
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

/// The rooms that an action can be about.
fn choices(chat: &Chat, key: &str) -> Vec<Room> {
    let only = |rooms: Vec<Room>, is_wanted: &dyn Fn(&str) -> bool| -> Vec<Room> {
        rooms.into_iter().filter(|room| is_wanted(&room.id)).collect()
    };
    match key {
        LISTEN => chat.roster.strangers(),
        FORGET => [chat.roster.strangers(), chat.roster.added()].concat(),
        MAKE_OWNER => only(chat.roster.rooms(RoomKind::Direct), &|id| !chat.owners.has(id)),
        MAKE_GUEST => only(chat.owner_rooms(), &|id| !chat.owners.is_configured(id)),
        _ => Vec::new(),
    }
}

/// The form that picks one of the rooms.
fn form(key: &str, rooms: &[Room], language: &str) -> Value {
    let option = |room| json!({ "const": key_of(room), "title": title_of(room).pick(language) });
    let options: Vec<_> = rooms.iter().map(option).collect();
    let who = json!({ "type": "string", "title": text!("Who", "对象").pick(language), "oneOf": options });
    let mut form = json!({ "type": "object", "required": ["who"], "properties": { "who": who } });
    if key == LISTEN && rooms.iter().any(|room| room.kind == RoomKind::Direct) {
        let title = text!("This person is the owner", "此人是主人").pick(language);
        form["properties"]["owner"] = json!({ "type": "boolean", "default": false, "title": title, "description": about_owners().pick(language) });
    }
    form
}

fn about_owners() -> Text {
    text!(
        "An owner's private messages join your own conversation, with its Memory and all its tools, and alarms are sent to them. Anyone else is a guest.",
        "主人的私聊消息进入你自己的对话，可以使用其中的记忆和全部工具，告警也会发给主人。其他人都是访客。",
    )
}

fn names_of(rooms: &[Room]) -> String {
    let name = |room: &Room| if room.name.is_empty() { shorten(&room.id, NAME_CHARS) } else { room.label() };
    let rest = (rooms.len() > LISTED_SHOWN).then(|| format!("+{}", rooms.len() - LISTED_SHOWN));
    rooms.iter().take(LISTED_SHOWN).map(name).chain(rest).collect::<Vec<_>>().join(", ")
}

fn badges(chat: &Chat, language: &str) -> Vec<Badge> {
    let badge = |label: Text, value: String, tone| Badge { label: label.pick(language), value, tone };
    let list = |label: Text, rooms: Vec<Room>| {
        if rooms.is_empty() {
            badge(label, text!("none", "无").pick(language), Tone::Off)
        } else {
            badge(label, names_of(&rooms), Tone::On)
        }
    };
    let stranger = |room| badge(text!("Not listed", "未列入名单"), title_of(&room).pick(language), Tone::Plain);

    let identity = chat.identity.borrow().clone();
    let mut badges = Vec::from_iter(identity.map(|name| badge(text!("Account", "账号"), name, Tone::Plain)));
    badges.extend([
        list(text!("Chats", "群聊"), chat.roster.rooms(RoomKind::Group)),
        list(text!("People", "用户"), chat.roster.rooms(RoomKind::Direct)),
        list(text!("Owners", "主人"), chat.owner_rooms()),
    ]);
    badges.extend(chat.roster.strangers().into_iter().map(stranger));
    badges.extend(chat.troubles.badges(language));
    badges
}

fn asks_for_the_owner(chat: &Chat) -> bool {
    chat.keeps_apart() && chat.owners.are_unknown() && !chat.listed(RoomKind::Direct).is_empty()
}

/// It is red, since the console shows only such a lamp beyond the World's own page.
fn question(language: &str) -> Lamp {
    let hint = text!(
        "Which of the listed people is the owner? Until you say so on this World's page, all are guests, and none shares your conversation or its Memory.",
        "名单中的哪位用户是主人？请在本世界的页面上选择。在此之前所有人都是访客，都不能使用你的对话及其记忆。",
    );
    Lamp::new(text!("Owner", "主人").pick(language), LampState::Error).hint(hint.pick(language))
}

fn actions(chat: &Chat, language: &str) -> Vec<Action> {
    let action = |key, label: Text, about: Text| Action::new(key, label.pick(language), about.pick(language));
    let choosing = |key, label, about| {
        let rooms = choices(chat, key);
        (!rooms.is_empty()).then(|| action(key, label, about).form(&form(key, &rooms, language)))
    };
    let listen = text!(
        "Lets the bot hear and answer a chat or person that has written. What they wrote before was not kept.",
        "让机器人接收并回复一个来过消息的群聊或用户。此前的消息没有保存。",
    );
    let forget = text!(
        "Takes a chat or person off this page, and stops listening if they were added here.",
        "从本页移除一个群聊或用户；如果是在本页添加的，则不再接收其消息。",
    );
    let make_guest = text!(
        "Takes an owner out of your conversation. What they wrote so far stays in it.",
        "让一位主人退出你的对话。其此前的消息仍留在其中。",
    );
    let no_owner = text!("All who are listed stay guests.", "名单中的所有人都继续作为访客。");
    let reconnect = text!("Connects afresh, without waiting.", "立即重新连接。");
    let actions = [
        choosing(LISTEN, text!("Listen to…", "加入名单…"), listen),
        choosing(MAKE_OWNER, text!("Make an owner…", "设为主人…"), about_owners()),
        asks_for_the_owner(chat).then(|| action(NO_OWNER, text!("Nobody is the owner", "没有人是主人"), no_owner)),
        choosing(MAKE_GUEST, text!("Make a guest…", "设为访客…"), make_guest),
        choosing(FORGET, text!("Forget…", "移除…"), forget),
        Some(action(RECONNECT, text!("Reconnect", "重新连接"), reconnect)),
    ];
    actions.into_iter().flatten().collect()
}

pub fn content<P: Platform>(platform: &'static P, chat: &'static Chat, language: &str) -> PageContent {
    let (state, hint) = chat.link.lamp();
    let problems = (chat.troubles.count() > 0).then(|| Storage {
        key: PROBLEMS.into(),
        label: text!("Problems", "问题").pick(language),
        size: chat.troubles.count().to_string(),
        note: text!("Takes them off this page. The log keeps them.", "从本页清除，日志中仍有记录。").pick(language),
        dangerous: false,
    });
    let mut content = PageContent {
        label: Some(P::LABEL.into()),
        lamps: vec![Lamp::new(text!("Connection", "连接").pick(language), state).hint(hint.pick(language))],
        badges: badges(chat, language),
        actions: actions(chat, language),
        storage: Vec::from_iter(problems),
        ..PageContent::default()
    };
    platform.add_to_page(chat, &mut content, language);
    content.lamps.extend(asks_for_the_owner(chat).then(|| question(language)));
    content
}

async fn let_in(chat: &Chat, room: &Room, as_owner: bool, language: &str) -> Result<()> {
    if as_owner && room.kind == RoomKind::Group {
        return Err(Error::Invalid(text!("a group cannot be an owner", "群聊不能作为主人").pick(language)));
    }
    if as_owner {
        chat.owners.check_room_for_one()?;
    }
    // The form has asked about this person only, and not about those who were listed before.
    let settles_it = room.kind == RoomKind::Direct && chat.listed(RoomKind::Direct).is_empty();
    chat.roster.listen(room).await?;
    if as_owner {
        chat.owners.choose(&room.id).await?;
    } else if settles_it {
        chat.owners.note_answer().await?;
    }
    Ok(())
}

async fn change_lists(chat: &Chat, key: &str, arguments: &str, language: &str) -> Result<Text> {
    let Choice { who, owner } = serde_json::from_str(arguments)?;
    let missing = || Error::NotFound(text!("{who} is not among the choices", "{who} 不在可选范围内").pick(language));
    let room = choices(chat, key).into_iter().find(|room| key_of(room) == who).ok_or_else(missing)?;
    match key {
        LISTEN => let_in(chat, &room, owner, language).await?,
        MAKE_OWNER => chat.owners.choose(&room.id).await?,
        MAKE_GUEST => chat.owners.dismiss(&room.id).await?,
        _ => chat.roster.forget(&room).await?,
    }
    let label = room.label();
    Ok(match key {
        LISTEN if !owner => text!("The bot now listens to {label}.", "机器人现在会接收 {label} 的消息。"),
        LISTEN | MAKE_OWNER => text!("{label} is now an owner.", "{label} 现在是主人。"),
        MAKE_GUEST => text!("{label} is now a guest.", "{label} 现在是访客。"),
        _ if chat.listens(&room) => text!("The settings still list {label}.", "{label} 仍在设置的名单中。"),
        _ => text!("Forgot {label}.", "已移除 {label}。"),
    })
}

pub async fn act(
    platform: &'static impl Platform,
    chat: &'static Chat,
    key: &str,
    arguments: &str,
    language: &str,
) -> Result<Text> {
    match key {
        RECONNECT => {
            chat.reconnect();
            Ok(text!("Reconnecting.", "正在重新连接。"))
        }
        NO_OWNER => {
            chat.owners.note_answer().await?;
            Ok(text!("The page will not ask again.", "本页不会再询问。"))
        }
        LISTEN | FORGET | MAKE_OWNER | MAKE_GUEST => {
            let done = change_lists(chat, key, arguments, language).await?;
            chat.follow_lists().await;
            if [LISTEN, FORGET].contains(&key) {
                platform.lists_changed(chat).await;
            }
            Ok(done)
        }
        _ => Err(Error::NotFound(format!("there is no action {key:?}"))),
    }
}

pub fn clear(chat: &Chat, key: &str) -> Result<Text> {
    if key != PROBLEMS {
        return Err(Error::NotFound(format!("there is no stored data {key:?}")));
    }
    chat.troubles.clear();
    Ok(text!("Cleared.", "已清除。"))
}
