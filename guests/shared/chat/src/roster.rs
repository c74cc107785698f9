//! Who is listened to: those in the settings, and those that the operator added on the page.
//!
//! No listed room's name is stored here, or it would outlast the erasing of its conversation.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use futures::lock::Mutex;
use insula_sdk::text::shorten;
use insula_sdk::{Error, Result, mount};
use serde::{Deserialize, Serialize};

use crate::text::NAME_CHARS;
use crate::{Room, RoomKind};

const KEY: &str = "roster";
const STRANGERS: usize = 20;
const ADDED: usize = 1000;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Kept {
    added: Vec<Room>,
    /// Rooms that wrote and are not listed, newest first.
    strangers: Vec<Room>,
    /// Release 0.1.0 kept names here. It is emptied at the start.
    #[serde(default)]
    named: Vec<Room>,
}

pub struct Roster {
    fold: fn(&str) -> String,
    groups_in: fn(&str) -> Vec<String>,
    configured: RefCell<Vec<Room>>,
    kept: RefCell<Kept>,
    /// What the listed rooms are called, by `key_of`.
    names: RefCell<BTreeMap<(bool, String), String>>,
    changing: Mutex<()>,
}

impl Roster {
    pub fn new(fold: fn(&str) -> String, groups_in: fn(&str) -> Vec<String>) -> Self {
        let (configured, kept, names, changing) = Default::default();
        Self { fold, groups_in, configured, kept, names, changing }
    }

    /// Says whether anything was stored.
    pub async fn load(&self) -> Result<bool> {
        let kept = insula_sdk::load(KEY).await?;
        let was_stored = kept.is_some();
        self.kept.replace(kept.unwrap_or_default());
        Ok(was_stored)
    }

    /// Takes the entries of the settings' lists.
    pub fn configure(&self, groups: &[String], people: &[String]) {
        let groups = groups.iter().flat_map(|entry| (self.groups_in)(entry)).map(|id| Room::group(id, ""));
        self.configured.replace(groups.chain(people.iter().map(|id| Room::direct(id, ""))).collect());
    }

    fn same(&self, one: &Room, other: &Room) -> bool {
        one.kind == other.kind && (self.fold)(&one.id) == (self.fold)(&other.id)
    }

    pub fn has(&self, room: &Room) -> bool {
        let ids: Vec<_> = room.within.iter().chain([&room.id]).map(|id| (self.fold)(id)).collect();
        let lists = |listed: &Room| listed.kind == room.kind && ids.contains(&(self.fold)(&listed.id));
        self.configured.borrow().iter().chain(&self.kept.borrow().added).any(lists)
    }

    fn key_of(&self, room: &Room) -> (bool, String) {
        (room.kind == RoomKind::Direct, (self.fold)(&room.id))
    }

    fn with_name(&self, room: &Room) -> Room {
        Room { name: self.names.borrow().get(&self.key_of(room)).cloned().unwrap_or_default(), ..room.clone() }
    }

    /// Each once, with its name if that is known.
    pub fn rooms(&self, kind: RoomKind) -> Vec<Room> {
        let (configured, kept) = (self.configured.borrow(), self.kept.borrow());
        let mut seen = BTreeSet::new();
        let rooms = configured.iter().chain(&kept.added).filter(|room| room.kind == kind);
        rooms.filter(|room| seen.insert((self.fold)(&room.id))).map(|room| self.with_name(room)).collect()
    }

    pub fn ids(&self, kind: RoomKind) -> Vec<String> {
        self.rooms(kind).into_iter().map(|room| room.id).collect()
    }

    pub fn added(&self) -> Vec<Room> {
        self.kept.borrow().added.iter().map(|room| self.with_name(room)).collect()
    }

    pub fn strangers(&self) -> Vec<Room> {
        self.kept.borrow().strangers.iter().filter(|room| !self.has(room)).cloned().collect()
    }

    /// A change holds only once it is stored.
    async fn change(&self, edit: impl FnOnce(&mut Kept)) -> Result<()> {
        let _alone = self.changing.lock().await;
        let mut kept = self.kept.borrow().clone();
        edit(&mut kept);
        insula_sdk::save(KEY, &kept).await?;
        self.kept.replace(kept);
        mount::page_changed();
        Ok(())
    }

    /// Keeps the name of a room that is listed by its own id, in memory.
    pub fn note_name(&self, room: &Room) {
        let (key, name) = (self.key_of(room), shorten(&room.name, NAME_CHARS));
        if name.is_empty() || self.names.borrow().get(&key) == Some(&name) {
            return;
        }
        if self.configured.borrow().iter().chain(&self.kept.borrow().added).any(|listed| self.same(listed, room)) {
            self.names.borrow_mut().insert(key, name);
            mount::page_changed();
        }
    }

    /// For those that have been listed since they wrote as strangers, and for the state of release 0.1.0.
    pub async fn drop_names_of_the_listed(&self) -> Result<()> {
        let Kept { mut added, mut strangers, named } = self.kept.borrow().clone();
        let listed: BTreeSet<_> = self.configured.borrow().iter().chain(&added).map(|room| self.key_of(room)).collect();
        self.names.borrow_mut().retain(|key, _| listed.contains(key));
        added.retain(|room| !room.name.is_empty());
        strangers.retain(|room| self.has(room));
        let known = [&strangers[..], &named[..], &added[..]].concat();
        if known.is_empty() {
            return Ok(());
        }
        known.iter().for_each(|room| self.note_name(room));
        self.change(|kept| {
            kept.added.iter_mut().for_each(|room| room.name.clear());
            kept.strangers.retain(|room| !strangers.contains(room));
            kept.named.clear();
        })
        .await
    }

    pub async fn note_stranger(&self, room: &Room) -> Result<()> {
        if room.id.len() > NAME_CHARS || self.kept.borrow().strangers.iter().any(|known| self.same(known, room)) {
            return Ok(());
        }
        let (kind, within) = (room.kind, room.within.clone());
        let room = Room { kind, within, ..Room::group(&room.id, shorten(&room.name, NAME_CHARS)) };
        self.change(|kept| {
            kept.strangers.retain(|known| !self.same(known, &room));
            kept.strangers.insert(0, room);
            kept.strangers.truncate(STRANGERS);
        })
        .await
    }

    pub async fn listen(&self, room: &Room) -> Result<()> {
        if self.kept.borrow().added.len() >= ADDED {
            return Err(Error::Limit(format!("{ADDED} chats and people are added already")));
        }
        self.change(|kept| {
            self.remove(kept, room);
            kept.added.push(Room { name: String::new(), ..room.clone() });
        })
        .await?;
        self.note_name(room);
        Ok(())
    }

    pub async fn forget(&self, room: &Room) -> Result<()> {
        self.change(|kept| self.remove(kept, room)).await
    }

    fn remove(&self, kept: &mut Kept, room: &Room) {
        for list in [&mut kept.added, &mut kept.strangers] {
            list.retain(|known| !self.same(known, room));
        }
    }
}
