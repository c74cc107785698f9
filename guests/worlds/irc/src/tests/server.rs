//! An IRC server for one client that needs no password, written from the protocol's and IRCv3's documentation.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use insula_sdk::testing::Peer;
use insula_sdk::{Instant, Result, clock};
use world_checks::Outage;

/// What the server does in place of the usual.
pub enum Upset {
    Tell(Vec<&'static str>),
    Cut,
}

#[derive(Default)]
pub struct State {
    /// Every line from the bot.
    pub lines: Vec<String>,
    /// The text of each message that was passed on, and when.
    pub sent: Vec<(String, Instant)>,
    pub refuses_formatting: bool,
    /// It does not offer `account-tag`.
    pub has_no_accounts: bool,
    /// What a WHOIS says, by nickname.
    pub accounts: BTreeMap<&'static str, &'static str>,
    pub connections: usize,
    client: Option<Rc<Peer>>,
    upsets: BTreeMap<String, VecDeque<Upset>>,
}

#[derive(Default)]
pub struct Server {
    pub state: RefCell<State>,
    pub outage: Outage,
}

impl Server {
    fn client(&self) -> Rc<Peer> {
        self.state.borrow().client.clone().expect("the bot has connected")
    }

    pub fn tell(&self, line: impl AsRef<[u8]>) {
        let client = self.client();
        if client.is_open() {
            client.send_bytes([line.as_ref(), b"\r\n".as_slice()].concat());
        }
    }

    pub fn post_in_private(&self, text: &str) {
        self.tell(format!(":reader!user@host PRIVMSG helper :{text}"));
    }

    pub fn cut(&self) {
        self.client().cut();
    }

    pub fn upset_next(&self, command: &str, upset: Upset) {
        self.state.borrow_mut().upsets.entry(command.into()).or_default().push_back(upset);
    }

    pub fn has_got(&self, line: &str) -> bool {
        self.state.borrow().lines.iter().any(|got| got == line)
    }

    pub fn texts(&self) -> Vec<String> {
        self.state.borrow().sent.iter().map(|(text, _)| text.clone()).collect()
    }

    pub fn accept(&'static self, peer: Peer) -> Result<impl Future<Output = ()>> {
        self.outage.admit()?;
        let peer = Rc::new(peer);
        let mut state = self.state.borrow_mut();
        state.client = Some(peer.clone());
        state.connections += 1;
        Ok(async move {
            while let Some(written) = peer.receive().await {
                written.lines().take_while(|_| peer.is_open()).for_each(|line| self.handle(line));
            }
        })
    }

    fn handle(&self, line: &str) {
        let (head, last) = line.split_once(" :").unwrap_or((line, ""));
        let words: Vec<_> = head.split(' ').collect();
        self.state.borrow_mut().lines.push(line.into());
        let upset = self.state.borrow_mut().upsets.get_mut(words[0]).and_then(VecDeque::pop_front);
        let refuses_formatting = self.state.borrow().refuses_formatting;
        let has_no_accounts = self.state.borrow().has_no_accounts;
        let reply = |text: &str| self.tell(format!(":irc.test {text}"));
        match (upset, &words[..]) {
            (Some(Upset::Tell(lines)), _) => lines.into_iter().for_each(|line| self.tell(line)),
            (Some(Upset::Cut), _) => self.cut(),
            _ if line.len() > 510 => reply("417 helper :Input line was too long"),
            (_, ["CAP", "LS", ..]) if has_no_accounts => reply("CAP * LS :server-time"),
            (_, ["CAP", "LS", ..]) => reply("CAP * LS :account-tag message-tags server-time"),
            (_, ["CAP", "REQ"]) => reply(&format!("CAP * ACK :{last}")),
            (_, ["CAP", "END"]) => reply("001 helper :Welcome"),
            (_, ["WHOIS", nick]) => {
                if let Some(account) = self.state.borrow().accounts.get(nick) {
                    reply(&format!("330 helper {nick} {account} :is logged in as"));
                }
                reply(&format!("318 helper {nick} :End of WHOIS list"));
            }
            (_, ["PING"]) => reply(&format!("PONG irc.test :{last}")),
            (_, [verb @ ("JOIN" | "PART"), names]) => {
                names.split(',').for_each(|name| self.tell(format!(":helper!bot@host {verb} {name}")));
            }
            (_, ["PRIVMSG", _]) if last.is_empty() => reply("412 helper :No text to send"),
            (_, ["PRIVMSG", to]) if refuses_formatting && last.contains(char::is_control) => {
                reply(&format!("404 helper {to} :No formatting"));
            }
            (_, ["PRIVMSG", _]) => self.state.borrow_mut().sent.push((last.into(), clock::now())),
            _ => {}
        }
    }
}
