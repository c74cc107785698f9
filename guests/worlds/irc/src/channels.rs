//! Which of the listed channels the bot is in.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use insula_chat::text;
use insula_sdk::{Lamp, LampState, Signal, mount};

use crate::line::{fold, is_channel, is_name};

/// Several names go in one command, so that a long list is no flood.
const NAMES_PER_LINE: usize = 6;
const NAME_CHARS: usize = 64;

#[derive(Clone, PartialEq)]
pub enum Standing {
    Joining,
    Joined,
    /// With the server's reason. The bot goes on trying.
    Refused(String),
    /// With the reason. The bot stays out.
    Outside(String),
}

/// All by folded name.
#[derive(Default)]
pub struct Channels {
    standings: RefCell<BTreeMap<String, Standing>>,
    keys: BTreeMap<String, String>,
    newly_refused: Cell<bool>,
    changed: Signal,
}

/// The channels in one entry of the settings. People leave out the `#`, and write several in one.
pub fn names_in(entry: &str) -> Vec<String> {
    let entry = if entry.split_whitespace().all(is_channel) { entry.replace(' ', ",") } else { entry.into() };
    let names = entry.split(',').map(str::trim).filter(|name| !name.is_empty());
    names.map(|name| if is_channel(name) { name.into() } else { format!("#{name}") }).collect()
}

fn commands(verb: &str, names: &[String]) -> Vec<String> {
    names.chunks(NAMES_PER_LINE).map(|names| format!("{verb} {}", names.join(","))).collect()
}

impl Standing {
    fn why_not(&self) -> Option<&str> {
        match self {
            Self::Refused(why) | Self::Outside(why) => Some(why),
            Self::Joining | Self::Joined => None,
        }
    }
}

impl Channels {
    pub fn new(keys: &BTreeMap<String, String>) -> Self {
        let keys = keys.iter().flat_map(|(entry, key)| names_in(entry).into_iter().map(move |name| (name, key.trim())));
        let keys = keys.filter(|(_, key)| !key.is_empty()).map(|(name, key)| (fold(&name), key.into()));
        Self { keys: keys.collect(), ..Self::default() }
    }

    pub fn standing(&self, name: &str) -> Option<Standing> {
        self.standings.borrow().get(&fold(name)).cloned()
    }

    /// Has no effect on a channel that is not listed.
    pub fn set(&self, name: &str, standing: Standing) {
        self.standings.borrow_mut().entry(fold(name)).and_modify(|known| *known = standing);
        mount::page_changed();
    }

    /// Has no effect on a channel that the bot is not trying to join.
    pub fn refuse(&self, name: &str, why: &str) {
        match self.standing(name) {
            Some(Standing::Joining) => self.newly_refused.set(true),
            Some(Standing::Refused(_)) => {}
            _ => return,
        }
        self.set(name, Standing::Refused(why.into()));
        self.changed.notify();
    }

    pub fn refuse_all(&self, why: &str) {
        self.with(|standing| *standing == Standing::Joining).iter().for_each(|name| self.refuse(name, why));
    }

    /// Waits for the first refusal of some channel.
    pub async fn until_refused(&self) {
        self.changed.until(|| self.newly_refused.take().then_some(())).await;
    }

    fn with(&self, wanted: impl Fn(&Standing) -> bool) -> Vec<String> {
        self.standings.borrow().iter().filter(|(_, standing)| wanted(standing)).map(|(name, _)| name.clone()).collect()
    }

    /// The commands that try the refused channels again.
    pub fn rejoin(&self) -> Vec<String> {
        self.joins(self.with(|standing| matches!(standing, Standing::Refused(_))))
    }

    pub fn joins(&self, mut names: Vec<String>) -> Vec<String> {
        let key_of = |name: &str| self.keys.get(&fold(name));
        let keyed: Vec<_> = names.iter().filter_map(|name| Some(format!("JOIN {name} {}", key_of(name)?))).collect();
        names.retain(|name| key_of(name).is_none());
        [commands("JOIN", &names), keyed].concat()
    }

    fn fault_of(&self, name: &str) -> Option<&'static str> {
        if name.chars().count() > NAME_CHARS {
            return Some("that is too long for a channel's name");
        }
        if !is_name(name) {
            return Some("a channel's name has no spaces, and its key belongs under the channel keys");
        }
        self.keys.get(&fold(name)).filter(|key| !is_name(key)).map(|_| "a channel's key has no spaces or commas")
    }

    /// Gives the commands that put the bot in just these channels.
    pub fn follow(&self, listed: Vec<String>) -> Vec<String> {
        let mut before = self.standings.take();
        before.retain(|_, standing| standing.why_not().is_none());
        let mut to_join = Vec::new();
        for name in listed {
            let faulty = self.fault_of(&name).map(|fault| Standing::Outside(fault.into()));
            let kept = before.remove(&fold(&name)).or(faulty);
            to_join.extend(kept.is_none().then(|| name.clone()));
            self.standings.borrow_mut().insert(fold(&name), kept.unwrap_or(Standing::Joining));
        }
        mount::page_changed();
        [commands("PART", &before.into_keys().collect::<Vec<_>>()), self.joins(to_join)].concat()
    }

    pub fn lamp(&self, language: &str) -> Lamp {
        let channels = self.standings.borrow();
        let outside = channels.iter().filter_map(|(name, standing)| Some(format!("{name}: {}", standing.why_not()?)));
        let outside = outside.collect::<Vec<_>>().join("; ");
        let (total, joined) = (channels.len(), channels.values().filter(|each| **each == Standing::Joined).count());
        let count = text!("In {joined} of {total}", "已加入 {joined} 个，共 {total} 个");
        let (state, hint) = match total {
            0 => (LampState::Offline, text!("None is listed", "名单中没有频道")),
            _ if !outside.is_empty() => (LampState::Error, outside.into()),
            _ if joined < total => (LampState::Loading, count),
            _ => (LampState::Online, count),
        };
        Lamp::new(text!("Channels", "频道").pick(language), state).hint(hint.pick(language))
    }
}
