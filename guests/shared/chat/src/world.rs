//! The plugin that a [`Platform`] makes.

use std::cell::RefCell;

use insula_sdk::websocket::Socket;
use insula_sdk::{
    Notice, OutsideCheck, PageContent, Pair, Plugin, Projection, Prompt, QueuedCandidate, Request, Result, Tool, spawn,
};
use serde_json::Value;

use crate::chat::{Chat, Dialect, IDENTITY_KEY};
use crate::roster::Roster;
use crate::{Platform, RoomKind, page, prompts, stored};

pub struct World<P> {
    platform: P,
    chat: Chat,
    /// As last read, and the same without those that are read here.
    settings: RefCell<(Value, Value)>,
}

impl<P: Platform> Default for World<P> {
    fn default() -> Self {
        let dialect = Dialect { name: P::NAME, label: P::LABEL, fold: P::fold, reply_to: P::reply_to };
        let roster = Roster::new(P::fold, P::groups_in);
        Self { platform: P::default(), chat: Chat::new(dialect, roster), settings: RefCell::default() }
    }
}

/// None if the setting is absent.
fn ids_in(list: Option<Value>) -> Option<Vec<String>> {
    let id = |id: &Value| id.as_str().map_or_else(|| id.to_string(), |id| id.trim().into());
    Some(list?.as_array()?.iter().map(id).filter(|id| !id.is_empty()).collect())
}

impl<P: Platform> World<P> {
    /// Says whether the lists or the routing, and nothing else, have changed.
    fn read_settings(&self) -> Result<bool> {
        let all: Value = insula_sdk::settings()?;
        let mut rest = all.clone();
        let mut take = |setting: &str| rest.as_object_mut()?.remove(setting);
        let [groups, people, owners] = [P::GROUPS_SETTING, "people", "owners"].map(|setting| ids_in(take(setting)));
        self.chat.is_shared.set(take("conversations").is_some_and(|how| how == "shared"));
        let people: Vec<_> = people.iter().chain(&owners).flatten().cloned().collect();
        self.chat.roster.configure(&groups.unwrap_or_default(), &people);
        self.chat.owners.configure(owners);
        let (all_before, rest_before) = self.settings.replace((all.clone(), rest.clone()));
        Ok(all != all_before && rest == rest_before)
    }

    /// Of a World that was in use before there were owners: its only person, who has had the operator's conversation
    /// all along. Where only others have written, that one may have been listed just now, and could be anybody.
    async fn heir(&self) -> Result<Option<String>> {
        let Ok([only]) = <[String; 1]>::try_from(self.chat.listed(RoomKind::Direct)) else { return Ok(None) };
        let heard = [stored::people_heard(None).await?, stored::people_heard(Some(only.clone())).await?].concat();
        let is_known = heard.is_empty() || heard.iter().any(|id| P::fold(id) == P::fold(&only));
        Ok(is_known.then_some(only))
    }

    /// For the page. The names are in their conversations' events alone, and so are erased with them.
    async fn recall_names(&self) {
        stored::groups_heard().await.unwrap_or_default().iter().for_each(|room| self.chat.roster.note_name(room));
        for id in self.chat.listed(RoomKind::Direct).iter().take(page::LISTED_SHOWN) {
            if let Ok(Some(room)) = stored::room_of_person(id).await {
                self.chat.roster.note_name(&room);
            }
        }
    }
}

impl<P: Platform> Plugin for World<P> {
    fn tools(&'static self) -> Vec<Tool> {
        self.platform.tools(&self.chat)
    }

    fn prompts(&'static self) -> Vec<Prompt> {
        prompts::all::<P>()
    }

    async fn variables(&'static self) -> Option<Vec<Pair>> {
        Some(prompts::variables(&self.chat))
    }

    async fn start(&'static self) -> Result<()> {
        let chat = &self.chat;
        self.read_settings()?;
        chat.identity.replace(insula_sdk::load(IDENTITY_KEY).await?);
        let was_in_use = chat.roster.load().await? || chat.identity.borrow().is_some();
        chat.owners.load(async || if was_in_use { self.heir().await } else { Ok(None) }).await?;
        chat.follow_lists().await;
        Ok(())
    }

    async fn run(&'static self) -> Result<()> {
        let connect = async || {
            let Err(down) = self.platform.connect(&self.chat).await;
            down
        };
        spawn(self.recall_names());
        self.chat.link.keep_up(connect).await;
        Ok(())
    }

    async fn settings_changed(&'static self) -> Result<()> {
        if self.read_settings()? && self.chat.is_online() {
            self.platform.lists_changed(&self.chat).await;
        } else {
            self.chat.reconnect();
        }
        self.chat.follow_lists().await;
        Ok(())
    }

    async fn stop(&'static self) -> Result<Vec<OutsideCheck>> {
        self.chat.link.stop();
        self.chat.typing.end_all();
        self.chat.voice.stop().await;
        self.platform.stop(&self.chat).await;
        Ok(Vec::new())
    }

    async fn notify(&'static self, notice: Notice) -> Result<()> {
        let Self { platform, chat, .. } = self;
        platform.notify(chat, &notice).await?;
        match (notice, P::TYPING_PERIOD) {
            (Notice::TurnEnded(turn), _) => chat.typing.end_for(&turn.cursors),
            (Notice::Delivered(cursors), Some(period)) => {
                let metas = stored::metas_at(&cursors).await?.into_iter();
                for (cursor, meta) in metas.filter(|(_, meta)| meta.addressed && chat.listens(&meta.room)) {
                    let room = meta.room;
                    let Some(serial) = chat.typing.begin(&room, cursor) else { continue };
                    spawn(chat.typing.keep(serial, period, async move || platform.show_typing(chat, &room).await));
                }
            }
            _ => {}
        }
        Ok(())
    }

    async fn project(&'static self, _projector: String, candidates: Vec<QueuedCandidate>) -> Result<Vec<Projection>> {
        self.platform.project(candidates)
    }

    async fn serve_socket(&'static self, request: Request, socket: Socket) -> Result<()> {
        self.platform.serve_socket(&self.chat, request, socket).await
    }

    async fn page(&'static self, language: String) -> Result<PageContent> {
        Ok(page::content(&self.platform, &self.chat, &language))
    }

    async fn act(&'static self, key: String, arguments: String, language: String) -> Result<String> {
        Ok(page::act(&self.platform, &self.chat, &key, &arguments, &language).await?.pick(&language))
    }

    async fn clear(&'static self, key: String, language: String) -> Result<String> {
        Ok(page::clear(&self.chat, &key)?.pick(&language))
    }
}
