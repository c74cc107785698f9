//! What the runtime needs of the place that holds what is wanted, and the reads and edits built on that.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use async_trait::async_trait;
use futures::stream::BoxStream;
use insula_core::{Error, Result};
use toml_edit::DocumentMut;

use crate::settings::{self, Checked};

/// The revision of an entry that is not there.
pub(crate) const NOTHING: &str = "none";
/// Lets an editor or a copy finish its several steps.
pub(crate) const SETTLE: Duration = Duration::from_millis(100);

/// One text in the catalog.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Entry<'a> {
    Host,
    Secrets,
    Bot(&'a str),
    /// A folder is a mount's id, or where a plugin's prompts wait while another has that id.
    Prompt {
        bot: &'a str,
        folder: &'a str,
        key: &'a str,
    },
}

#[derive(Debug, PartialEq)]
pub(crate) struct Document {
    pub text: String,
    /// Differs once the text does.
    pub revision: String,
}

/// By folder and key, both in lower case.
pub(crate) type PromptTexts = BTreeMap<(String, String), String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    Listed,
    /// It has no settings just now, as while an editor saves them. Such a bot neither starts nor stops.
    Unsettled,
    Gone,
}

/// What may be different since the last report. It may name more than is.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Changes {
    /// What all bots share: the host's settings, the secrets and the plugins.
    pub shared: bool,
    pub all_bots: bool,
    pub bots: BTreeSet<String>,
    /// Bots in the top folder of whose Memory a file has changed, as it does all the time.
    pub memories: BTreeSet<String>,
}

/// Others write to it too, so every edit names the revision that it was made from. All but `changes` block, since a
/// plugin stores a secret from within a synchronous call.
#[async_trait]
pub(crate) trait Catalog: Send + Sync {
    /// What messages call an entry, so that the operator can find it.
    fn place(&self, entry: Entry<'_>) -> String;

    fn read(&self, entry: Entry<'_>) -> Result<Option<Document>>;

    /// Stores the text durably, or with none removes the entry. If the entry is not at the revision `expected`, where
    /// one is given, it stays as it is and the answer is false.
    fn replace(&self, entry: Entry<'_>, expected: Option<&str>, text: Option<&str>) -> Result<bool>;

    /// In order.
    fn bots(&self) -> Vec<String>;

    fn presence(&self, bot: &str) -> Presence;

    /// Puts a bot out of the way, and says where it can be got back from.
    fn remove_bot(&self, bot: &str) -> Result<String>;

    fn prompts(&self, bot: &str) -> Result<PromptTexts>;

    /// Does nothing if `from` is empty.
    fn move_prompts(&self, bot: &str, from: &str, to: &str) -> Result<()>;

    fn remove_prompts(&self, bot: &str, folder: &str) -> Result<()>;

    /// Each bot is watched until this says otherwise. Of one that is not, only its coming and going need be reported.
    fn set_watched(&self, bot: &str, is_watched: bool);

    /// Every change made after this has returned is reported, whoever made it.
    async fn changes(&self) -> BoxStream<'static, Changes>;
}

impl dyn Catalog {
    /// Empty if there is no such entry.
    pub fn text(&self, entry: Entry<'_>) -> Result<String> {
        Ok(self.read(entry)?.map(|document| document.text).unwrap_or_default())
    }

    pub fn settings<T: Checked>(&self, entry: Entry<'_>) -> Result<T> {
        let place = self.place(entry);
        let document = self.read(entry)?.ok_or_else(|| Error::not_found(format!("{place} is missing")))?;
        settings::parse(&place, &document.text)
    }

    /// Stores the text that `change` makes of the present one. If another writer came between, it is asked again.
    pub fn change<T>(&self, entry: Entry<'_>, mut change: impl FnMut(&str) -> Result<(String, T)>) -> Result<T> {
        loop {
            let nothing = || Document { text: String::new(), revision: NOTHING.into() };
            let Document { text, revision } = self.read(entry)?.unwrap_or_else(nothing);
            let (text, outcome) = change(&text)?;
            if self.replace(entry, Some(&revision), Some(&text))? {
                return Ok(outcome);
            }
        }
    }

    /// Saves the change only if the settings are good both before and after it.
    pub fn edit<T: Checked>(&self, entry: Entry<'_>, change: impl Fn(&mut DocumentMut) -> Result<()>) -> Result<T> {
        let place = self.place(entry);
        self.change(entry, |text| settings::edit(&place, text, &change))
    }

    /// Adds the place and the line of a key to a fault that only showed when the settings were applied.
    pub fn locate(&self, entry: Entry<'_>, keys: &[&str], why: Error) -> Error {
        settings::fault_at(&self.place(entry), &self.text(entry).unwrap_or_default(), keys, &why.message)
    }
}
