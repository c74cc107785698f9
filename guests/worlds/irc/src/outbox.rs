//! Sends one message at a time, and learns whether the server has taken it.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures::lock::Mutex;
use insula_chat::{Styled, Unsent};
use insula_sdk::{Instant, Signal, clock, sleep, timeout};

use crate::compose::encode;
use crate::line::{Line, is_name};
use crate::wire::Wire;

const CONFIRMATION: Duration = Duration::from_secs(30);
/// Servers disconnect a client that floods. After a burst, messages go one in each gap.
const BURST: i64 = 5;
const GAP_MS: i64 = 1000;
/// Before each further try of a message that the server dropped because its target gets too many.
const THROTTLED_PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];

/// A message that is on its way. IRC has no receipts, but a server handles lines in order: if it answers the ping that
/// follows a message, and has not complained before that, it has taken the message.
#[derive(Default)]
struct Awaited {
    ping: u64,
    target: String,
    complaint: Option<String>,
    answered: bool,
}

#[derive(Default)]
pub struct Outbox {
    awaited: RefCell<Awaited>,
    /// Held for each try of a message, so that replies to different rooms take turns line by line.
    sending: Mutex<()>,
    /// When the messages so far will have been paid for, at one in each gap.
    paid_at: Cell<Instant>,
    closed: Cell<bool>,
    changed: Signal,
}

/// Solanum and its kin say so in a notice, and give no error.
fn is_throttling(words: &str) -> bool {
    words.contains("throttled")
}

impl Outbox {
    pub fn is_open(&self) -> bool {
        !self.closed.get()
    }

    pub fn close(&self) {
        self.closed.set(true);
        self.changed.notify();
    }

    pub async fn closing(&self) {
        self.changed.until(|| self.closed.get().then_some(())).await;
    }

    /// Looks in each of the server's lines for the fate of the awaited message.
    pub fn observe(&self, line: &Line) {
        let mut awaited = self.awaited.borrow_mut();
        if awaited.answered {
            return;
        }
        let (first, second, last) = (line.parameter(0), line.parameter(1), line.last());
        let is_target = |name: &str| awaited.target.eq_ignore_ascii_case(name);
        let is_complaint = match line.command.as_str() {
            "FAIL" => first == "PRIVMSG",
            "NOTICE" => line.is_from_server() && is_throttling(last) && last.split(' ').any(is_target),
            // These name no target: no recipient, no text, line too long.
            "411" | "412" | "417" => true,
            // The server is too busy, and has dropped the command.
            "263" => second == "PRIVMSG",
            // These answer a JOIN.
            "405" | "437" | "470" | "471" | "473" | "474" | "475" | "480" => false,
            _ => line.is_error() && is_target(second),
        };
        if is_complaint {
            awaited.complaint = Some(last.into());
        } else if line.command == "PONG" && last == awaited.ping.to_string() {
            awaited.answered = true;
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

    pub async fn say(&self, wire: &Wire, target: &str, words: &Styled) -> Result<(), Unsent> {
        let (mut text, plain) = (encode(words, true), encode(words, false));
        let mut pauses = THROTTLED_PAUSES.into_iter();
        loop {
            match self.try_once(wire, target, &text).await {
                Err(Unsent::Refused(why)) if is_throttling(&why) => {
                    sleep(pauses.next().ok_or(Unsent::Refused(why))?).await
                }
                // A channel can forbid formatting.
                Err(Unsent::Refused(_)) if text != plain => text.clone_from(&plain),
                outcome => return outcome,
            }
        }
    }

    async fn try_once(&self, wire: &Wire, target: &str, text: &str) -> Result<(), Unsent> {
        let _alone = self.sending.lock().await;
        self.pace().await;
        if !is_name(target) || !self.is_open() {
            let why = if self.is_open() { "that is no channel or nickname" } else { "the connection has ended" };
            return Err(Unsent::Refused(why.into()));
        }
        let ping = self.awaited.borrow().ping + 1;
        self.awaited.replace(Awaited { ping, target: target.into(), ..Awaited::default() });
        wire.send(&[&format!("PRIVMSG {target} :{text}"), &format!("PING :{ping}")]).await?;
        let over = self.changed.until(|| (self.awaited.borrow().answered || !self.is_open()).then_some(()));
        let _awaited_has_the_outcome = timeout(CONFIRMATION, over).await;
        match &*self.awaited.borrow() {
            Awaited { complaint: Some(why), .. } => Err(Unsent::Refused(why.clone())),
            Awaited { answered: true, .. } => Ok(()),
            _ if self.is_open() => Err(Unsent::Unknown("the server did not answer in time".into())),
            _ => Err(Unsent::Unknown("the connection ended".into())),
        }
    }
}
