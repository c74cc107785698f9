//! Lines over a connection.

use std::rc::Rc;
use std::time::Duration;

use insula_chat::{Chat, Down, text};
use insula_sdk::tcp::{self, Connection};
use insula_sdk::text::shorten;
use insula_sdk::{Error, Result, quote};

use crate::line::Line;
use crate::settings::Settings;

/// The session pings far more often, so a silence this long means that the connection is dead.
const SILENCE: Duration = Duration::from_secs(150);
/// A line of 512 bytes with the most tags that IRCv3 allows.
const LINE_BYTES: usize = 512 + 8191;
const TLS_PORT: u16 = 6697;
const PLAIN_PORT: u16 = 6667;

pub struct Wire(pub Connection);

impl Wire {
    pub async fn send(&self, lines: &[&str]) -> Result<()> {
        if lines.iter().any(|line| line.contains(['\r', '\n', '\0'])) {
            return Err(Error::Invalid("a line for the server holds a line break".into()));
        }
        self.0.write(lines.iter().flat_map(|line| [line.as_bytes(), b"\r\n"]).flatten().copied().collect()).await
    }
}

pub struct Lines {
    chat: &'static Chat,
    wire: Rc<Wire>,
    unread: Vec<u8>,
    /// The start of the present line was too long, and is gone.
    overlong: bool,
}

impl Lines {
    pub async fn connect(chat: &'static Chat, settings: &Settings) -> Result<Self, Down> {
        let server = &settings.server;
        let (host, port, tls) = address_of(settings).ok_or_else(|| {
            Down::Refused(text!(
                "“{server}” is not a server's address. Write it like irc.libera.chat or irc.libera.chat:6697.",
                "“{server}”不是服务器地址。请写成 irc.libera.chat 或 irc.libera.chat:6697 的形式。",
            ))
        })?;
        let idle_timeout_ms = SILENCE.as_millis().try_into().ok();
        let connection = tcp::Options { idle_timeout_ms, ..tcp::Options::new(host, port, tls) }.connect().await?;
        Ok(Self { chat, wire: Rc::new(Wire(connection)), unread: Vec::new(), overlong: false })
    }

    pub fn wire(&self) -> Rc<Wire> {
        self.wire.clone()
    }

    /// Answers pings by itself, and reports and passes over what cannot be read.
    pub async fn next(&mut self) -> Result<Line, Down> {
        loop {
            let text = self.next_text().await?;
            match Line::parse(&text) {
                Some(line) if line.command == "PING" => self.wire.send(&[&format!("PONG :{}", line.last())]).await?,
                Some(line) if line.command == "ERROR" => {
                    let why = line.last();
                    return Err(Down::Lost(text!("The server ended the connection: {why}", "服务器断开了连接：{why}")));
                }
                Some(line) => return Ok(line),
                None if text.trim().is_empty() => {}
                None => {
                    let start = quote(&shorten(&text, 60));
                    self.chat.trouble(text!("A malformed line was skipped: {start}", "已跳过格式有误的一行：{start}"));
                }
            }
        }
    }

    async fn next_text(&mut self) -> Result<String, Down> {
        loop {
            if let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                let bytes: Vec<u8> = self.unread.drain(..=end).collect();
                if !std::mem::take(&mut self.overlong) && bytes.len() <= LINE_BYTES {
                    return Ok(String::from_utf8_lossy(&bytes).trim_end_matches(['\r', '\n']).into());
                }
                self.chat.trouble(text!(
                    "A line of over {LINE_BYTES} bytes was skipped.",
                    "已跳过超过 {LINE_BYTES} 字节的一行。"
                ));
                continue;
            }
            if self.unread.len() > LINE_BYTES {
                (self.unread, self.overlong) = (Vec::new(), true);
            }
            let closed = || Down::Lost(text!("The server closed the connection.", "服务器关闭了连接。"));
            self.unread.extend(self.wire.0.read().await?.ok_or_else(closed)?);
        }
    }
}

/// The host, the port, and whether it speaks TLS, from `host`, `host:port` or an `irc:` or `ircs:` URL.
fn address_of(settings: &Settings) -> Option<(&str, u16, bool)> {
    let server = settings.server.trim();
    let (server, tls) = match server.split_once("://") {
        Some((scheme @ ("irc" | "ircs"), rest)) => (rest.split('/').next()?, settings.tls || scheme == "ircs"),
        Some(_) => return None,
        None => (server, settings.tls),
    };
    let (host, port) = match server.rsplit_once(':').filter(|_| !server.ends_with(']')) {
        Some((host, port)) => (host, port.parse().ok()?),
        None => (server, if tls { TLS_PORT } else { PLAIN_PORT }),
    };
    (!host.is_empty() && !host.contains([' ', '/', '#', '@', '*'])).then_some((host, port, tls))
}
