//! Web addresses. The host parses the ones that are fetched; these are only joined and shown.

use insula_sdk::{Error, Result};
use oxiri::{Iri, IriRef};

const URL_BYTES: usize = 2000;

pub fn check(url: &str) -> Result<()> {
    let is_web = |(scheme, rest): (&str, &str)| {
        ["http", "https"].contains(&scheme.to_ascii_lowercase().as_str()) && !rest.is_empty()
    };
    if url.len() > URL_BYTES {
        Err(Error::Limit(format!("the URL is longer than {URL_BYTES} bytes")))
    } else if url.split_once("://").is_some_and(is_web) {
        Ok(())
    } else {
        Err(Error::Invalid("the URL must start with http:// or https://".into()))
    }
}

/// Encodes what a browser accepts in an address and the standard does not.
fn tidy(url: &str) -> String {
    let mut tidied = String::new();
    for c in url.trim().chars().filter(|c| !c.is_control()) {
        if c.is_whitespace() || "\"<>\\^`{|}".contains(c) {
            tidied.extend(c.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("%{byte:02X}")));
        } else {
            tidied.push(c);
        }
    }
    tidied
}

/// The web address that a link leads to, with no white space in it.
pub fn resolve(base: &str, link: &str) -> Option<String> {
    let link = tidy(link);
    if check(&link).is_ok() {
        return Some(link);
    }
    // Brackets are common in queries, where the standard forbids them.
    let strict = |url: String| match url.split_once('?') {
        Some((path, query)) => format!("{path}?{}", query.replace('[', "%5B").replace(']', "%5D")),
        None => url,
    };
    check(base).ok()?;
    let joined = Iri::parse(strict(tidy(base))).ok()?.resolve(&IriRef::parse(strict(link)).ok()?).ok()?.into_inner();
    check(&joined).ok().map(|()| joined)
}

/// Without the path, query and user, any of which may hold a token.
pub fn host(url: &str) -> &str {
    let authority = url.split_once("://").map_or(url, |(_, rest)| rest).split(['/', '?', '#']).next().unwrap_or("");
    authority.rsplit('@').next().unwrap_or(authority)
}
