//! What an instance has in mind, kept from its stop to the next start, so that being put to sleep changes no request.

use std::cell::RefCell;

use insula_sdk::Result;
use serde::{Deserialize, Serialize};

use crate::handoff::Progress;

const KEY: &str = "in-mind";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct InMind {
    pub handoff: Progress,
    pub reminder_armed: bool,
    pub unread_files: Vec<String>,
}

/// Knows what is stored, and so writes only a change.
#[derive(Default)]
pub struct Kept(RefCell<InMind>);

impl Kept {
    pub async fn load(&self) -> Result<InMind> {
        let stored: InMind = insula_sdk::load(KEY).await?.unwrap_or_default();
        self.0.replace(stored.clone());
        Ok(stored)
    }

    pub async fn store(&self, now: InMind) -> Result<()> {
        if *self.0.borrow() != now {
            insula_sdk::save(KEY, &now).await?;
            self.0.replace(now);
        }
        Ok(())
    }

    /// The session moves on, so a crash must not bring back a warning or a reminder that may have been acted on.
    pub async fn outdate(&self) -> Result<()> {
        let mut stored = self.0.borrow().clone();
        (stored.handoff.warned, stored.reminder_armed) = (false, false);
        self.store(stored).await
    }
}
