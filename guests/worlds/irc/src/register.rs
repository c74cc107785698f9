//! From connecting to the server's welcome: capabilities, passwords and a free nickname.

use std::time::Duration;

use insula_chat::{Chat, Down, text};
use insula_sdk::secrets::{self, Secret};
use insula_sdk::text::split;
use insula_sdk::{Result, timeout};

use crate::accounts::Accounts;
use crate::line::Line;
use crate::settings::Settings;
use crate::wire::{Lines, Wire};

const ALLOWED: Duration = Duration::from_secs(60);
const OTHER_NICKS: usize = 4;
/// The least that a server allows. A longer nickname may be cut, and a suffix with it.
const SAFE_NICK_CHARS: usize = 9;

struct Registration<'a> {
    wire: &'a Wire,
    nick: &'a str,
    nicks_tried: usize,
    offered: Vec<String>,
    tells_accounts: bool,
    /// Until the server has accepted it.
    sasl_password: Option<Secret>,
}

/// A secret whose grant was revoked counts as not set.
pub fn secret(name: &str) -> Option<Secret> {
    secrets::open(name).ok().filter(Secret::is_set)
}

/// Gives the connection, the nickname that the server knows the bot by, and what it can tell of accounts.
pub async fn register(chat: &'static Chat, settings: &Settings) -> Result<(Lines, String, Accounts), Down> {
    let sasl_password = secret("sasl_password");
    if sasl_password.is_some() == settings.account.is_empty() {
        return Err(Down::Refused(text!(
            "SASL needs both the setting `account` and the secret `sasl_password`.",
            "SASL 需要同时填写设置 `account` 和密钥 `sasl_password`。",
        )));
    }
    let mut lines = Lines::connect(chat, settings).await?;
    let wire = lines.wire();
    wire.send(&["CAP LS 302"]).await?;
    if let Some(password) = secret("server_password") {
        wire.0.write_secret(&password).await?;
    }
    wire.send(&[&format!("NICK {}", settings.nick), "USER insula 0 * :Insula bot"]).await?;

    let mut registration = Registration {
        wire: &wire,
        nick: &settings.nick,
        nicks_tried: 0,
        offered: Vec::new(),
        tells_accounts: false,
        sasl_password,
    };
    let nick = timeout(ALLOWED, registration.finish(&mut lines)).await.map_err(|_| {
        Down::Lost(text!(
            "The server sent no welcome. Check `server` and `tls`.",
            "服务器没有完成注册，请检查 `server` 和 `tls`。"
        ))
    })??;
    Ok((lines, nick, Accounts::new(chat, registration.tells_accounts, settings).await?))
}

fn no_sasl() -> Down {
    Down::Refused(text!("The server does not offer SASL PLAIN.", "服务器不支持 SASL PLAIN。"))
}

impl Registration<'_> {
    async fn finish(&mut self, lines: &mut Lines) -> Result<String, Down> {
        loop {
            let line = lines.next().await?;
            let why = line.last();
            match line.command.as_str() {
                // The operator asked for a login, so the bot does not go on without one.
                "001" if self.sasl_password.is_some() => return Err(no_sasl()),
                "001" => return Ok(line.parameter(0).into()),
                "CAP" => self.negotiate(&line).await?,
                "AUTHENTICATE" if why == "+" => {
                    if let Some(password) = &self.sasl_password {
                        self.wire.0.write_secret(password).await?;
                    }
                }
                "903" => {
                    self.sasl_password = None;
                    self.wire.send(&["CAP END"]).await?;
                }
                "902" | "904" | "905" | "906" => {
                    return Err(Down::Refused(text!("The SASL login was refused: {why}", "SASL 登录被拒绝：{why}")));
                }
                // The suffix has made it too long.
                "432" if self.nicks_tried > 0 => self.try_another_nick().await?,
                "432" | "464" | "465" => {
                    return Err(Down::Refused(text!("The server refuses the bot: {why}", "服务器拒绝了机器人：{why}")));
                }
                "433" | "436" | "437" => self.try_another_nick().await?,
                _ => {}
            }
        }
    }

    async fn negotiate(&mut self, line: &Line) -> Result<(), Down> {
        let wants_sasl = self.sasl_password.is_some();
        self.tells_accounts |= line.parameter(1) == "ACK" && line.last().split(' ').any(|name| name == "account-tag");
        let answer = match line.parameter(1) {
            "LS" => {
                self.offered.extend(line.last().split(' ').filter_map(usable).map(String::from));
                // A `*` before the list means that it goes on in another line.
                if line.parameters.len() > 3 {
                    return Ok(());
                }
                self.request()?
            }
            "ACK" if wants_sasl => "AUTHENTICATE PLAIN".into(),
            "NAK" if wants_sasl => return Err(no_sasl()),
            "ACK" | "NAK" => "CAP END".into(),
            _ => return Ok(()),
        };
        Ok(self.wire.send(&[&answer]).await?)
    }

    fn request(&mut self) -> Result<String, Down> {
        let mut wanted = std::mem::take(&mut self.offered);
        match self.sasl_password {
            Some(_) if !wanted.iter().any(|name| name == "sasl") => return Err(no_sasl()),
            Some(_) => {}
            None => wanted.retain(|name| name != "sasl"),
        }
        Ok(if wanted.is_empty() { "CAP END".into() } else { format!("CAP REQ :{}", wanted.join(" ")) })
    }

    async fn try_another_nick(&mut self) -> Result<(), Down> {
        self.nicks_tried += 1;
        let nick = self.nick;
        let other = match self.nicks_tried {
            1 => format!("{nick}_"),
            tried @ ..=OTHER_NICKS => format!("{}{tried}", split(nick, SAFE_NICK_CHARS - 1).0),
            _ => return Err(Down::Lost(text!("The nickname {nick} is taken.", "昵称 {nick} 已被占用。"))),
        };
        Ok(self.wire.send(&[&format!("NICK {other}")]).await?)
    }
}

/// The name of an offered capability, if this World can use it.
fn usable(offer: &str) -> Option<&str> {
    match offer.split_once('=') {
        Some(("sasl", mechanisms)) if mechanisms.split(',').any(|name| name == "PLAIN") => Some("sasl"),
        _ => Some(offer).filter(|name| ["sasl", "account-tag", "message-tags", "server-time"].contains(name)),
    }
}
