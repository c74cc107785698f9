//! What a guest can reach of Memory, on a real directory.

use std::fs;
use std::sync::Arc;

use bytes::Bytes;
use insula_core::{ConversationId, ErrorKind, Memories, Memory, Write};
use tempfile::TempDir;

use super::BotMemories;
use crate::defaults::{GUEST_MEMORY_BYTES, GUEST_MEMORY_FILE_BYTES, GUEST_MEMORY_FILES};
use crate::files::inside;

struct Rig {
    bot: TempDir,
    memories: BotMemories,
}

fn id(key: &str) -> ConversationId {
    ConversationId::of_guest("chat", key)
}

fn bytes(text: &'static str) -> Bytes {
    text.into()
}

async fn paths(memory: &dyn Memory) -> Vec<String> {
    memory.files().await.unwrap().into_iter().map(|file| file.path).collect()
}

impl Rig {
    async fn new() -> Self {
        let bot = tempfile::tempdir().unwrap();
        fs::create_dir(bot.path().join("memory")).unwrap();
        let memories = BotMemories::new(bot.path().into(), insula_store::in_memory().unwrap());
        memories.protect(&["CONSTITUTION.md".into(), "./soul/core.md".into(), "MISSING.md".into()]);
        for path in ["CONSTITUTION.md", "soul/core.md", "shared/menu/today.md"] {
            memories.main().write(path, bytes("for all")).await.unwrap();
        }
        for path in ["diary.md", "soul/doubts.md", "shared-not/x.md"] {
            memories.main().write(path, bytes("private")).await.unwrap();
        }
        Self { bot, memories }
    }

    async fn guest(&self, key: &str) -> Arc<dyn Memory> {
        let meet = Write::Meet { conversation: id(key), name: String::new() };
        self.memories.store().commit([meet].into()).await.unwrap();
        self.memories.of(&id(key))
    }

    fn directories(&self) -> usize {
        inside(&self.bot.path().join("conversations")).count()
    }
}

