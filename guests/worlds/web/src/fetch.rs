//! The tool `web_fetch`.

use std::cell::RefCell;
use std::collections::VecDeque;

use insula_sdk::{Error, NewAttachment, Result, ToolResult, http, quote, text};
use readable_text::{Body, decode, html, url};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::article;

const PAGE_BYTES: usize = 4 << 20;
const FILE_BYTES: usize = 10 << 20;
const KEPT_PAGES: usize = 4;
const ATTACHED: [&str; 5] = ["image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"];
const ACCEPT: &str = "text/html, application/xhtml+xml, text/markdown, text/plain;q=0.9, */*;q=0.5";

#[derive(Deserialize, JsonSchema)]
pub struct Wanted {
    /// An http or https address.
    url: String,
    /// The character to go on from, as the end of the last part gave it.
    offset: Option<usize>,
    /// Keep menus, sidebars and footers.
    whole_page: Option<bool>,
}

struct Page {
    url: String,
    whole: bool,
    heading: String,
    text: String,
}

/// Keeps the last pages, so that the parts of one fit together even if it changes meanwhile.
#[derive(Default)]
pub struct Reader {
    kept: RefCell<VecDeque<Page>>,
}

impl Reader {
    pub async fn read(&self, wanted: Wanted, chars: usize) -> Result<ToolResult> {
        let (address, offset, whole) = (wanted.url.trim(), wanted.offset.unwrap_or(0), wanted.whole_page == Some(true));
        url::check(address)?;
        let part = |page: &Page| format!("{}\n\n{}", page.heading, text::page(&page.text, offset, chars)).into();
        let is_wanted = |page: &Page| page.url == address && page.whole == whole;
        if let Some(page) = self.kept.borrow().iter().find(|page| offset > 0 && is_wanted(page)) {
            return Ok(part(page));
        }

        let request = http::Request::get(address).header("accept", ACCEPT).header("accept-encoding", Body::PACKINGS);
        let response = request.send().await?.error_for_status()?;
        let content_type = response.header("content-type").unwrap_or_default().to_ascii_lowercase();
        let mime = content_type.split(';').next().unwrap_or_default().trim();
        if ATTACHED.contains(&mime) {
            return attach(&response, mime).await;
        }
        let (heading, text) = as_text(&response, &content_type, mime, whole).await?;
        let page = Page { url: address.into(), whole, heading, text };
        let (result, mut kept) = (part(&page), self.kept.borrow_mut());
        kept.retain(|page| !is_wanted(page));
        kept.push_front(page);
        kept.truncate(KEPT_PAGES);
        Ok(result)
    }
}

async fn attach(response: &http::Response, mime: &str) -> Result<ToolResult> {
    let Body { bytes, is_cut: false } = Body::read(response, FILE_BYTES).await? else {
        return Err(Error::Limit(format!("the file is larger than {} MiB", FILE_BYTES >> 20)));
    };
    let fallback = format!("{mime}, {} bytes", bytes.len());
    let attachments = vec![NewAttachment::fresh(mime, bytes, fallback)];
    Ok(ToolResult { attachments, ..format!("URL: {}", response.url()).into() })
}

/// Gives the heading and the text.
async fn as_text(response: &http::Response, content_type: &str, mime: &str, whole: bool) -> Result<(String, String)> {
    let unreadable = || Error::Failed(format!("the address holds {}, not text", quote(&text::shorten(mime, 100))));
    if ["audio/", "video/", "font/"].iter().any(|kind| mime.starts_with(kind)) {
        return Err(unreadable());
    }
    let Body { bytes, mut is_cut } = Body::read(response, PAGE_BYTES).await?;
    let mut content = decode(&bytes, content_type);
    if text::split(&content, 1000).0.contains('\0') {
        return Err(unreadable());
    }
    let mut heading = format!("URL: {}", response.url());
    if mime.contains("html") || (mime.is_empty() && content.trim_start().starts_with('<')) {
        let document = html::parse(&content);
        is_cut |= document.is_cut;
        content = article::text(&document.root, &response.url(), whole);
        heading.extend(
            Some(article::title(&document.root))
                .filter(|title| !title.is_empty())
                .map(|title| format!("\nTitle: {title}")),
        );
    }
    if is_cut {
        heading += "\n[The page is too large, so only its start was read.]";
    }
    if content.trim().is_empty() {
        content = "[The page has no text. It may need JavaScript, which is not run.]".into();
    }
    Ok((heading, content))
}
