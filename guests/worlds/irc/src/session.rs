//! A connection after the server's welcome.

use std::cell::RefCell;
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use insula_chat::{Chat, Down, Room, RoomKind, Styled, Unsent, text};
use insula_sdk::{Backoff, Result, mount, sleep, timeout, unless};

use crate::accounts::Accounts;
use crate::channels::{Channels, Standing};
use crate::line::{Line, is_channel, is_name, plain};
use crate::outbox::Outbox;
use crate::read::Reader;
use crate::register::secret;
use crate::settings::Settings;
use crate::wire::{Lines, Wire};

const PING_PERIOD: Duration = Duration::from_secs(60);
const GOODBYE: Duration = Duration::from_secs(2);
const FIRST_REJOIN: Duration = Duration::from_secs(2);
const LONGEST_REJOIN: Duration = Duration::from_secs(15 * 60);

pub struct Session {
    chat: &'static Chat,
    wire: Rc<Wire>,
    nick: RefCell<String>,
    wanted_nick: String,
    pub channels: Channels,
    /// Its latest notice, which says whether a login has worked.
    pub nickserv: RefCell<Option<String>>,
    pub accounts: Accounts,
    reader: Reader,
    outbox: Outbox,
}

/// Marks the session as closed, also when its future is dropped.
struct Serving<'a>(&'a Session);

impl Drop for Serving<'_> {
    fn drop(&mut self) {
        self.0.outbox.close();
    }
}

impl Session {
    pub fn new(chat: &'static Chat, wire: Rc<Wire>, nick: String, accounts: Accounts, settings: Settings) -> Self {
        let (nickserv, reader, outbox) = Default::default();
        let channels = Channels::new(&settings.channel_keys);
        Self { chat, wire, nick: nick.into(), wanted_nick: settings.nick, channels, nickserv, accounts, reader, outbox }
    }

    pub fn is_open(&self) -> bool {
        self.outbox.is_open()
    }

    pub fn nick(&self) -> String {
        self.nick.borrow().clone()
    }

    fn is_me(&self, nick: &str) -> bool {
        self.nick.borrow().eq_ignore_ascii_case(nick)
    }

    pub async fn serve(&self, lines: &mut Lines) -> Result<Infallible, Down> {
        let _serving = Serving(self);
        self.identify().await?;
        self.follow_lists().await;
        self.chat.online(&self.nick());
        let reading = async {
            loop {
                self.handle(lines.next().await?).await?;
            }
        };
        let unwritable = || Err(Down::Lost(text!("The server takes no more lines.", "无法再向服务器发送数据。")));
        unless(reading, unless(self.keep_alive(), self.keep_joining())).await.unwrap_or_else(unwritable)
    }

    async fn keep_alive(&self) -> Result<()> {
        loop {
            sleep(PING_PERIOD).await;
            self.wire.send(&["PING :alive"]).await?;
            self.regain_nick().await?;
        }
    }

    /// Many refusals pass by themselves, as when a channel is full or the network is split.
    async fn keep_joining(&self) -> Result<()> {
        loop {
            self.channels.until_refused().await;
            let mut backoff = Backoff::new(FIRST_REJOIN, LONGEST_REJOIN);
            while !self.channels.rejoin().is_empty() {
                let wait = sleep(backoff.next_wait());
                if unless(wait, self.channels.until_refused()).await.is_none() {
                    backoff.reset();
                    sleep(backoff.next_wait()).await;
                }
                self.send_all(self.channels.rejoin()).await?;
            }
        }
    }

    /// The password is for the bot's own nickname, so it is not sent under another.
    async fn identify(&self) -> Result<()> {
        match secret("nickserv_password").filter(|_| self.is_me(&self.wanted_nick)) {
            Some(password) => self.wire.0.write_secret(&password).await,
            None => Ok(()),
        }
    }

    async fn regain_nick(&self) -> Result<()> {
        if self.is_me(&self.wanted_nick) {
            Ok(())
        } else {
            self.wire.send(&[&format!("NICK {}", self.wanted_nick)]).await
        }
    }

    async fn send_all(&self, commands: Vec<String>) -> Result<()> {
        self.wire.send(&commands.iter().map(String::as_str).collect::<Vec<_>>()).await
    }

    pub async fn follow_lists(&self) {
        let _the_reader_will_notice = self.send_all(self.channels.follow(self.chat.listed(RoomKind::Group))).await;
    }