#[tokio::test]
async fn a_guest_reads_the_protected_files_and_the_shared_folder_and_nothing_else() {
    let rig = Rig::new().await;
    let guest = rig.guest("al").await;
    assert_eq!(paths(&*guest).await, ["CONSTITUTION.md", "shared/menu/today.md", "soul/core.md"]);
    for path in ["CONSTITUTION.md", " ./constitution.MD", "soul\\core.md", "Shared//menu/today.md"] {
        assert_eq!(guest.read_text(path).await.unwrap(), "for all", "{path}");
    }
    for path in ["diary.md", "soul/doubts.md", "shared-not/x.md", "shared/../diary.md", "../../../memory/diary.md"] {
        assert!(guest.read(path).await.is_err(), "{path}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn neither_a_link_nor_another_letter_case_leads_to_a_private_file() {
    let rig = Rig::new().await;
    let (guest, main) = (rig.guest("al").await, rig.bot.path().join("memory"));
    for path in ["SHARED/diary.md", "constitution.md"] {
        rig.memories.main().write(path, bytes("private")).await.unwrap();
    }
    for (link, target) in [("shared/file.md", "../diary.md"), ("shared/folder", "../soul"), ("MISSING.md", "diary.md")]
    {
        std::os::unix::fs::symlink(target, main.join(link)).unwrap();
    }
    assert_eq!(paths(&*guest).await, ["CONSTITUTION.md", "shared/menu/today.md", "soul/core.md"]);
    assert_eq!(guest.read_text("constitution.md").await.unwrap(), "for all");
    for path in ["SHARED/diary.md", "shared/file.md", "shared/folder/doubts.md", "MISSING.md"] {
        assert!(guest.read(path).await.is_err(), "{path}");
    }
    fs::remove_dir_all(main.join("shared")).unwrap();
    std::os::unix::fs::symlink("soul", main.join("shared")).unwrap();
    assert_eq!(paths(&*guest).await, ["CONSTITUTION.md", "soul/core.md"]);
    assert!(guest.read("shared/doubts.md").await.is_err());
}

#[tokio::test]
async fn a_guest_changes_none_of_those_under_any_spelling() {
    let rig = Rig::new().await;
    let guest = rig.guest("al").await;
    guest.write("own.md", bytes("mine")).await.unwrap();
    let before = rig.memories.main().files().await.unwrap();
    let protected =
        ["CONSTITUTION.md", "./constitution.md ", "CONſTITUTION.md", "CONSTITUTION.md/x", "Soul\\Core.md", "soul"];
    for path in protected.into_iter().chain(["shared", "shared/new.md", "SHARED/menu/today.md", " shared / x"]) {
        let changes = [
            guest.write(path, bytes("changed")).await,
            guest.rename(path, "taken.md").await,
            guest.rename("own.md", path).await,
            guest.delete(path).await,
        ];
        assert_eq!(changes.map(|change| change.map_err(|why| why.kind)), [Err(ErrorKind::Denied); 4], "{path}");
    }
    assert_eq!(rig.memories.main().files().await.unwrap(), before);
    assert_eq!(paths(&*rig.memories.own(&id("al"))).await, ["own.md"]);
}

#[tokio::test]
async fn a_guest_who_has_stored_nothing_has_no_directory() {
    let rig = Rig::new().await;
    let guest = rig.guest("al").await;
    guest.write("MISSING.md", bytes("a first constitution")).await.unwrap();
    for outcome in
        [guest.read("MISSING.md").await.map(drop), guest.delete("a.md").await, guest.rename("a.md", "b.md").await]
    {
        assert_eq!(outcome.unwrap_err().kind, ErrorKind::NotFound);
    }
    assert!(guest.write("big", vec![0; GUEST_MEMORY_FILE_BYTES + 1].into()).await.is_err());
    assert!(rig.memories.own(&id("al")).versions(None, None, 10).await.unwrap().is_empty());
    assert_eq!(rig.directories(), 0);
}

#[tokio::test]
async fn each_guest_has_files_and_a_history_of_their_own() {
    let rig = Rig::new().await;
    let long = "長".repeat(85);
    let keys = ["al", "AL", "..", long.as_str()];
    for key in keys {
        rig.guest(key).await.write("diary.md", key.to_owned().into()).await.unwrap();
    }
    for key in keys {
        let own = rig.memories.own(&id(key));
        own.edit("diary.md", None, None).await.unwrap();
        let versions = own.versions(None, None, 10).await.unwrap();
        assert_eq!(versions.len(), 2);
        own.restore(versions[1].id.clone(), None).await.unwrap();
        assert_eq!(rig.guest(key).await.read_text("diary.md").await.unwrap(), key);
    }
    assert_eq!(rig.directories(), keys.len());
    assert_eq!(rig.memories.main().read_text("diary.md").await.unwrap(), "private");
}

#[tokio::test]
async fn a_guests_memory_is_bounded_in_files_and_in_bytes() {
    let rig = Rig::new().await;
    let (many, large) = (rig.guest("many").await, rig.guest("large").await);
    many.write("0", bytes("x")).await.unwrap();
    (1..GUEST_MEMORY_FILES - 1)
        .for_each(|name| fs::write(rig.memories.directory(&id("many")).join(name.to_string()), "x").unwrap());
    many.write("the last", bytes("x")).await.unwrap();
    assert_eq!(many.write("one more", bytes("x")).await.unwrap_err().kind, ErrorKind::Limit);
    for name in 0..GUEST_MEMORY_BYTES / GUEST_MEMORY_FILE_BYTES {
        large.write(&name.to_string(), vec![0; GUEST_MEMORY_FILE_BYTES].into()).await.unwrap();
    }
    assert_eq!(large.write("one more", bytes("x")).await.unwrap_err().kind, ErrorKind::Limit);
}

#[tokio::test]
async fn whoever_still_holds_an_erased_memory_cannot_write_into_the_next() {
    let rig = Rig::new().await;
    let (old, other) = (rig.guest("al").await, rig.guest("bo").await);
    for guest in [&old, &other] {
        guest.write("note.md", bytes("old")).await.unwrap();
    }
    rig.memories.store().commit([Write::Erase(id("al"))].into()).await.unwrap();
    rig.memories.erase(vec![id("al")]).await.unwrap();
    let new = rig.guest("al").await;
    assert_eq!(old.write("late.md", bytes("old")).await.unwrap_err().kind, ErrorKind::NotFound);
    assert_eq!((rig.directories(), other.read_text("note.md").await.unwrap()), (1, "old".into()));
    new.write("new.md", bytes("new")).await.unwrap();
    assert_eq!(paths(&*rig.memories.own(&id("al"))).await, ["new.md"]);
}
