//! Forgets guests: in the store, then their files and their lines of the log.
//!
//! Once the store has forgotten a guest, nothing else leads to the rest. So they are named in a note first, and what a
//! kill leaves undone is finished from that.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use insula_core::{ConversationId, Error, ErrorKind, Millis, Result};
use insula_store::{ConversationSummary, sync_directory};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use super::people::People;
use super::stores::Stores;
use crate::files::{self, explain};
use crate::logs::Mentions;

/// In a bot's directory. The note has a folder to itself, so that a draft of it goes too.
const FOLDER: &str = "data/erasing";
const NOTE: &str = "guests.json";
/// Idle guests that are forgotten with one pass over the log.
const BATCH: usize = 500;

#[derive(Clone, Serialize, Deserialize)]
struct Noted {
    id: ConversationId,
    name: String,
    /// Tells it from a conversation that has begun under the same id since.
    created: Option<Millis>,
    /// Only log lines are left. Any files under this id are those of somebody who has come back.
    #[serde(default)]
    files_are_gone: bool,
}

impl Noted {
    fn of(guest: &ConversationSummary) -> Self {
        Self { id: guest.id.clone(), name: guest.name.clone(), created: guest.created, files_are_gone: false }
    }
}

/// Takes a bot's directory.
pub(super) fn is_unfinished(bot: &Path) -> bool {
    bot.join(FOLDER).exists()
}

pub(super) struct Erasing {
    stores: Stores,
    /// There is one note.
    one_at_a_time: Mutex<()>,
}

impl Erasing {
    pub fn of(stores: Stores) -> Self {
        Self { stores, one_at_a_time: Mutex::default() }
    }

    fn folder(&self) -> PathBuf {
        self.stores.directory().join(FOLDER)
    }

    /// With all that are linked with it. Returns those that went.
    pub async fn forget(&self, id: &ConversationId) -> Result<Vec<ConversationId>> {
        if id.is_main() {
            return Err(Error::invalid(
                "`main` is the operator's own conversation and cannot be forgotten; clear its session, its stored data \
                 and its Memory, or remove the bot",
            ));
        }
        self.stores.conversation(id).await?;
        self.forget_people(vec![People::by(&self.stores.core.links()).person(id)], None).await
    }

    /// A person is idle only if all their conversations are. The owner's accounts stay, or they would lose their link
    /// and the owner would become a guest. Returns how many conversations went.
    pub async fn forget_idle(&self, before: Millis) -> Result<u64> {
        let (mut forgotten, mut after) = (0, None);
        loop {
            let idle = self.stores.store.idle_guests(before, after, BATCH).await?;
            let Some(last) = idle.last() else { return Ok(forgotten) };
            after = Some(last.clone());
            let (by_links, mut people, mut seen) = (People::by(&self.stores.core.links()), Vec::new(), HashSet::new());
            for id in idle {
                if !seen.contains(&id) {
                    let person = by_links.person(&id);
                    seen.extend(person.iter().cloned());
                    people.extend((!by_links.is_owner(&person)).then_some(person));
                }
            }
            forgotten += self.forget_people(people, Some(before)).await?.len() as u64;
        }
    }

    /// Does what a kill or a fault has left undone. A guest whom the store still has was not touched, and stays.
    pub async fn finish(&self) -> Result<()> {
        let _turn = self.one_at_a_time.lock().await;
        if is_unfinished(&self.stores.directory()) {
            self.remove_traces(self.left_over().await?).await?;
        }
        Ok(())
    }