    async fn handle(&self, line: Line) -> Result<(), Down> {
        self.outbox.observe(&line);
        self.accounts.observe(&line);
        let (first, second, last) = (line.parameter(0), line.parameter(1), line.last());
        match line.command.as_str() {
            "NOTICE" if line.source.eq_ignore_ascii_case("NickServ") && self.is_me(first) => {
                self.nickserv.replace(Some(plain(last)));
                mount::page_changed();
            }
            "PRIVMSG" | "NOTICE" if !self.is_me(&line.source) => {
                self.kept(self.reader.hear(self.chat, &self.accounts, &line, &self.nick()).await)
            }
            "JOIN" if self.is_me(&line.source) => self.channels.set(first, Standing::Joined),
            // The echo of the bot's own PART may come when the channel is listed again.
            "PART" if self.is_me(&line.source) && self.channels.standing(first) == Some(Standing::Joined) => {
                self.channels.set(first, Standing::Outside("removed by the server".into()));
            }
            "KICK" if self.is_me(second) => {
                self.channels
                    .set(first, Standing::Outside(format!("kicked by {}: {}", line.source, line.parameter(2))));
            }
            "INVITE" if self.is_me(first) && is_name(second) && is_channel(second) => self.invited(second).await?,
            "NICK" if self.is_me(&line.source) && is_name(first) => {
                self.nick.replace(first.into());
                self.chat.online(first);
                self.identify().await?;
            }
            "NICK" | "QUIT" if line.source.eq_ignore_ascii_case(&self.wanted_nick) => self.regain_nick().await?,
            "005" => self.declare_bot(&line).await?,
            // The server is too busy, and has dropped the command.
            "263" if second == "JOIN" => self.channels.refuse_all(last),
            "470" => self.forwarded(second, line.parameter(2)).await?,
            // This answers a message, even while the JOIN of that channel has no answer.
            "404" => {}
            _ if line.is_error() => self.channels.refuse(second, last),
            _ => {}
        }
        Ok(())
    }

    /// The server names the user mode that marks a bot, if it has one.
    async fn declare_bot(&self, supported: &Line) -> Result<()> {
        let mode = supported.parameters.iter().find_map(|token| token.strip_prefix("BOT="));
        match mode.filter(|mode| mode.len() == 1 && is_name(mode)) {
            Some(mode) => self.wire.send(&[&format!("MODE {} +{mode}", self.nick())]).await,
            None => Ok(()),
        }
    }

    /// The server has put the bot into another channel than it asked for.
    async fn forwarded(&self, asked: &str, other: &str) -> Result<()> {
        self.channels.refuse(asked, &format!("the server sends the bot to another channel: {other}"));
        if is_name(other) && self.channels.standing(other).is_none() {
            self.wire.send(&[&format!("PART {other}")]).await?;
        }
        Ok(())
    }

    /// The server will not repeat a line, so ending the connection would only lose more.
    fn kept(&self, stored: Result<()>) {
        if let Err(error) = stored {
            let why = error.message();
            self.chat.trouble(text!("A message could not be stored: {why}", "有消息未能保存：{why}"));
        }
    }

    async fn invited(&self, channel: &str) -> Result<()> {
        match self.channels.standing(channel) {
            Some(Standing::Refused(_) | Standing::Outside(_)) => {
                self.channels.set(channel, Standing::Joining);
                return self.send_all(self.channels.joins(vec![channel.into()])).await;
            }
            Some(_) => {}
            None => self.kept(self.chat.admits(&Room::group(channel, "")).await.map(drop)),
        }
        Ok(())
    }

    /// The private room of whoever has the nickname now.
    pub async fn look_up(&self, nick: &str) -> Result<Room> {
        self.accounts.look_up(&self.wire, nick).await
    }

    pub async fn say(&self, target: &str, words: &Styled) -> Result<(), Unsent> {
        self.outbox.say(&self.wire, target, words).await
    }

    /// Waits for the server to let go, so that the next version of the World finds its nickname free.
    pub async fn quit(&self) {
        let goodbye = async {
            if self.wire.send(&["QUIT"]).await.is_ok() {
                self.outbox.closing().await;
            }
        };
        let _the_connection_ends_anyway = timeout(GOODBYE, goodbye).await;
    }
}
