//! Which of a feed's entries the bot has met. An id does not settle that: some feeds give one to many entries, and
//! some give an entry a new one.

use std::collections::{BTreeMap, BTreeSet};

use insula_sdk::text::fingerprint;
use insula_sdk::{Instant, Result, StateWrite, load, state};

use crate::entry::Entry;
use crate::identity::Basis;
use crate::subscriptions::Feed;

/// Entries that have left the feed are remembered too, since feeds shuffle and caches serve old copies.
const GONE_ENTRIES: usize = 1000;
const RECORD_BYTES: usize = 28;

/// What two entries can have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Id(u64),
    Exact(u64, u32, u32),
    IdAndTitle(u64, u32),
    IdAndLink(u64, u32),
    IdAndDate(u64, u32),
    Look(u64),
}

/// Fingerprints of an entry's parts. Release 0.1.0 stored only the id, and then the others are 0.
#[derive(Clone, Copy, Default)]
pub struct Record {
    id: u64,
    /// Tells it from other entries without its id, where it has enough for that.
    look: u64,
    title: u32,
    link: u32,
    date: u32,
}

impl Record {
    pub fn of(entry: &Entry) -> Self {
        let (id, summary) = (entry.identity.fingerprint, &entry.summary.source);
        let words = if entry.title.source.is_empty() { summary } else { &entry.title.source };
        let look = match (entry.time(), &entry.link) {
            (Some(time), _) if !words.is_empty() => fingerprint(&format!("{time}\n{words}")),
            (None, Some(link)) => fingerprint(&format!("{link}\n{words}\n{summary}")),
            _ => id,
        };
        let short = |text: &str| fingerprint(text) as u32;
        let date = entry.published.map_or(0, |time| short(&time.to_string()));
        Self { id, look, title: short(words), link: short(entry.link.as_deref().unwrap_or_default()), date }
    }

    pub fn exact(self) -> Mark {
        Mark::Exact(self.id, self.title, self.link)
    }

    fn marks(self) -> Vec<Mark> {
        let Self { id, look, title, link, date } = self;
        if look == 0 {
            return vec![Mark::Id(id)];
        }
        let always = [self.exact(), Mark::IdAndTitle(id, title), Mark::IdAndLink(id, link), Mark::Look(look)];
        always.into_iter().chain((date != 0).then_some(Mark::IdAndDate(id, date))).collect()
    }

    /// In binary, so that a thousand feeds fit into the mount's state.
    fn bytes(self) -> impl Iterator<Item = u8> {
        let long = [self.id, self.look].into_iter().flat_map(u64::to_le_bytes);
        long.chain([self.title, self.link, self.date].into_iter().flat_map(u32::to_le_bytes))
    }

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let long = |at: usize| bytes.get(at..)?.first_chunk().copied().map(u64::from_le_bytes);
        let short = |at: usize| bytes.get(at..)?.first_chunk().copied().map(u32::from_le_bytes);
        Some(Self { id: long(0)?, look: long(8)?, title: short(16)?, link: short(20)?, date: short(24)? })
    }
}

#[derive(Default)]
pub struct Known {
    records: Vec<Record>,
    /// When the feed was last checked, if release 0.1.0 stored the records.
    inherited: Option<Instant>,
}

impl Known {
    /// Gives none for a feed that has never been read.
    pub async fn load(feed: &Feed) -> Result<Option<Self>> {
        let [key, inherited_key] = feed.known_keys();
        if let Some(bytes) = state::get(key).await? {
            let records = bytes.chunks(RECORD_BYTES).filter_map(Record::from_bytes).collect();
            return Ok(Some(Self { records, inherited: None }));
        }
        let Some(ids) = load::<Vec<u64>>(&inherited_key).await? else { return Ok(None) };
        let records = ids.into_iter().map(|id| Record { id, ..Record::default() }).collect();
        Ok(Some(Self { records, inherited: Some(feed.checked.unwrap_or(0)) }))
    }

    /// Gives the entries that are new, and the writes that make them known.
    pub fn take<'e>(self, feed: &Feed, entries: &'e [Entry]) -> (Vec<&'e Entry>, Vec<StateWrite>) {
        let present: Vec<_> = entries.iter().map(Record::of).collect();
        let mut bearers = BTreeMap::<Mark, usize>::new();
        present.iter().flat_map(|record| record.marks()).for_each(|mark| *bearers.entry(mark).or_default() += 1);
        // What several entries of one document share does not tell which of them was met.
        let telling = |record: &Record| {
            let own = record.marks().into_iter().filter(|mark| bearers.get(mark) == Some(&1));
            own.chain([Mark::Id(record.id)]).collect::<Vec<_>>()
        };
        let met: BTreeSet<_> = self.records.iter().flat_map(|record| record.marks()).collect();
        let (old, new): (Vec<_>, Vec<_>) =
            entries.iter().zip(&present).partition(|(_, record)| telling(record).iter().any(|mark| met.contains(mark)));

        // Release 0.1.0 had its own ways to choose an encoding and to render markup. Where its fingerprint may differ
        // for that, only a date shows an entry to be new.
        let is_decoded_alike = old.iter().any(|(entry, _)| entry.identity.basis == Basis::Decoded);
        let is_surely_new = |entry: &&Entry| match (self.inherited, entry.identity.basis) {
            (None, _) | (_, Basis::Ascii) => true,
            (_, Basis::Decoded) if is_decoded_alike => true,
            (Some(checked), _) => entry.time().is_some_and(|time| time > checked),
        };
        let new = new.into_iter().map(|(entry, _)| entry).filter(is_surely_new).collect();

        // An entry that has changed takes the place of its earlier record.
        let own = |record: &Record| if met.contains(&record.exact()) { vec![record.exact()] } else { telling(record) };
        let here: BTreeSet<_> = present.iter().flat_map(own).collect();
        let gone = self.records.iter().filter(|record| !record.marks().iter().any(|mark| here.contains(mark)));
        let bytes = present.iter().chain(gone.take(GONE_ENTRIES)).flat_map(|record| record.bytes()).collect();
        let [key, inherited_key] = feed.known_keys();
        (new, vec![StateWrite { key, value: Some(bytes) }, StateWrite { key: inherited_key, value: None }])
    }
}