    async fn forget_people(
        &self,
        people: Vec<Vec<ConversationId>>,
        if_idle_since: Option<Millis>,
    ) -> Result<Vec<ConversationId>> {
        if people.is_empty() {
            return Ok(Vec::new());
        }
        let _turn = self.one_at_a_time.lock().await;
        let (mut erased, doomed) = (self.left_over().await?, self.stores.conversations(&people.concat()).await?);
        // On a full disk, forgetting is what makes room, so it goes on without the note.
        if let Err(why) = self.note(erased.iter().cloned().chain(doomed.iter().map(Noted::of)).collect()).await {
            tracing::warn!(bot = self.stores.bot, "a kill while guests are forgotten would leave their files: {why}");
        }
        let (mut forgotten, mut kept_asleep, mut outcome) = (Vec::new(), Vec::new(), Ok(()));
        'all: for person in &people {
            // Read again, since somebody may have written while those before them were forgotten.
            let members = self.stores.conversations(person).await?;
            if if_idle_since.is_some_and(|time| !members.iter().all(|member| self.is_idle(member, time))) {
                continue;
            }
            // The farthest first, so that after a kill the links still lead to all that are left.
            for member in members.iter().rev() {
                match self.stores.core.forget(&member.id).await {
                    Ok(guard) => kept_asleep.push(guard),
                    Err(why) if why.kind == ErrorKind::NotFound => continue,
                    Err(why) => {
                        outcome = Err(why);
                        break 'all;
                    }
                }
                erased.push(Noted::of(member));
                forgotten.push(member.id.clone());
            }
        }
        self.stores.shared.changed();
        self.remove_traces(erased).await?;
        forgotten.reverse();
        outcome.map(|()| forgotten)
    }

    fn is_idle(&self, guest: &ConversationSummary, since: Millis) -> bool {
        guest.last_activity < Some(since) && self.stores.core.presence(&guest.id).is_none()
    }

    async fn note(&self, guests: Vec<Noted>) -> Result<()> {
        let folder = self.folder();
        let written = files::blocking(move || {
            files::write(&folder.join(NOTE), serde_json::to_vec(&guests).unwrap_or_default())?;
            folder.parent().map_or(Ok(()), sync_directory).map_err(|why| explain(&folder, why))
        });
        written.await
    }

    /// Of those in the note, the ones that the store has forgotten.
    async fn left_over(&self) -> Result<Vec<Noted>> {
        let path = self.folder().join(NOTE);
        let read = files::blocking(move || match std::fs::read(&path) {
            Err(why) if why.kind() == std::io::ErrorKind::NotFound => Ok(Vec::new()),
            bytes => Ok(serde_json::from_slice(&bytes.map_err(|why| explain(&path, why))?).unwrap_or_default()),
        });
        let (noted, mut gone): (Vec<Noted>, _) = (read.await?, Vec::new());
        for guest in noted.into_iter().filter(|guest| !guest.id.is_main()) {
            if self.stores.store.conversation(guest.id.clone()).await?.is_none_or(|now| now.created != guest.created) {
                gone.push(guest);
            }
        }
        Ok(gone)
    }

    /// Marks each guest whose files are gone.
    async fn remove_files(&self, erased: &mut [Noted]) -> Result<()> {
        let memories = &self.stores.memories;
        let left = erased.iter().filter(|guest| !guest.files_are_gone).map(|guest| guest.id.clone()).collect();
        let are_all_gone = memories.erase(left).await.is_ok();
        let mut outcome = Ok(());
        for guest in erased.iter_mut().filter(|guest| !guest.files_are_gone) {
            let removed = if are_all_gone { Ok(()) } else { memories.erase(vec![guest.id.clone()]).await };
            guest.files_are_gone = removed.is_ok();
            outcome = outcome.and(removed);
        }
        outcome
    }

    /// The note goes last.
    async fn remove_traces(&self, mut erased: Vec<Noted>) -> Result<()> {
        let mut mentions = Mentions::of(&self.stores.bot, erased.iter().map(|guest| &guest.id));
        erased.iter().for_each(|guest| mentions.add_name(&guest.id, &guest.name));
        let (logs, folder, is_anyone) = (self.stores.shared.logs.clone(), self.folder(), !erased.is_empty());
        let had_files = erased.iter().any(|guest| !guest.files_are_gone);
        let removed = self.remove_files(&mut erased).await;
        // A note that cannot be brought up to date would cost whoever comes back their new files.
        let is_misleading = had_files && self.note(erased).await.is_err() && removed.is_ok();
        let left = if is_misleading {
            "a forgotten guest's log lines remain, and go only when the log is cleared"
        } else {
            "a forgotten guest's files or log lines remain, and are tried again hourly"
        };
        let finished = files::blocking(move || {
            let unlogged = if is_anyone { logs.erase(&mentions) } else { Ok(()) };
            let outcome = removed.and(unlogged);
            if outcome.is_ok() || is_misleading {
                files::remove_directory(&folder)?;
                folder.parent().map_or(Ok(()), sync_directory).map_err(|why| explain(&folder, why))?;
            }
            outcome
        });
        finished.await.map_err(|why| why.context(left))
    }
}
