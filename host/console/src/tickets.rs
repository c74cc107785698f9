//! The tickets by which panels are opened.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use subtle::ConstantTimeEq;

use crate::problem::Answer;

const TICKETS: usize = 256;
const VALID_FOR: Duration = Duration::from_secs(12 * 3600);

#[derive(Clone)]
pub struct Ticket {
    pub bot: String,
    pub world: String,
    /// Another plugin under the same id is another World.
    pub plugin: String,
    pub panel: String,
    pub language: String,
    /// The console's, as the browser sees it.
    pub site: String,
}

#[derive(Default)]
pub struct Tickets(Mutex<VecDeque<(String, Instant, Ticket)>>);

impl Tickets {
    pub fn issue(&self, ticket: Ticket) -> Answer<String> {
        let key = insula_runtime::random_hex::<24>()?;
        let mut all = self.0.lock();
        all.push_front((key.clone(), Instant::now(), ticket));
        all.truncate(TICKETS);
        Ok(key)
    }

    pub fn find(&self, key: &str) -> Option<Ticket> {
        let is_it = |(known, issued, _): &&(String, Instant, Ticket)| {
            issued.elapsed() < VALID_FOR && bool::from(known.as_bytes().ct_eq(key.as_bytes()))
        };
        self.0.lock().iter().find(is_it).map(|(.., ticket)| ticket.clone())
    }

    pub fn revoke_all(&self) {
        self.0.lock().clear();
    }
}
