//! Each conversation's Memory: plain files that a person can edit, with their history in the bot's database.

mod directory;
mod file_memory;
mod from_git;
mod guest;
mod memories;
mod recorder;
#[cfg(test)]
mod tests;
mod to_git;

pub(crate) use file_memory::FileMemory;
pub(crate) use from_git::read_repository;
pub(crate) use memories::BotMemories;
pub use to_git::unpack_repository;
