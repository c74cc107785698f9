//! The tools for Memory. The host checks paths and keeps the history.

mod edit;
mod glob;
mod readers;
mod search;

use futures::lock::Mutex;
use insula_sdk::{Error, NewAttachment, Result, Tool, ToolResult, ToolTag, attachments, memory};
use schemars::JsonSchema;
use serde::Deserialize;

use self::readers::{Readers, same_path};
use crate::constitution::CONSTITUTION;
use crate::settings::{Settings, within_window};
use crate::tool_names::{READING, WRITING};
use crate::{sessions, text};

/// They must fit into one value of the state.
const MOST_UNREAD: usize = 500;

#[derive(Deserialize, JsonSchema)]
struct Read {
    path: String,
    /// Line to start at.
    line: Option<usize>,
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Write {
    path: String,
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Edit {
    path: String,
    old: String,
    new: String,
    all: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct Move {
    path: String,
    to: String,
}

#[derive(Deserialize, JsonSchema)]
struct Delete {
    path: String,
}

#[derive(Deserialize, JsonSchema)]
struct Save {
    /// The log:… of a [blob] line.
    handle: String,
    path: String,
}

#[derive(Default)]
pub struct Memory {
    /// Held for the whole of each call, because the main session and forks call at the same time.
    readers: Mutex<Readers>,
}

impl Memory {
    /// What a fork has changed and the main session has not read since.
    pub async fn unread(&self) -> Vec<String> {
        self.readers.lock().await.unread_by(sessions::MAIN).take(MOST_UNREAD).collect()
    }

    pub async fn resume(&self, unread: &[String]) {
        *self.readers.lock().await = Readers::with_unread(unread);
    }

    pub fn tools(&'static self) -> Vec<Tool> {
        let [read, list, glob, grep] = READING;
        let reading = [
            Tool::new(read, "Reads a Memory file.", move |input, call| self.read(input, call.session)),
            Tool::new(list, "Lists Memory files.", |input, _| search::list(input)),
            Tool::new(glob, "Finds files by a pattern like people/*.md.", |input, _| search::glob(input)),
            Tool::new(grep, "Searches Memory for text or a regex.", |input, _| search::grep(input)),
        ];
        let [write, edit, append, rename, delete, save] = WRITING;
        let writing = [
            Tool::new(write, "Creates or replaces a file.", move |input, call| self.write(input, call.session)),
            Tool::new(edit, "Replaces exact text in a file.", move |input, call| self.edit(input, call.session)),
            Tool::new(append, "Adds lines to a file, or creates it.", move |input, call| {
                self.append(input, call.session)
            }),
            Tool::new(rename, "Moves a file.", move |input, call| self.rename(input, call.session)),
            Tool::new(delete, "Deletes a file.", move |input, call| self.delete(input, call.session)),
            Tool::new(save, "Keeps an attachment as a file.", move |input, call| self.save(input, call.session)),
        ];
        let reading = reading.into_iter().map(|tool| tool.tag(ToolTag::Read));
        reading.chain(writing.into_iter().map(|tool| tool.tag(ToolTag::Write))).collect()
    }

    async fn read(&self, Read { path, line, offset }: Read, session: String) -> Result<ToolResult> {
        let mut readers = self.readers.lock().await;
        // Learning that the file has gone counts too.
        readers.read(&path, &session);
        match memory::read_text(path.clone()).await {
            Ok(whole) => {
                let offset = offset.filter(|offset| *offset > 0);
                let offset = offset.unwrap_or_else(|| edit::offset_of_line(&whole, line.unwrap_or(1)));
                Ok(text::page(&whole, offset, Settings::now()?.page_chars()).into())
            }
            Err(why @ Error::Invalid(_)) => {
                if !exists(&path).await? {
                    return Err(why);
                }
                let attachment = NewAttachment::stored(format!("mem:{path}"), "");
                Ok(ToolResult { attachments: vec![attachment], ..ToolResult::from("This file is not text.") })
            }
            Err(why) => Err(why),
        }
    }

    async fn write(&self, Write { path, text }: Write, session: String) -> Result<String> {
        let mut readers = self.readers.lock().await;
        readers.may_replace(&path, &session)?;
        store(&path, text, &session).await?;
        readers.changed(&path, &session);
        Ok(format!("Wrote {path}."))
    }

    async fn edit(&self, Edit { path, old, new, all }: Edit, session: String) -> Result<String> {
        let mut readers = self.readers.lock().await;
        let (edited, count) = edit::replace(&memory::read_text(path.clone()).await?, &old, &new, all == Some(true))?;
        store(&path, edited, &session).await?;
        readers.changed(&path, &session);
        Ok(format!("Replaced {count} in {path}."))
    }

    async fn append(&self, Write { path, text }: Write, session: String) -> Result<String> {
        let mut readers = self.readers.lock().await;
        let before = match memory::read_text(path.clone()).await {
            Err(Error::NotFound(_)) => String::new(),
            other => other?,
        };
        store(&path, edit::append(before, &text), &session).await?;
        readers.changed(&path, &session);
        Ok(format!("Added to {path}."))
    }

    async fn rename(&self, Move { path, to }: Move, session: String) -> Result<String> {
        let mut readers = self.readers.lock().await;
        memory::rename(path.clone(), to.clone()).await?;
        readers.moved(&path, &to, &session);
        Ok(format!("Moved {path} to {to}."))
    }

    async fn delete(&self, Delete { path }: Delete, session: String) -> Result<String> {
        let mut readers = self.readers.lock().await;
        readers.may_replace(&path, &session)?;
        memory::delete(path.clone()).await?;
        readers.deleted(&path);
        Ok(format!("Deleted {path}."))
    }

    async fn save(&self, Save { handle, path }: Save, session: String) -> Result<String> {
        let blob = attachments::read(handle.trim().to_owned()).await?;
        let mut readers = self.readers.lock().await;
        if same_path(&path, CONSTITUTION) || exists(&path).await? {
            return Err(Error::Invalid(format!("{path} exists; choose another path")));
        }
        let size = blob.bytes.len();
        memory::write(path.clone(), blob.bytes).await?;
        readers.changed(&path, &session);
        Ok(format!("Saved {size} bytes of {}. Its handle is mem:{path}", blob.mime))
    }
}

async fn exists(path: &str) -> Result<bool> {
    Ok(memory::files().await?.iter().any(|file| same_path(&file.path, path)))
}

async fn store(path: &str, text: String, session: &str) -> Result<()> {
    if same_path(path, CONSTITUTION) {
        check_constitution(&text, session).await?;
    }
    memory::write(path.into(), text.into_bytes()).await
}

/// Emptying the constitution would be deleting it, and one that outgrew the window would stop the bot.
async fn check_constitution(text: &str, session: &str) -> Result<()> {
    if [sessions::TIDY, sessions::COGNITION].contains(&session) {
        return Err(Error::Denied(format!("{CONSTITUTION} cannot be changed in the background")));
    }
    if text.trim().is_empty() {
        return Err(Error::Denied(format!("{CONSTITUTION} cannot be emptied")));
    }
    let before = memory::read_text(CONSTITUTION.into()).await.map_or(0, |before| before.chars().count());
    let limit = within_window(Settings::now()?.constitution_chars);
    if text.chars().count() > limit.max(before) {
        return Err(Error::Limit(format!("{CONSTITUTION} may have {limit} characters; put details in other files")));
    }
    Ok(())
}
