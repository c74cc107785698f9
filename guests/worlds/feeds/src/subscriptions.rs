//! The feeds that are followed, and when each is due.

use std::cell::RefCell;
use std::collections::BTreeMap;

use insula_sdk::{Error, Instant, Result, Signal, StateWrite, clock, load, mount, state, text};
use readable_text::url;
use serde::{Deserialize, Serialize};

const IMPORTED_FEEDS: usize = 500;
pub const LONGEST_DELAY_MS: i64 = 24 * 3_600_000;
/// A feed waits for others for up to this part of the interval.
const GATHERING_DIVISOR: i64 = 10;
const FEED_KEYS: &str = "feed/";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Feed {
    pub url: String,
    pub title: String,
    /// It came from OPML, so it stays when the settings do not list it.
    pub imported: bool,
    pub etag: Option<String>,
    pub last_modified: Option<String>,
    pub checked: Option<Instant>,
    /// The server asked not to be called before this.
    pub not_before: Instant,
    /// Where permanent redirects have led. The feed is still known by `url`.
    pub moved_to: Option<String>,
    /// The server said that it is gone for good, so it is checked only on request.
    pub is_gone: bool,
    /// In a row.
    pub failures: u32,
    pub problem: Option<String>,
    #[serde(skip)]
    pub is_checking: bool,
    #[serde(skip)]
    pub is_wanted_now: bool,
}

fn id_of(url: &str) -> String {
    format!("{:016x}", text::fingerprint(url))
}

impl Feed {
    /// Names it to the model, since the address may hold a token.
    pub fn id(&self) -> String {
        id_of(&self.url)
    }

    pub fn name(&self) -> String {
        if self.title.is_empty() { url::host(&self.url) } else { self.title.clone() }
    }

    /// Where its known entries are stored, and where release 0.1.0 stored them.
    pub fn known_keys(&self) -> [String; 2] {
        ["known", "seen"].map(|kind| format!("{kind}/{}", self.id()))
    }

    fn key(&self) -> String {
        format!("{FEED_KEYS}{}", self.id())
    }

    pub fn write(&self) -> Result<StateWrite> {
        StateWrite::json(self.key(), self)
    }

    /// Gives none if it is checked only on request.
    fn due(&self, interval_ms: i64) -> Option<Instant> {
        let Some(checked) = self.checked.filter(|_| !self.is_wanted_now) else { return Some(0) };
        let delay = (interval_ms << self.failures.saturating_sub(1).min(20)).min(LONGEST_DELAY_MS.max(interval_ms));
        (!self.is_gone).then(|| (checked + delay).max(self.not_before))
    }
}

#[derive(Default)]
pub struct Subscriptions {
    by_id: RefCell<BTreeMap<String, Feed>>,
    signal: Signal,
}

impl Subscriptions {
    pub fn all(&self) -> Vec<Feed> {
        let mut feeds: Vec<_> = self.by_id.borrow().values().cloned().collect();
        feeds.sort_by_cached_key(Feed::name);
        feeds
    }

    pub fn get(&self, id: &str) -> Option<Feed> {
        self.by_id.borrow().get(id).cloned()
    }

    fn edit<T>(&self, change: impl FnOnce(&mut BTreeMap<String, Feed>) -> T) -> T {
        let answer = change(&mut self.by_id.borrow_mut());
        self.signal.notify();
        mount::page_changed();
        answer
    }

    /// Runs `look` now and after each change, until it gives a value.
    pub async fn until<T>(&self, look: impl FnMut() -> Option<T>) -> T {
        self.signal.until(look).await
    }

    pub fn look_again(&self) {
        self.signal.notify();
    }

    pub async fn load(&self) -> Result<()> {
        for key in state::keys(FEED_KEYS.into()).await? {
            let feed = load::<Feed>(&key).await?;
            self.by_id.borrow_mut().extend(feed.map(|feed| (feed.id(), feed)));
        }
        Ok(())
    }

