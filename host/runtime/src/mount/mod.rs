//! Keeps a bot's Persona and Worlds as their settings say. Where it makes sense, `persona` can stand for a World's id.
//!
//! `plan` decides and `apply` acts. Every change, whether by `commands` or to `follow` an edit, goes through the bot's
//! `queue` to its `worker`, the only writer of the `table`. `view` reads that at any time.

mod apply;
mod approval;
mod code;
mod commands;
pub(crate) mod follow;
mod place;
mod plan;
mod queue;
mod records;
mod serving;
pub(crate) mod sleep;
mod survey;
mod table;
#[cfg(test)]
mod tests;
mod update;
pub(crate) mod view;
pub(crate) mod worker;

pub use approval::MountError;
pub use commands::first::NewBot;
pub(crate) use commands::first::first_settings;
pub(crate) use commands::kept::kept;
pub use commands::kept::{Kept, LetIn};
pub use commands::request::MountRequest;
pub use commands::rollback::Rollback;
pub(crate) use commands::rollback::preview as preview_rollback;
pub(crate) use place::{Place, uncompiled};
pub(crate) use queue::{Change, Command, Done, Queue};
pub(crate) use records::{Belongings, Checkpoint, name_of_previous};
pub(crate) use serving::Serving;
pub(crate) use table::Mounts;
pub use update::{Obstacle, Update};
pub use view::{PromptView, WorldState, WorldView};
