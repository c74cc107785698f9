//! Who is listened to: those in the settings, and those that the operator added on the page.
//!
//! No listed person's name is stored here, or it would outlast the erasing of their conversation.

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
    /// What the groups in the settings were called when they last wrote.
    #[serde(default)]
    named: Vec<Room>,
}

pub struct Roster {
    fold: fn(&str) -> String,
    groups_in: fn(&str) -> Vec<String>,
    configured: RefCell<Vec<Room>>,
    kept: RefCell<Kept>,
    /// What the listed people are called, by folded id.
    names: RefCell<BTreeMap<String, String>>,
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

    /// Each once, with its name if that is known.
    pub fn rooms(&self, kind: RoomKind) -> Vec<Room> {
        let (configured, kept) = (self.configured.borrow(), self.kept.borrow());
        let known = kept.strangers.iter().chain(&kept.added).chain(&kept.named).filter(|room| room.kind == kind);
        let mut names: BTreeMap<_, _> = known.map(|room| ((self.fold)(&room.id), &room.name)).collect();
        let of_people = self.names.borrow();
        names.extend(of_people.iter().filter(|_| kind == RoomKind::Direct).map(|(id, name)| (id.clone(), name)));
        let named = |room: &Room| {
            let name = names.get(&(self.fold)(&room.id)).map(|name| (*name).clone());
            Room { name: name.unwrap_or_default(), ..room.clone() }
        };
        let mut seen = BTreeSet::new();
        let rooms = configured.iter().chain(&kept.added).filter(|room| room.kind == kind);
        rooms.filter(|room| seen.insert((self.fold)(&room.id))).map(named).collect()
    }

    pub fn ids(&self, kind: RoomKind) -> Vec<String> {
        self.rooms(kind).into_iter().map(|room| room.id).collect()
    }

    pub fn added(&self) -> Vec<Room> {
        let names = self.names.borrow();
        let named = |room: &Room| match names.get(&(self.fold)(&room.id)) {
            Some(name) if room.kind == RoomKind::Direct => Room::direct(&room.id, name),
            _ => room.clone(),
        };
        self.kept.borrow().added.iter().map(named).collect()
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

    /// Keeps a listed person's name, in memory.
    pub fn note_person(&self, room: &Room) {
        let name = shorten(&room.name, NAME_CHARS);
        if !name.is_empty() && self.names.borrow_mut().insert((self.fold)(&room.id), name.clone()) != Some(name) {
            mount::page_changed();
        }
    }

    /// For those who have been listed since they wrote as strangers, and for the state of release 0.1.0.
    pub async fn drop_names_of_the_listed(&self) -> Result<()> {
        let is_person = |room: &Room| room.kind == RoomKind::Direct;
        let Kept { mut added, mut strangers, mut named } = self.kept.borrow().clone();
        added.retain(|room| is_person(room) && !room.name.is_empty());
        strangers.retain(|room| is_person(room) && self.has(room));
        named.retain(is_person);
        let known = [&strangers[..], &named[..], &added[..]].concat();
        known.iter().for_each(|room| self.note_person(room));
        self.names.borrow_mut().retain(|id, _| self.has(&Room::direct(id, "")));
        if known.is_empty() {
            return Ok(());
        }
        self.change(|kept| {
            kept.added.iter_mut().filter(|room| is_person(room)).for_each(|room| room.name.clear());
            kept.strangers.retain(|room| !strangers.contains(room));
            kept.named.retain(|room| !is_person(room));
        })
        .await
    }

    /// Keeps the name of a room that is listed by its own id.
    pub async fn note_name(&self, room: &Room) -> Result<()> {
        if room.kind == RoomKind::Direct {
            self.note_person(room);
            return Ok(());
        }
        let name = shorten(&room.name, NAME_CHARS);
        let is_news = {
            let (configured, kept) = (self.configured.borrow(), self.kept.borrow());
            let known = kept.added.iter().chain(&kept.named).chain(&*configured).find(|known| self.same(known, room));
            !name.is_empty() && known.is_some_and(|known| known.name != name)
        };
        if !is_news {
            return Ok(());
        }
        self.change(|kept| {
            let is_configured = |known: &Room| self.configured.borrow().iter().any(|each| self.same(each, known));
            kept.named.retain(|known| !self.same(known, room) && is_configured(known));
            match kept.added.iter_mut().find(|known| self.same(known, room)) {
                Some(added) => added.name = name,
                None => kept.named.push(Room::group(&room.id, name)),
            }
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
        let mut added = room.clone();
        if room.kind == RoomKind::Direct {
            self.note_person(room);
            added.name.clear();
        }
        self.change(|kept| {
            self.remove(kept, room);
            kept.added.push(added);
        })
        .await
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
