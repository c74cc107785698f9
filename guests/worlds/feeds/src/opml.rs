//! Reads a feed reader's export.

use insula_sdk::text::{one_line, shorten};
use insula_sdk::{Error, Result};
use readable_text::url;

use crate::entry::TITLE_CHARS;
use crate::subscriptions::Feed;
use crate::tree::Element;
use crate::xml;

pub const OPML_CHARS: usize = 2_000_000;

#[derive(Default)]
pub struct Outline {
    pub feeds: Vec<Feed>,
    /// How many of its feeds have no web address.
    pub unusable: usize,
}

impl Outline {
    pub async fn parse(text: &str) -> Result<Self> {
        if text.chars().count() > OPML_CHARS {
            return Err(Error::Limit(format!("the OPML has more than {OPML_CHARS} characters")));
        }
        let root = xml::parse(text).await?;
        if root.name != "opml" {
            return Err(Error::Invalid("it is not OPML".into()));
        }
        let mut outline = Self::default();
        outline.gather(&root);
        Ok(outline)
    }

    fn gather(&mut self, element: &Element) {
        match element.attribute("xmlUrl") {
            Some(address) if url::check(address).is_ok() => {
                let title = element.attribute("title").or(element.attribute("text")).unwrap_or_default();
                let title = shorten(&one_line(title), TITLE_CHARS);
                self.feeds.push(Feed { url: address.into(), title, imported: true, ..Feed::default() });
            }
            Some(_) => self.unusable += 1,
            None => {}
        }
        element.elements().for_each(|child| self.gather(child));
    }
}
