//! What a bot keeps in `data/` about its mounts: whose the secrets under an id are, their code, and unfinished changes.

mod belongings;
mod checkpoint;
mod versions;

pub(crate) use belongings::Belongings;
pub(crate) use checkpoint::Checkpoint;
pub(crate) use versions::{Versions, name_of_previous};
