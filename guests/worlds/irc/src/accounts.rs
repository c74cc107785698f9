//! Who is behind a nickname, on a server that says which account each sender is logged in to.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use futures::lock::Mutex;
use insula_chat::{Chat, Room, RoomKind, text};
use insula_sdk::{Error, Lamp, LampState, Result, Signal, timeout};

use crate::line::{Line, fold, is_name};
use crate::settings::Settings;
use crate::wire::Wire;

const ANSWER: Duration = Duration::from_secs(15);
/// In the setting `accounts`, for an owner whose nickname is to be enough.
const ANY: &str = "*";
/// In the state: the last server that has told accounts.
const TELLER_KEY: &str = "tells-accounts";

/// A WHOIS that is under way.
#[derive(Default)]
struct Asked {
    nick: String,
    account: Option<String>,
    /// Why the server has no answer.
    complaint: Option<String>,
    is_over: bool,
}

#[derive(Default)]
pub struct Accounts {
    /// The server has agreed to `account-tag`.
    are_told: bool,
    /// It has done so now or before. Owners are not taken at their nickname just because it has stopped.
    are_expected: bool,
    /// By folded nickname.
    of_owners: BTreeMap<String, String>,
    asked: RefCell<Asked>,
    asking: Mutex<()>,
    changed: Signal,
}

impl Accounts {
    pub async fn new(chat: &Chat, are_told: bool, settings: &Settings) -> Result<Self> {
        let server = settings.server.trim().to_ascii_lowercase();
        let were_told = insula_sdk::load::<String>(TELLER_KEY).await?.is_some_and(|teller| teller == server);
        if are_told && !were_told {
            insula_sdk::save(TELLER_KEY, &server).await.unwrap_or_else(|why| chat.trouble(why));
        }
        let of_owners =
            settings.accounts.iter().map(|(nick, account)| (fold(nick.trim()), account.trim().into())).collect();
        Ok(Self { are_told, are_expected: are_told || were_told, of_owners, ..Self::default() })
    }

    /// For as long as an owner cannot be told from a guest, because the server has stopped telling accounts.
    pub fn lamp(&self, chat: &Chat, language: &str) -> Option<Lamp> {
        let is_locked_out = |nick: &String| chat.is_an_owners(&Room::direct(nick, "")) && self.asked_of(nick).is_some();
        let has_stopped = self.are_expected && !self.are_told;
        (has_stopped && chat.keeps_apart() && chat.listed(RoomKind::Direct).iter().any(is_locked_out)).then(|| {
            let hint = text!(
                "The server no longer says who is logged in, so whoever has an owner's nickname is a guest. Reconnect once it does again. To trust a nickname alone, give it `*` in the setting `accounts`.",
                "服务器不再告知登录账号，因此使用主人昵称的人都被视为访客。服务器恢复后请重新连接。如果只凭昵称即可信任，请在设置 `accounts` 中将其设为 `*`。",
            );
            Lamp::new(text!("Accounts", "登录账号").pick(language), LampState::Error).hint(hint.pick(language))
        })
    }

    /// The account that an owner with this nickname must be logged in to, if any.
    pub fn asked_of<'a>(&'a self, nick: &'a str) -> Option<&'a str> {
        match self.of_owners.get(&fold(nick)) {
            Some(account) => Some(account.as_str()).filter(|account| *account != ANY),
            None => self.are_expected.then_some(nick),
        }
    }

    /// The private room of whoever has the nickname and is logged in so.
    pub fn room_of(&self, nick: &str, account: Option<String>) -> Room {
        let account = account.filter(|account| self.are_told && !["", ANY].contains(&account.as_str()));
        let is_unproven = self.asked_of(nick).is_some_and(|asked| account.as_deref().map(fold) != Some(fold(asked)));
        Room { account, is_unproven, ..Room::direct(nick, "") }
    }

    /// The private room of whoever has the nickname now.
    pub async fn look_up(&self, wire: &Wire, nick: &str) -> Result<Room> {
        if !self.are_told || !is_name(nick) {
            return Ok(self.room_of(nick, None));
        }
        let _alone = self.asking.lock().await;
        self.asked.replace(Asked { nick: nick.into(), ..Asked::default() });
        wire.send(&[&format!("WHOIS {nick}")]).await?;
        let _asked_has_the_outcome =
            timeout(ANSWER, self.changed.until(|| self.asked.borrow().is_over.then_some(()))).await;
        let why = match self.asked.take() {
            Asked { complaint: Some(why), .. } => why,
            Asked { is_over: true, account, .. } => return Ok(self.room_of(nick, account)),
            _ => "the server did not answer in time".into(),
        };
        Err(Error::Unavailable(format!("it is not known who has that nickname, so nothing was sent: {why}")))
    }

    /// Looks in each of the server's lines for the answer to the WHOIS.
    pub fn observe(&self, line: &Line) {
        let mut asked = self.asked.borrow_mut();
        let is_about_it = !asked.nick.is_empty() && line.parameter(1).eq_ignore_ascii_case(&asked.nick);
        match line.command.as_str() {
            "330" if is_about_it => asked.account = Some(line.parameter(2).into()),
            "401" if is_about_it => asked.complaint = Some(line.last().into()),
            "318" if is_about_it => asked.is_over = true,
            // The server is too busy, and has dropped the command.
            "263" if line.parameter(1) == "WHOIS" => {
                (asked.complaint, asked.is_over) = (Some(line.last().into()), true)
            }
            _ => return,
        }
        self.changed.notify();
    }
}
