//! The World and the site whose feeds it follows.

use std::cell::Cell;
use std::time::Duration;

use insula_sdk::testing::{FakeHost, Reply};
use serde_json::{Value, json};
use world_checks::{Checks, Site, merged, typed};

use crate::Feeds;

/// Parsing may pause for a moment.
const CHECKING: Duration = Duration::from_secs(1);

pub fn item(name: &str) -> String {
    format!("<item><guid>{name}</guid><title>{name}</title></item>")
}

pub fn channel(title: &str, items: &str) -> String {
    format!(r#"<rss version="2.0"><channel><title>{title}</title>{items}</channel></rss>"#)
}

pub fn xml(body: impl Into<Vec<u8>>) -> Reply {
    typed("application/xml", body)
}

pub fn rss(title: &str, names: &[&str]) -> Reply {
    xml(channel(title, &names.iter().copied().map(item).collect::<String>()))
}

pub struct Following {
    pub host: FakeHost<Feeds>,
    pub site: Site,
    read: Cell<usize>,
}

impl Following {
    pub fn nothing() -> Self {
        let (host, site) = Site::serving(FakeHost::<Feeds>::new());
        Self { host: host.start(), site, read: Cell::new(0) }
    }

    /// Puts up the pages and follows them alone, up to the end of their first checks.
    pub fn follow<'p>(&self, pages: impl IntoIterator<Item = (&'p str, Reply)>, settings: Value) {
        let mut urls = Vec::new();
        for (path, reply) in pages {
            self.site.put(path, reply);
            urls.push(Site::url(path));
        }
        self.host.change_settings(merged(&json!({ "feeds": urls }), settings));
        self.host.advance(CHECKING);
    }

    pub fn check(&self) {
        self.host.press("check");
        self.host.advance(CHECKING);
    }

    pub fn restarted(self) -> Self {
        Self { host: self.host.stop().start(), ..self }
    }

    /// The texts of the events since this was last asked.
    pub fn news(&self) -> Vec<String> {
        let events = self.host.events();
        let read = self.read.replace(events.len());
        events.into_iter().skip(read).map(|event| event.text).collect()
    }
}
