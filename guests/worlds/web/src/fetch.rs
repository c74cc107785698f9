//! The tool `web_fetch`.

use std::cell::RefCell;
use std::collections::VecDeque;

use insula_sdk::{Error, NewAttachment, Result, ToolResult, quote, text};
use readable_text::{Body, Visit, encoding, url};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::article::Article;

const PAGE_BYTES: usize = 4 << 20;
const FILE_BYTES: usize = 10 << 20;
/// Text has no NUL this early, and nearly every other format has.
const SNIFFED_BYTES: usize = 1024;
const KEPT_PAGES: usize = 4;
const PDF: &str = "application/pdf";
const ATTACHED: [&str; 5] = ["image/png", "image/jpeg", "image/gif", "image/webp", PDF];
const ACCEPT: &str = "text/html, application/xhtml+xml, text/markdown, text/plain;q=0.9, */*;q=0.5";

#[derive(Deserialize, JsonSchema)]
pub struct Wanted {
    /// An http or https address.
    url: String,
    /// The character to go on from, as the end of the last part gave it.
    offset: Option<usize>,
    /// Keep menus, sidebars, comments and footers.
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

        let (heading, text) = match fetch(address, whole).await? {
            Content::File(result) => return Ok(result),
            Content::Text { heading, text } => (heading, text),
        };
        let page = Page { url: address.into(), whole, heading, text };
        let (result, mut kept) = (part(&page), self.kept.borrow_mut());
        kept.retain(|page| !is_wanted(page));
        kept.push_front(page);
        kept.truncate(KEPT_PAGES);
        Ok(result)
    }
}

enum Content {
    File(ToolResult),
    Text { heading: String, text: String },
}

fn unreadable(mime: &str) -> Error {
    Error::Failed(format!("the address holds {}, not text", quote(&text::shorten(mime, 100))))
}

/// The type of what is not text, by its content, since servers often name none or a wrong one.
fn binary_type<'m>(bytes: &[u8], claimed: &'m str, is_wide: bool) -> Option<&'m str> {
    let start = &bytes[..bytes.len().min(SNIFFED_BYTES)];
    if bytes.starts_with(b"%PDF-") || (claimed == PDF && infer::archive::is_pdf(start)) {
        return Some(PDF);
    }
    let unknown = if claimed.is_empty() || ATTACHED.contains(&claimed) { "application/octet-stream" } else { claimed };
    (start.contains(&0) && !is_wide).then(|| infer::get(bytes).map_or(unknown, |kind| kind.mime_type()))
}

fn attach(Body { bytes, is_cut }: Body, mime: &str, address: &str) -> Result<Content> {
    if !ATTACHED.contains(&mime) {
        return Err(unreadable(mime));
    }
    if is_cut {
        return Err(Error::Limit(format!("the file is larger than {} MiB", FILE_BYTES >> 20)));
    }
    let fallback = format!("{mime}, {} bytes", bytes.len());
    let attachments = vec![NewAttachment::fresh(mime, bytes, fallback)];
    Ok(Content::File(ToolResult { attachments, ..format!("URL: {address}").into() }))
}

fn as_text(address: &str, title: &str, text: String, is_cut: bool) -> Content {
    let mut heading = format!("URL: {address}");
    if !title.is_empty() {
        heading += &format!("\nTitle: {title}");
    }
    if is_cut {
        heading += "\n[The page is too large, so only its start was read.]";
    }
    let no_text = "[The page has no text. It may need JavaScript, which is not run.]";
    Content::Text { heading, text: if text.trim().is_empty() { no_text.into() } else { text } }
}

async fn fetch(address: &str, whole: bool) -> Result<Content> {
    let (mut visit, mut address) = (Visit::default(), address.to_owned());
    loop {
        let response = visit.get(&address, &[("accept", ACCEPT)]).await?.response.error_for_status()?;
        address = response.url();
        let content_type = response.header("content-type").unwrap_or_default().to_ascii_lowercase();
        let mime = content_type.split(';').next().unwrap_or_default().trim();
        if ["audio/", "video/", "font/"].iter().any(|kind| mime.starts_with(kind)) {
            return Err(unreadable(mime));
        }
        let body = Body::read(&response, FILE_BYTES).await?;
        let label = encoding::of_content_type(&content_type);
        if let Some(mime) = binary_type(&body.bytes, mime, encoding::is_wide(&body.bytes, label)) {
            return attach(body, mime, &address);
        }
        let (bytes, is_cut) = (&body.bytes[..body.bytes.len().min(PAGE_BYTES)], body.bytes.len() > PAGE_BYTES);
        let is_html = match mime {
            "" => bytes.trim_ascii_start().starts_with(b"<"),
            _ if mime == "application/octet-stream" || ATTACHED.contains(&mime) => infer::text::is_html(bytes),
            _ => mime.contains("html"),
        };
        if !is_html {
            return Ok(as_text(&address, "", encoding::decode(bytes, label, &address), is_cut));
        }
        let article = Article::read(bytes, label, &address, whole).await;
        match article.forward(response.header("refresh").as_deref(), &address) {
            Some(next) => address = next,
            None => return Ok(as_text(&address, &article.title, article.text, is_cut || article.is_cut)),
        }
    }
}
