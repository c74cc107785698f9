//! Turns a PRIVMSG or NOTICE into a message.

use std::cell::RefCell;

use insula_chat::{Chat, Message, Person, Room, RoomKind, lateness, mentions, note, text};
use insula_sdk::text::{fingerprint, shorten};
use insula_sdk::{Result, quote};

use crate::accounts::Accounts;
use crate::line::{Line, is_channel, is_name, plain};
use crate::sample;

const ACCOUNT_CHARS: usize = 100;

#[derive(Default)]
pub struct Reader {
    /// The last line that was known only by its time and words, and how often it has come in a row.
    latest: RefCell<(u64, u64)>,
}

fn room_of(accounts: &Accounts, line: &Line, nick: &str) -> Room {
    let target = line.parameter(0);
    // `@#channel` goes to the channel's operators alone.
    let ranked = target.trim_start_matches(['~', '&', '@', '%', '+']);
    let channel = if ranked.starts_with('#') { ranked } else { target };
    // A bouncer replays a private line under the nickname that the bot had then.
    if target.eq_ignore_ascii_case(nick) || !is_channel(channel) {
        return accounts.room_of(&line.source, line.tag("account"));
    }
    Room::group(channel, "")
}

/// Whether a character makes a longer word of a nickname. Scripts that have no case often have no spaces either.
fn continues_word(c: char) -> bool {
    c.is_lowercase()
        || c.is_uppercase()
        || c.is_ascii_digit()
        || "-_[]\\`^{}|".contains(c)
        || ('\u{300}'..='\u{36F}').contains(&c)
}

fn names(text: &str, nick: &str) -> bool {
    mentions(text, nick, |c| nick.contains(continues_word) && continues_word(c))
}

impl Reader {
    /// A bouncer or a channel's history gives a line again, with the id or the time that it first had.
    fn key_of(&self, line: &Line) -> Option<String> {
        if let Some(id) = line.tag("msgid") {
            self.latest.take();
            return Some(format!("{:x}", fingerprint(&format!("{} {id}", line.parameter(0)))));
        }
        let print = fingerprint(&format!("{} {} {}", line.tag("time")?, line.source, line.parameters.join(" ")));
        let mut latest = self.latest.borrow_mut();
        *latest = (print, if latest.0 == print { latest.1 + 1 } else { 0 });
        Some(format!("{print:x}:{}", latest.1))
    }

    fn message_of(&self, room: Room, line: &Line, nick: &str) -> Message {
        let (text, ctcp) = match line.parameter(1).strip_prefix('\x01').map(|ctcp| ctcp.trim_end_matches('\x01')) {
            Some(ctcp) => match ctcp.strip_prefix("ACTION ") {
                Some(deed) => (plain(deed), Some("action".into())),
                None => (String::new(), Some(note("CTCP", ctcp))),
            },
            None => (plain(line.parameter(1)), None),
        };
        let (is_notice, is_bot) = (line.command == "NOTICE", line.tag("bot").is_some());
        let account = line.tag("account").map(|name| format!("logged in as {}", quote(&shorten(&name, ACCOUNT_CHARS))));
        let notes = [
            account,
            is_bot.then(|| "from a bot".into()),
            is_notice.then(|| "notice".into()),
            ctcp,
            line.time().and_then(lateness),
        ];
        Message {
            sender: Person::new(&line.source, ""),
            // A notice must never be answered by a machine, and two bots could keep each other talking.
            addressed: !is_notice && !is_bot && names(&text, nick),
            quiet: text.trim().is_empty() || (is_notice && room.kind == RoomKind::Direct),
            notes: notes.into_iter().flatten().collect(),
            dedupe_key: self.key_of(line),
            room,
            text,
            ..Message::default()
        }
    }

    pub async fn hear(&self, chat: &Chat, accounts: &Accounts, line: &Line, nick: &str) -> Result<()> {
        let message = self.message_of(room_of(accounts, line, nick), line, nick);
        let is_direct = message.room.kind == RoomKind::Direct;
        // Servers and their services send these, and are not people who wait to be let in.
        if line.is_from_server()
            || !is_name(&line.source)
            || (is_direct && message.quiet && !chat.listens(&message.room))
        {
            return Ok(());
        }
        if message.room.is_unproven && chat.keeps_apart() && chat.is_an_owners(&message.room) {
            let (nick, account) = (quote(&line.source), quote(accounts.asked_of(&line.source).unwrap_or_default()));
            chat.trouble(text!(
                "{nick} was taken for a guest, since the server does not say that they are logged in as {account}. If that was the owner, log in or change the setting `accounts`.",
                "服务器未表明 {nick} 已登录账号 {account}，因此将其视为访客。如果这是主人，请登录或修改设置 `accounts`。",
            ));
        }
        if is_direct {
            return chat.hear(vec![message], Vec::new()).await;
        }
        if chat.admits(&message.room).await? {
            sample::offer(chat, message).await?;
        }
        Ok(())
    }
}
