//! The Memory of each of a bot's conversations. Nothing is held of a guest's that nobody is using.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use insula_core::{ConversationId, Memories, Memory, Result};
use insula_store::BotStore;
use parking_lot::Mutex;

use super::directory::Root;
use super::file_memory::FileMemory;
use super::guest::{GuestMemory, Overlay};
use super::recorder::Recorder;
use crate::files;
use crate::home::guests;

type SharedRecorder = tokio::sync::Mutex<Recorder>;

pub(crate) struct BotMemories {
    /// The bot's directory.
    bot: PathBuf,
    store: Arc<dyn BotStore>,
    main: Arc<FileMemory>,
    overlay: Arc<Overlay>,
    /// A guest and the operator share one, so that their changes are in one order. A change under way keeps it alive.
    recorders: Mutex<HashMap<ConversationId, Weak<SharedRecorder>>>,
}

impl BotMemories {
    /// Reads and writes nothing yet.
    pub fn new(bot: PathBuf, store: Arc<dyn BotStore>) -> Self {
        let (root, history) = (Root::of_main(bot.join("memory")), store.memory_history(&ConversationId::MAIN));
        let recorder = Arc::new(SharedRecorder::new(Recorder::new(root.clone(), history.clone())));
        let main = Arc::new(FileMemory::new(bot.clone(), root, history, recorder));
        Self { bot, store, overlay: Arc::new(Overlay::of(main.clone())), main, recorders: Mutex::default() }
    }

    /// Where their histories are.
    pub fn store(&self) -> &Arc<dyn BotStore> {
        &self.store
    }

    pub fn main(&self) -> &Arc<FileMemory> {
        &self.main
    }

    /// The files that the Persona protects, which guests can read.
    pub fn protect(&self, paths: &[String]) {
        self.overlay.protect(paths);
    }

    pub fn directory(&self, conversation: &ConversationId) -> PathBuf {
        if conversation.is_main() { self.bot.join("memory") } else { guests::memory(&self.bot, conversation) }
    }

    /// A conversation's own files, with nothing laid over them.
    pub fn own(&self, conversation: &ConversationId) -> Arc<FileMemory> {
        if conversation.is_main() { self.main.clone() } else { Arc::new(self.of_guest(conversation)) }
    }

    pub fn refuse_change(&self, conversation: &ConversationId, path: &str) -> Result<()> {
        if conversation.is_main() { Ok(()) } else { self.overlay.refuse_change(path) }
    }

    fn of_guest(&self, guest: &ConversationId) -> FileMemory {
        let (root, history) = (Root::of_guest(self.directory(guest)), self.store.memory_history(guest));
        let mut recorders = self.recorders.lock();
        recorders.retain(|_, recorder| recorder.strong_count() > 0);
        let recorder = recorders.get(guest).and_then(Weak::upgrade);
        let recorder =
            recorder.unwrap_or_else(|| Arc::new(SharedRecorder::new(Recorder::new(root.clone(), history.clone()))));
        recorders.insert(guest.clone(), Arc::downgrade(&recorder));
        FileMemory::new(self.bot.clone(), root, history, recorder)
    }

    /// Deletes the directories of guests that have been forgotten. Whoever still holds their Memory cannot change it.
    pub async fn erase(&self, forgotten: Vec<ConversationId>) -> Result<()> {
        for guest in &forgotten {
            let in_use = self.recorders.lock().remove(guest).and_then(|recorder| recorder.upgrade());
            if let Some(recorder) = in_use {
                recorder.lock().await.close();
            }
        }
        let bot = self.bot.clone();
        files::blocking(move || guests::remove(&bot, &forgotten)).await
    }
}

impl Memories for BotMemories {
    fn of(&self, conversation: &ConversationId) -> Arc<dyn Memory> {
        if conversation.is_main() {
            return self.main.clone();
        }
        Arc::new(GuestMemory { own: self.of_guest(conversation), overlay: self.overlay.clone() })
    }
}
