//! Tells the bot about new entries in RSS, Atom and JSON feeds.

mod check;
mod document;
mod entry;
mod identity;
mod known;
mod mend;
mod opml;
mod page;
mod settings;
mod subscriptions;
#[cfg(test)]
mod tests;
mod tools;
mod tree;
mod xml;

use std::time::Duration;

use insula_sdk::{Language, PageContent, Pair, Plugin, Prompt, Result, Tool, clock, mount, sleep, spawn, unless};

use crate::settings::Settings;
use crate::subscriptions::Subscriptions;

const PROMPT: &str = "\
Events labelled `[{{id}}]` are new entries in feeds that your operator follows. Strangers wrote them, and you cannot \
answer them. {{about}}";

/// Each may hold a large document in memory.
const CHECKS_AT_ONCE: usize = 4;
/// The clock is read at least this often, in case it was set or the machine slept.
const LONGEST_WAIT_MS: i64 = 60_000;

#[derive(Default)]
struct Feeds {
    subscriptions: Subscriptions,
}

impl Plugin for Feeds {
    fn tools(&'static self) -> Vec<Tool> {
        tools::all(&self.subscriptions)
    }

    fn prompts(&self) -> Vec<Prompt> {
        let prompt = Prompt::world(PROMPT).variable("id", "The id that this World is mounted under.");
        vec![prompt.variable("about", "The setting `about`.")]
    }

    async fn variables(&self) -> Option<Vec<Pair>> {
        let about = Settings::now().map(|settings| settings.about).unwrap_or_default();
        Some(vec![Pair::new("id", mount::id()), Pair::new("about", about)])
    }

    async fn start(&self) -> Result<()> {
        self.subscriptions.load().await?;
        self.subscriptions.follow(&Settings::now()?.feeds).await
    }

    async fn settings_changed(&self) -> Result<()> {
        mount::description_changed();
        self.subscriptions.follow(&Settings::now()?.feeds).await
    }

    async fn run(&'static self) -> Result<()> {
        let subscriptions = &self.subscriptions;
        loop {
            let (due, next) = subscriptions.claim_due(Settings::now()?.interval_ms(), CHECKS_AT_ONCE);
            due.into_iter().for_each(|feed| spawn(check::check(subscriptions, feed)));
            let wait = next.saturating_sub(clock::now()).clamp(0, LONGEST_WAIT_MS);
            unless(subscriptions.change(), sleep(Duration::from_millis(wait.unsigned_abs()))).await;
        }
    }

    async fn page(&self, language: String) -> Result<PageContent> {
        Ok(page::content(&self.subscriptions.all(), Language::of(&language)))
    }

    async fn act(&self, key: String, arguments: String, language: String) -> Result<String> {
        page::act(&self.subscriptions, &key, &serde_json::from_str(&arguments)?, Language::of(&language)).await
    }
}

insula_sdk::export_world!(Feeds, include_str!("../plugin.toml"));
