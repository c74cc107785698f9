//! Turns a PRIVMSG or NOTICE into a message.

use insula_chat::{Chat, Message, Person, Room, RoomKind};
use insula_sdk::text::shorten;
use insula_sdk::{Result, quote};

use crate::line::{Line, is_name, mentions, plain};
use crate::sample;

const ACCOUNT_CHARS: usize = 100;

fn room_of(line: &Line, nick: &str) -> Option<Room> {
    let target = line.parameter(0);
    if target.eq_ignore_ascii_case(nick) {
        return Some(Room::direct(&line.source, ""));
    }
    // `@#channel` goes to the channel's operators alone.
    let ranked = target.trim_start_matches(['~', '&', '@', '%', '+']);
    let channel = if ranked.starts_with('#') { ranked } else { target };
    channel.starts_with(['#', '&', '+', '!']).then(|| Room::group(channel, ""))
}

fn message_of(line: &Line, nick: &str) -> Option<Message> {
    // No nickname has a dot, and every server's name does.
    let room = room_of(line, nick).filter(|_| is_name(&line.source) && !line.source.contains('.'))?;
    // A notice must never be answered by a machine. In private they come from services.
    let is_notice = line.command == "NOTICE";
    if is_notice && room.kind == RoomKind::Direct {
        return None;
    }
    let (text, is_action) = match line.parameter(1).strip_prefix('\x01') {
        Some(ctcp) => (ctcp.trim_end_matches('\x01').strip_prefix("ACTION ")?, true),
        None => (line.parameter(1), false),
    };
    let text = Some(plain(text)).filter(|text| !text.trim().is_empty())?;
    let account = line.account.as_ref().map(|name| format!("logged in as {}", quote(&shorten(name, ACCOUNT_CHARS))));
    let notes = [account, is_notice.then(|| "notice".into()), is_action.then(|| "action".into())];
    Some(Message {
        room,
        sender: Person::new(&line.source, ""),
        addressed: !is_notice && mentions(&text, nick),
        notes: notes.into_iter().flatten().collect(),
        text,
        ..Message::default()
    })
}

pub async fn hear(chat: &Chat, line: &Line, nick: &str) -> Result<()> {
    match message_of(line, nick) {
        Some(message) if message.room.kind == RoomKind::Direct => chat.hear(vec![message], Vec::new()).await,
        Some(message) if chat.admits(&message.room).await? => sample::offer(chat, message).await,
        _ => Ok(()),
    }
}
