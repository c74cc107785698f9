//! What guests have on disk: a directory each under a bot's `conversations/`, made when something is first put there.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use insula_core::{ConversationId, Result, limits};
use insula_store::sync_directory;

use crate::files::{self, explain};

const CONVERSATIONS: &str = "conversations";
const PRIVATE: &str = "private";
/// Of a private folder, for an export. A plugin chooses how deep and how large its files are.
const READ_DEPTH: usize = 32;
const READ_BYTES: usize = 64 << 20;

/// Takes a file's path and its content.
type Reader<'a> = dyn FnMut(&str, Result<Vec<u8>>) -> Result<()> + 'a;

/// Named by a hash, since an id can be too long for a name, and two can differ only in letter case.
fn directory(bot: &Path, guest: &ConversationId) -> PathBuf {
    bot.join(CONVERSATIONS).join(files::revision(guest.as_str()))
}

pub(crate) fn memory(bot: &Path, guest: &ConversationId) -> PathBuf {
    directory(bot, guest).join("memory")
}

/// What a Persona sees as `/private` in that conversation.
pub(crate) fn private_folder(bot: &Path, guest: &ConversationId, plugin: &str) -> PathBuf {
    directory(bot, guest).join(PRIVATE).join(plugin)
}

/// Each path begins with its plugin's id. No link is followed. Blocks.
pub(crate) fn each_private_file(bot: &Path, guest: &ConversationId, take: &mut Reader<'_>) -> Result<()> {
    let path = directory(bot, guest).join(PRIVATE);
    match Dir::open_ambient_dir(&path, cap_std::ambient_authority()) {
        Err(why) if why.kind() == io::ErrorKind::NotFound => Ok(()),
        opened => each_file_in(&opened.map_err(|why| explain(&path, why))?, "", take),
    }
}

fn each_file_in(folder: &Dir, prefix: &str, take: &mut Reader<'_>) -> Result<()> {
    for entry in folder.entries().map_err(|why| explain(Path::new(prefix), why))?.flatten() {
        let path = format!("{prefix}{}", entry.file_name().to_string_lossy());
        let unread = |why| explain(Path::new(&path), why);
        let Ok(facts) = entry.metadata() else { continue };
        if facts.is_file() {
            let fits = limits::fits(&path, facts.len().try_into().unwrap_or(usize::MAX), READ_BYTES);
            take(&path, fits.and_then(|()| folder.read(entry.file_name()).map_err(unread)))?;
        } else if facts.is_dir() {
            let fits = limits::at_most("levels of folders", path.split('/').count(), READ_DEPTH);
            match fits.and_then(|()| entry.open_dir().map_err(unread)) {
                Ok(inside) => each_file_in(&inside, &format!("{path}/"), take)?,
                Err(why) => take(&path, Err(why))?,
            }
        }
    }
    Ok(())
}

/// A Persona's, in every conversation that has a directory. Blocks.
pub(crate) fn remove_private_folders(bot: &Path, plugin: &str) -> Result<()> {
    let mut guests = files::inside(&bot.join(CONVERSATIONS)).filter(|guest| guest.is_dir());
    guests.try_for_each(|guest| files::remove_directory(&guest.join(PRIVATE).join(plugin)))
}

/// A removal that outlasts a power cut. Blocks.
pub(crate) fn remove(bot: &Path, guests: &[ConversationId]) -> Result<()> {
    guests.iter().try_for_each(|guest| files::remove_directory(&directory(bot, guest)))?;
    let all = bot.join(CONVERSATIONS);
    if all.exists() { sync_directory(&all).map_err(|why| explain(&all, why)) } else { Ok(()) }
}
