//! Finds the part of a page that is worth reading.

use insula_sdk::text::{one_line, shorten};
use readable_text::tree::Element;
use readable_text::{render, url};

const TITLE_CHARS: usize = 300;
const SURROUNDING_TAGS: [&str; 4] = ["nav", "aside", "footer", "dialog"];
const SURROUNDING_ROLES: [&str; 6] = ["navigation", "banner", "contentinfo", "complementary", "search", "dialog"];

fn is_surrounding(element: &Element) -> bool {
    SURROUNDING_TAGS.contains(&element.name.as_str())
        || element.attribute("role").is_some_and(|role| SURROUNDING_ROLES.contains(&role))
}

pub fn title(root: &Element) -> String {
    let titles = root.find(&|element| ["title", "svg"].contains(&element.name.as_str()));
    let title = titles.into_iter().find(|element| element.name == "title");
    title.map(|title| shorten(&one_line(&title.text()), TITLE_CHARS)).unwrap_or_default()
}

/// The page's only `main` or `article`, or else all of it. Menus and footers are left out unless `whole`.
pub fn text(root: &Element, address: &str, whole: bool) -> String {
    let declared = root.find(&|element| element.name == "base").first().and_then(|base| base.attribute("href"));
    let base = declared.and_then(|base| url::resolve(address, base)).unwrap_or_else(|| address.into());
    let mains = root.find(&|element| element.name == "main" || element.attribute("role") == Some("main"));
    let articles = root.find(&|element| element.name == "article");
    let parts = [mains, articles, vec![root]].into_iter().filter(|found| found.len() == 1 && !whole);
    let mut texts = parts.map(|found| render(found[0], &base, &is_surrounding));
    texts.find(|text| !text.is_empty()).unwrap_or_else(|| render(root, &base, &|_| false))
}
