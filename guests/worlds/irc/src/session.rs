//! A connection after the server's welcome.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use insula_chat::{Chat, Down, Room, RoomKind, Unsent, text};
use insula_sdk::{Instant, Result, Signal, clock, sleep, timeout, unless};

use crate::channels::{Channels, Standing};
use crate::line::{Line, is_name};
use crate::read;
use crate::wire::{Lines, Wire};

const PING_PERIOD: Duration = Duration::from_secs(60);
const CONFIRMATION: Duration = Duration::from_secs(30);
const GOODBYE: Duration = Duration::from_secs(2);
/// Servers disconnect a client that floods. After a burst, messages go one in each gap.
const BURST: i64 = 5;
const GAP_MS: i64 = 1000;

/// A message that is on its way. IRC has no receipts, but a server handles lines in order: if it answers the ping that
/// follows a message, and has not complained before that, it has taken the message.
#[derive(Default)]
struct Awaited {
    ping: u64,
    target: String,
    complaint: Option<String>,
    answered: bool,
}

pub struct Session {
    chat: &'static Chat,
    wire: Rc<Wire>,
    nick: RefCell<String>,
    wanted_nick: String,
    pub channels: Channels,
    awaited: RefCell<Awaited>,
    /// When the messages so far will have been paid for, at one in each gap.
    paid_at: Cell<Instant>,
    closed: Cell<bool>,
    changed: Signal,
}

/// Marks the session as closed, also when its future is dropped.
struct Serving<'a>(&'a Session);

impl Drop for Serving<'_> {
    fn drop(&mut self) {
        self.0.closed.set(true);
        self.0.changed.notify();
    }
}

impl Session {
    pub fn new(chat: &'static Chat, wire: Rc<Wire>, nick: String, wanted_nick: String) -> Self {
        let (channels, awaited, paid_at, closed, changed) = Default::default();
        Self { chat, wire, nick: nick.into(), wanted_nick, channels, awaited, paid_at, closed, changed }
    }

    pub fn is_open(&self) -> bool {
        !self.closed.get()
    }

    pub fn nick(&self) -> String {
        self.nick.borrow().clone()
    }

    fn is_me(&self, nick: &str) -> bool {
        self.nick.borrow().eq_ignore_ascii_case(nick)
    }

    pub async fn serve(&self, lines: &mut Lines) -> Result<Infallible, Down> {
        let _serving = Serving(self);
        self.follow_lists().await;
        self.chat.online(&self.nick());
        let reading = async {
            loop {
                self.handle(lines.next().await?).await?;
            }
        };
        let unwritable = || Err(Down::Lost(text!("The server takes no more lines.", "无法再向服务器发送数据。")));
        unless(reading, self.keep_alive()).await.unwrap_or_else(unwritable)
    }

    async fn keep_alive(&self) -> Result<()> {
        loop {
            sleep(PING_PERIOD).await;
            self.wire.send(&["PING :alive"]).await?;
            self.regain_nick().await?;
        }
    }

    async fn regain_nick(&self) -> Result<()> {
        if self.is_me(&self.wanted_nick) {
            Ok(())
        } else {
            self.wire.send(&[&format!("NICK {}", self.wanted_nick)]).await
        }
    }

    pub async fn follow_lists(&self) {
        let commands = self.channels.follow(self.chat.listed(RoomKind::Group));
        let _the_reader_will_notice = self.wire.send(&commands.iter().map(String::as_str).collect::<Vec<_>>()).await;
    }

