//! Who the bot's owners are: those in the settings, and those that the operator chose on the page.

use std::cell::RefCell;
use std::collections::BTreeSet;

use futures::lock::Mutex;
use insula_sdk::{Error, Result, mount};
use serde::{Deserialize, Serialize};

/// It is stored at the first start, so its absence marks a state from before there were owners.
const KEY: &str = "owners";
/// The host's limit for the chats that it sends notices to.
pub const OWNERS: usize = 16;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Kept {
    chosen: Vec<String>,
    /// The only person who was listed before there were owners. The setting overrules this guess.
    inherited: Option<String>,
    /// The operator has said who the owner is, if only that it is nobody.
    is_answered: bool,
}

pub struct Owners {
    fold: fn(&str) -> String,
    /// None if the setting is absent.
    configured: RefCell<Option<Vec<String>>>,
    kept: RefCell<Kept>,
    changing: Mutex<()>,
}

impl Owners {
    pub fn new(fold: fn(&str) -> String) -> Self {
        let (configured, kept, changing) = Default::default();
        Self { fold, configured, kept, changing }
    }

    /// `heir` gives the owner if nothing is stored yet and the settings name none.
    pub async fn load(&self, heir: impl AsyncFnOnce() -> Result<Option<String>>) -> Result<()> {
        let kept = match insula_sdk::load(KEY).await? {
            Some(kept) => kept,
            None => {
                let is_configured = self.configured.borrow().is_some();
                let kept = Kept { inherited: if is_configured { None } else { heir().await? }, ..Kept::default() };
                insula_sdk::save(KEY, &kept).await?;
                kept
            }
        };
        self.kept.replace(kept);
        Ok(())
    }

    pub fn configure(&self, ids: Option<Vec<String>>) {
        self.configured.replace(ids);
    }

    fn same(&self, one: &str, other: &str) -> bool {
        (self.fold)(one) == (self.fold)(other)
    }

    /// Each once. One who was chosen may have been taken off the lists since.
    pub fn ids(&self) -> Vec<String> {
        let (configured, kept) = (self.configured.borrow(), self.kept.borrow());
        let inherited = kept.inherited.iter().filter(|_| configured.is_none());
        let mut seen = BTreeSet::new();
        let all = configured.iter().flatten().chain(&kept.chosen).chain(inherited);
        all.filter(|id| seen.insert((self.fold)(id))).cloned().collect()
    }

    pub fn has(&self, id: &str) -> bool {
        self.ids().iter().any(|owner| self.same(owner, id))
    }

    pub fn is_configured(&self, id: &str) -> bool {
        self.configured.borrow().iter().flatten().any(|owner| self.same(owner, id))
    }

    /// Whether there is no owner, and the operator has not said that there is to be none.
    pub fn are_unknown(&self) -> bool {
        self.configured.borrow().is_none() && !self.kept.borrow().is_answered && self.ids().is_empty()
    }

    /// A change holds only once it is stored.
    async fn change(&self, edit: impl FnOnce(&mut Kept)) -> Result<()> {
        let _alone = self.changing.lock().await;
        let mut kept = self.kept.borrow().clone();
        edit(&mut kept);
        if kept != *self.kept.borrow() {
            insula_sdk::save(KEY, &kept).await?;
            self.kept.replace(kept);
            mount::page_changed();
        }
        Ok(())
    }

    pub fn check_room_for_one(&self) -> Result<()> {
        if self.ids().len() >= OWNERS {
            return Err(Error::Limit(format!("there are {OWNERS} owners already")));
        }
        Ok(())
    }

    pub async fn choose(&self, id: &str) -> Result<()> {
        self.check_room_for_one()?;
        self.change(|kept| {
            kept.chosen.retain(|owner| !self.same(owner, id));
            kept.chosen.push(id.into());
            kept.is_answered = true;
        })
        .await
    }

    pub async fn dismiss(&self, id: &str) -> Result<()> {
        self.keep_only(|owner| !self.same(owner, id)).await?;
        self.note_answer().await
    }

    pub async fn note_answer(&self) -> Result<()> {
        self.change(|kept| kept.is_answered = true).await
    }

    /// Whoever is left out is no owner even when they are listed again.
    pub async fn keep_only(&self, stays: impl Fn(&str) -> bool) -> Result<()> {
        self.change(|kept| {
            kept.chosen.retain(|owner| stays(owner));
            kept.inherited.take_if(|owner| !stays(owner) || self.configured.borrow().is_some());
        })
        .await
    }
}
