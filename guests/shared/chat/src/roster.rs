//! Who is listened to: those in the settings, and those that the operator added on the page.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use futures::lock::Mutex;
use insula_sdk::text::shorten;
use insula_sdk::{Error, Result, mount};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text::NAME_CHARS;
use crate::{Room, RoomKind};

const KEY: &str = "roster";
const PEOPLE_SETTING: &str = "people";
const STRANGERS: usize = 20;
const ADDED: usize = 1000;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Kept {
    added: Vec<Room>,
    /// Rooms that wrote and are not listed, newest first.
    strangers: Vec<Room>,
    /// What the rooms in the settings were called when they last wrote.
    #[serde(default)]
    named: Vec<Room>,
}

pub struct Roster {
    groups_setting: &'static str,
    fold: fn(&str) -> String,
    groups_in: fn(&str) -> Vec<String>,
    configured: RefCell<Vec<Room>>,
    kept: RefCell<Kept>,
    changing: Mutex<()>,
}

impl Roster {
    pub fn new(groups_setting: &'static str, fold: fn(&str) -> String, groups_in: fn(&str) -> Vec<String>) -> Self {
        let (configured, kept, changing) = Default::default();
        Self { groups_setting, fold, groups_in, configured, kept, changing }
    }

    pub async fn load(&self) -> Result<()> {
        self.kept.replace(insula_sdk::load(KEY).await?.unwrap_or_default());
        Ok(())
    }

    /// Takes the two lists out of the settings.
    pub fn configure(&self, settings: &mut Value) {
        let mut rooms = Vec::new();
        for (setting, kind) in [(self.groups_setting, RoomKind::Group), (PEOPLE_SETTING, RoomKind::Direct)] {
            let list = settings.as_object_mut().and_then(|settings| settings.remove(setting)).unwrap_or_default();
            let ids = list.as_array().into_iter().flatten();
            let ids = ids.map(|id| id.as_str().map_or_else(|| id.to_string(), |id| id.trim().into()));
            let ids = ids.filter(|id| !id.is_empty());
            let ids = ids.flat_map(|id| if kind == RoomKind::Group { (self.groups_in)(&id) } else { vec![id] });
            rooms.extend(ids.map(|id| Room { kind, id, ..Room::default() }));
        }
        self.configured.replace(rooms);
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
        let names: BTreeMap<_, _> = known.map(|room| ((self.fold)(&room.id), &room.name)).collect();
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
        self.kept.borrow().added.clone()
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

    /// Keeps the name of a room that is listed by its own id.
    pub async fn note_name(&self, room: &Room) -> Result<()> {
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
                None => kept.named.push(Room { kind: room.kind, ..Room::group(&room.id, name) }),
            }
        })
        .await
    }

    pub async fn note_stranger(&self, room: &Room) -> Result<()> {
        if room.id.len() > NAME_CHARS || self.kept.borrow().strangers.iter().any(|known| self.same(known, room)) {
            return Ok(());
        }
        let room = Room { name: shorten(&room.name, NAME_CHARS), topic: None, ..room.clone() };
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
            kept.added.push(room.clone());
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
