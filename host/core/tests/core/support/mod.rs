//! One bot on a real database in virtual time, with a scripted model and scripted plugins.

mod chats;
mod disk;
mod model;
mod puppet;
mod rig;
mod rooms;

use std::sync::Arc;
use std::time::Duration;

pub use insula_core::*;
use parking_lot::Mutex;
use rust_decimal::Decimal;

pub use self::chats::*;
pub use self::disk::*;
pub use self::model::*;
pub use self::puppet::*;
pub use self::rig::*;
pub use self::rooms::*;

pub const MINUTE: f64 = 60.0;
pub const HOUR: f64 = 3600.0;

/// Lets that many seconds of virtual time go by.
pub async fn pass(seconds: f64) {
    tokio::time::sleep(Duration::from_secs_f64(seconds)).await;
}

/// Virtual time moves only when every task waits, so after this all that takes no time has happened.
pub async fn settle() {
    tokio::time::sleep(Duration::from_millis(1)).await;
}

/// Looks once a second, for two days at most.
pub async fn until(condition: impl Fn() -> bool) {
    for _ in 0..2 * 24 * 3600 {
        if condition() {
            return;
        }
        pass(1.0).await;
    }
    panic!("it never happened");
}

pub async fn swap_persona(core: &Core, new: Arc<dyn Persona>, spec: MountSpec) -> Result<()> {
    let _between = core.between_batches().await;
    core.replace_persona(new, spec).await
}

pub fn instant(rfc3339: &str) -> Millis {
    chrono::DateTime::parse_from_rfc3339(rfc3339).unwrap().timestamp_millis()
}

/// Text of about that many tokens.
pub fn filler(tokens: usize) -> String {
    "0123456789".repeat(tokens / 3)
}

pub fn picture(bytes: &'static [u8]) -> NewAttachment {
    let blob = Blob { mime: "image/png".into(), bytes: bytes::Bytes::from_static(bytes) };
    NewAttachment {
        content: AttachmentContent::Fresh(blob),
        name: Some("cat.png".into()),
        fallback_text: "a cat".into(),
    }
}

pub fn gate(id: &str) -> Gate {
    Gate { id: id.into(), keyword: None, overflow_limit: 100 }
}

/// A fork in the session `side`.
pub fn errand(text: &str) -> ForkSpec {
    let context = vec![Record::message(Role::User, text)];
    ForkSpec { key: "errand".into(), session: "side".into(), context, ..ForkSpec::default() }
}

pub fn decimal(text: &str) -> Decimal {
    text.parse().unwrap()
}

/// One rate in USD for a million tokens of any kind.
pub fn flat_price(rate: &str) -> Price {
    Price { currency: "USD".into(), input: Some(decimal(rate)), output: Some(decimal(rate)), ..Price::default() }
}

/// A list that hooks write to and the test reads.
#[derive(Clone, Default)]
pub struct Notes(Arc<Mutex<Vec<String>>>);

impl Notes {
    pub fn add(&self, note: impl Into<String>) {
        self.0.lock().push(note.into());
    }

    pub fn all(&self) -> Vec<String> {
        self.0.lock().clone()
    }
}