    /// Follows the listed feeds and the imported ones, and forgets all others.
    pub async fn follow(&self, listed: &[String]) -> Result<()> {
        let dropped: Vec<_> = self.edit(|feeds| {
            for url in listed {
                feeds.entry(id_of(url)).or_insert_with(|| Feed { url: url.clone(), ..Feed::default() });
            }
            feeds.extract_if(.., |_, feed| !feed.imported && !listed.contains(&feed.url)).collect()
        });
        if dropped.is_empty() {
            return Ok(());
        }
        let keys = dropped.iter().flat_map(|(_, feed)| feed.known_keys().into_iter().chain([feed.key()]));
        state::write(keys.map(|key| StateWrite { key, value: None }).collect()).await
    }

    /// Adds those that are not followed yet, and says how many they were.
    pub async fn import(&self, offered: Vec<Feed>) -> Result<usize> {
        let mut new: BTreeMap<_, _> = offered.into_iter().map(|feed| (feed.id(), feed)).collect();
        new.retain(|id, _| self.get(id).is_none());
        let (added, total) = (new.len(), new.len() + self.all().iter().filter(|feed| feed.imported).count());
        if total > IMPORTED_FEEDS {
            return Err(Error::Limit(format!(
                "that would make {total} imported feeds, and the limit is {IMPORTED_FEEDS}"
            )));
        }
        state::write(new.values().map(Feed::write).collect::<Result<_>>()?).await?;
        self.edit(|feeds| feeds.append(&mut new));
        Ok(added)
    }

    /// Gives up an imported feed, or all of them, and says how many. Those that are also listed stay as listed ones.
    pub async fn remove_imported(&self, id: Option<&str>, listed: &[String]) -> Result<usize> {
        let writes: Vec<_> = self.edit(|feeds| {
            let chosen = feeds.values_mut().filter(|feed| feed.imported && id.is_none_or(|id| feed.id() == id));
            let given_up = chosen.map(|feed| {
                feed.imported = false;
                feed.write()
            });
            given_up.collect::<Result<_>>()
        })?;
        let count = writes.len();
        state::write(writes).await?;
        self.follow(listed).await.map(|()| count)
    }

    pub fn want_all_now(&self) -> usize {
        self.edit(|feeds| {
            feeds.values_mut().for_each(|feed| feed.is_wanted_now = true);
            feeds.len()
        })
    }

    fn is_checking(&self) -> bool {
        self.by_id.borrow().values().any(|feed| feed.is_checking)
    }

    /// When there is next something to do. Working feeds that fall due close together are checked together, when the
    /// last of them does. Otherwise they would drift apart until the bot had no time left to sleep.
    pub fn next_round(&self, interval_ms: i64) -> Option<Instant> {
        let (feeds, now) = (self.by_id.borrow(), clock::now());
        let times = |are_failing: bool| {
            let chosen = feeds.values().filter(move |feed| (feed.failures > 0) == are_failing);
            chosen.filter_map(move |feed| feed.due(interval_ms))
        };
        let (working, failing) = (times(false).min(), times(true).min());
        if self.is_checking() || working.into_iter().chain(failing).any(|at| at <= now) {
            return Some(now);
        }
        let gathered = |first: Instant| times(false).filter(|at| at - first <= interval_ms / GATHERING_DIVISOR).max();
        working.and_then(gathered).into_iter().chain(failing).min()
    }

    /// Marks the feeds to check now, longest due first, and gives them.
    pub fn claim_due(&self, interval_ms: i64, at_once: usize) -> Vec<Feed> {
        let (mut feeds, now) = (self.by_id.borrow_mut(), clock::now());
        let (busy, mut idle): (Vec<_>, Vec<_>) = feeds.values_mut().partition(|feed| feed.is_checking);
        idle.retain(|feed| feed.due(interval_ms).is_some_and(|at| at <= now));
        idle.sort_by_key(|feed| feed.due(interval_ms));
        let claim = |feed: &mut Feed| {
            (feed.is_checking, feed.is_wanted_now) = (true, false);
            feed.clone()
        };
        idle.into_iter().take(at_once.saturating_sub(busy.len())).map(claim).collect()
    }

    /// Takes in what a check found, and keeps what the operator did meanwhile.
    pub fn finish(&self, checked: Feed) {
        self.edit(|feeds| {
            if let Some(feed) = feeds.get_mut(&checked.id()) {
                *feed =
                    Feed { imported: feed.imported, is_wanted_now: feed.is_wanted_now, is_checking: false, ..checked };
            }
        });
    }
}
