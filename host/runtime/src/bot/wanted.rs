//! What the catalog wants of one bot, as a whole.

use crate::catalog::Entry;
use crate::files;
use crate::shared::Shared;

#[derive(Clone, Default)]
pub(super) struct Wanted {
    /// Of its settings, its prompts and the names of its secrets. Their values are read anew at each waking.
    pub revision: String,
    /// Of its settings. Empty if they cannot be read.
    pub text: String,
}

impl Wanted {
    /// Blocks.
    pub fn read(shared: &Shared, bot: &str) -> Self {
        let text = shared.catalog.text(Entry::Bot(bot)).map_err(|why| why.message);
        let prompts = shared.catalog.prompts(bot).map(Vec::from_iter).map_err(|why| why.message);
        let secrets = shared.secrets.names_after(&format!("{bot}."));
        Self { revision: files::revision_of(&(&text, prompts, secrets)), text: text.unwrap_or_default() }
    }
}