    async fn handle(&self, line: Line) -> Result<(), Down> {
        let (first, second, last) = (line.parameter(0), line.parameter(1), line.last());
        match line.command.as_str() {
            "PRIVMSG" | "NOTICE" if !self.is_me(&line.source) => {
                self.kept(read::hear(self.chat, &line, &self.nick()).await)
            }
            "PONG" => self.update_awaited(|awaited| awaited.answered |= last == awaited.ping.to_string()),
            "JOIN" if self.is_me(&line.source) => self.channels.set(first, Standing::Joined),
            // The echo of the bot's own PART may come when the channel is listed again.
            "PART" if self.is_me(&line.source) && self.channels.standing(first) == Some(Standing::Joined) => {
                self.channels.set(first, Standing::Outside("removed by the server".into()));
            }
            "KICK" if self.is_me(second) => {
                self.channels
                    .set(first, Standing::Outside(format!("kicked by {}: {}", line.source, line.parameter(2))));
            }
            "INVITE" if self.is_me(first) && is_name(second) => self.invited(second).await?,
            "NICK" if self.is_me(&line.source) && is_name(first) => {
                self.nick.replace(first.into());
                self.chat.online(first);
            }
            "NICK" | "QUIT" if line.source.eq_ignore_ascii_case(&self.wanted_nick) => self.regain_nick().await?,
            "FAIL" if first == "PRIVMSG" => self.complain(last),
            // These name no target: no recipient, no text, line too long.
            "411" | "412" | "417" => self.complain(last),
            // The server is too busy, and has dropped the command.
            "263" if second == "PRIVMSG" => self.complain(last),
            // This answers a message, even while the JOIN of that channel has no answer.
            "404" if self.awaits(second) => self.complain(last),
            _ if line.is_error() => self.refused(second, last),
            _ => {}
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
            Some(Standing::Outside(_)) => {
                self.channels.set(channel, Standing::Joining);
                return self.wire.send(&[&format!("JOIN {channel}")]).await;
            }
            Some(_) => {}
            None => self.kept(self.chat.admits(&Room::group(channel, "")).await.map(drop)),
        }
        Ok(())
    }

    fn refused(&self, target: &str, why: &str) {
        if self.channels.standing(target) == Some(Standing::Joining) {
            self.channels.set(target, Standing::Outside(why.into()));
        } else if self.awaits(target) {
            self.complain(why);
        }
    }

    fn awaits(&self, target: &str) -> bool {
        self.awaited.borrow().target.eq_ignore_ascii_case(target)
    }

    fn complain(&self, why: &str) {
        self.update_awaited(|awaited| awaited.complaint = Some(why.into()));
    }

    fn update_awaited(&self, change: impl FnOnce(&mut Awaited)) {
        if !self.awaited.borrow().answered {
            change(&mut self.awaited.borrow_mut());
            self.changed.notify();
        }
    }

    async fn pace(&self) {
        let now = clock::now();
        let paid_at = self.paid_at.get().clamp(now, now + BURST * GAP_MS) + GAP_MS;
        self.paid_at.set(paid_at);
        if let Ok(wait @ 1..) = u64::try_from(paid_at - now - BURST * GAP_MS) {
            sleep(Duration::from_millis(wait)).await;
        }
    }

    /// One message at a time, which [`Chat::say`] sees to.
    pub async fn say(&self, target: &str, text: &str) -> Result<(), Unsent> {
        self.pace().await;
        if !is_name(target) || !self.is_open() {
            let why = if self.is_open() { "that is no channel or nickname" } else { "the connection has ended" };
            return Err(Unsent::Refused(why.into()));
        }
        let ping = self.awaited.borrow().ping + 1;
        self.awaited.replace(Awaited { ping, target: target.into(), ..Awaited::default() });
        self.wire.send(&[&format!("PRIVMSG {target} :{text}"), &format!("PING :{ping}")]).await?;
        let over = self.changed.until(|| (self.awaited.borrow().answered || !self.is_open()).then_some(()));
        let _awaited_has_the_outcome = timeout(CONFIRMATION, over).await;
        match &*self.awaited.borrow() {
            Awaited { complaint: Some(why), .. } => Err(Unsent::Refused(why.clone())),
            Awaited { answered: true, .. } => Ok(()),
            _ if self.is_open() => Err(Unsent::Unknown("the server did not answer in time".into())),
            _ => Err(Unsent::Unknown("the connection ended".into())),
        }
    }

    /// Waits for the server to let go, so that the next version of the World finds its nickname free.
    pub async fn quit(&self) {
        let goodbye = async {
            if self.wire.send(&["QUIT"]).await.is_ok() {
                self.changed.until(|| (!self.is_open()).then_some(())).await;
            }
        };
        let _the_connection_ends_anyway = timeout(GOODBYE, goodbye).await;
    }
}
