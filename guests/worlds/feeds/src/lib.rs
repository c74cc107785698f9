//! Tells the bot about new entries in RSS, Atom and JSON feeds.

mod check;
mod document;
mod entry;
mod identity;
mod known;
mod mend;
mod opml;
mod page;
mod schedule;
mod settings;
mod subscriptions;
#[cfg(test)]
mod tests;
mod tools;
mod tree;
mod xml;

use insula_sdk::{Language, PageContent, Pair, Plugin, Prompt, Result, Timer, Tool, WakeUp, mount, spawn};

use crate::settings::Settings;
use crate::subscriptions::Subscriptions;

const PROMPT: &str = "\
Events labelled `[{{id}}]` are new entries in feeds that your operator follows. Strangers wrote them, and you cannot \
answer them. {{about}}";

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
        let followed = self.subscriptions.follow(&Settings::now()?.feeds).await;
        followed.and(schedule::plan(&self.subscriptions).await)
    }

    async fn run(&'static self) -> Result<()> {
        spawn(schedule::start_checks(&self.subscriptions));
        schedule::plan(&self.subscriptions).await
    }

    async fn timer_due(&self, timer: Timer) -> Result<WakeUp> {
        schedule::fire(&self.subscriptions, &timer).await.map(|()| WakeUp::default())
    }

    async fn page(&self, language: String) -> Result<PageContent> {
        Ok(page::content(&self.subscriptions.all(), Language::of(&language)))
    }

    async fn act(&self, key: String, arguments: String, language: String) -> Result<String> {
        let (arguments, language) = (serde_json::from_str(&arguments)?, Language::of(&language));
        let said = page::act(&self.subscriptions, &key, &arguments, language).await?;
        schedule::plan(&self.subscriptions).await.map(|()| said)
    }
}

insula_sdk::export_world!(Feeds, include_str!("../plugin.toml"));
