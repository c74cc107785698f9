//! Web addresses, read as browsers read them.

use insula_sdk::{Error, Result};
use url::Url;

const URL_BYTES: usize = 2000;

pub(crate) fn is_web(url: &Url) -> bool {
    ["http", "https"].contains(&url.scheme())
}

pub(crate) fn parse(address: &str) -> Result<Url> {
    match Url::parse(address) {
        Ok(url) if is_web(&url) => Ok(url),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            Err(Error::Invalid("the URL must start with http:// or https://".into()))
        }
        Err(why) => Err(Error::Invalid(format!("that is not a URL: {why}"))),
    }
}

pub fn check(address: &str) -> Result<()> {
    if address.len() > URL_BYTES {
        return Err(Error::Limit(format!("the URL is longer than {URL_BYTES} bytes")));
    }
    parse(address).map(drop)
}

/// The web address that a link leads to, with no white space in it.
pub fn resolve(base: &str, link: &str) -> Option<String> {
    let url = Url::options().base_url(Url::parse(base).ok().as_ref()).parse(link).ok()?;
    (is_web(&url) && url.as_str().len() <= URL_BYTES).then(|| url.into())
}

/// Without the user, password and query, which links that are resolved against it would repeat.
pub fn without_credentials(address: &str) -> String {
    parse(address).map(|url| url.origin().ascii_serialization() + url.path()).unwrap_or_default()
}

/// With the port, and without the path, query and user, any of which may hold a token.
pub fn host(address: &str) -> String {
    parse(address).map(|url| url[url::Position::BeforeHost..url::Position::AfterPort].into()).unwrap_or_default()
}

pub(crate) fn top_level_domain(address: &str) -> Option<String> {
    parse(address).ok()?.domain()?.trim_end_matches('.').rsplit('.').next().map(str::to_ascii_lowercase)
}
