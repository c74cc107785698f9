//! Which of the listed channels the bot is in.

use std::cell::RefCell;
use std::collections::BTreeMap;

use insula_chat::{Platform, text};
use insula_sdk::{Lamp, LampState, mount};

use crate::Irc;
use crate::line::is_name;

/// Several names go in one command, so that a long list is no flood.
const NAMES_PER_LINE: usize = 6;

#[derive(Clone, PartialEq)]
pub enum Standing {
    Joining,
    Joined,
    /// With the server's reason.
    Outside(String),
}

/// By folded name.
#[derive(Default)]
pub struct Channels(RefCell<BTreeMap<String, Standing>>);

fn commands(verb: &str, names: &[String]) -> Vec<String> {
    names.chunks(NAMES_PER_LINE).map(|names| format!("{verb} {}", names.join(","))).collect()
}

impl Channels {
    pub fn standing(&self, name: &str) -> Option<Standing> {
        self.0.borrow().get(&Irc::fold(name)).cloned()
    }

    /// Has no effect on a channel that is not listed.
    pub fn set(&self, name: &str, standing: Standing) {
        self.0.borrow_mut().entry(Irc::fold(name)).and_modify(|known| *known = standing);
        mount::page_changed();
    }

    /// Gives the commands that put the bot in just these channels.
    pub fn follow(&self, mut listed: Vec<String>) -> Vec<String> {
        listed.retain(|name| is_name(name));
        let mut before = self.0.take();
        let mut to_join = Vec::new();
        for name in listed {
            let kept = before.remove(&Irc::fold(&name)).filter(|standing| !matches!(standing, Standing::Outside(_)));
            to_join.extend(kept.is_none().then(|| name.clone()));
            self.0.borrow_mut().insert(Irc::fold(&name), kept.unwrap_or(Standing::Joining));
        }
        before.retain(|_, standing| !matches!(standing, Standing::Outside(_)));
        mount::page_changed();
        [commands("PART", &before.into_keys().collect::<Vec<_>>()), commands("JOIN", &to_join)].concat()
    }

    pub fn lamp(&self, language: &str) -> Lamp {
        let channels = self.0.borrow();
        let outside = channels.iter().filter_map(|(name, standing)| match standing {
            Standing::Outside(why) => Some(format!("{name}: {why}")),
            _ => None,
        });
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
