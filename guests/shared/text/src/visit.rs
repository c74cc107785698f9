//! Follows redirects as a browser does. The host checks each step against the plugin's grant.

use insula_sdk::{Error, Result, http};
use url::Url;

use crate::Body;
use crate::url::{is_web, parse};

/// The Fetch Standard's number.
const REDIRECTS: usize = 20;
const COOKIES: usize = 50;
const COOKIE_BYTES: usize = 4096;

/// Some sites set one and redirect, and go round in circles if it does not come back.
struct Cookie {
    name: String,
    value: String,
    domain: String,
    is_for_subdomains: bool,
    is_secure: bool,
}

impl Cookie {
    fn parse(header: &str, from: &Url) -> Option<Self> {
        let is_usable = header.len() <= COOKIE_BYTES && header.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        let mut parts = header.split(';').map(|part| part.split_once('=').unwrap_or((part, "")));
        let ((name, value), host) = (parts.next()?, from.host_str()?);
        let attribute = |wanted: &str| parts.clone().find(|(key, _)| key.trim().eq_ignore_ascii_case(wanted));
        let domain = attribute("domain").map(|(_, domain)| domain.trim().trim_start_matches('.').to_ascii_lowercase());
        let cookie = Self {
            name: name.trim().into(),
            value: value.trim().into(),
            is_for_subdomains: domain.as_ref().is_some_and(|domain| domain.contains('.')) && from.domain().is_some(),
            domain: domain.unwrap_or_else(|| host.into()),
            is_secure: attribute("secure").is_some(),
        };
        (is_usable && cookie.is_for(from)).then_some(cookie)
    }

    fn is_for(&self, url: &Url) -> bool {
        let below = url.host_str().and_then(|host| host.strip_suffix(&self.domain));
        below.is_some_and(|below| below.is_empty() || (self.is_for_subdomains && below.ends_with('.')))
            && (!self.is_secure || url.scheme() == "https")
    }
}

pub struct Arrival {
    pub response: http::Response,
    /// Where the permanent redirects at the start of the way led.
    pub moved_to: Option<String>,
}

/// The way to one document. Its cookies end with it.
#[derive(Default)]
pub struct Visit {
    requests: usize,
    cookies: Vec<Cookie>,
}

impl Visit {
    pub async fn get(&mut self, address: &str, headers: &[(&str, &str)]) -> Result<Arrival> {
        let (mut url, mut moved_to, mut is_permanent) = (parse(address)?, None, true);
        loop {
            let response = self.request(&url, headers).await?;
            let is_redirect = matches!(response.status(), 301..=303 | 307 | 308);
            let Some(location) = response.header("location").filter(|_| is_redirect) else {
                return Ok(Arrival { response, moved_to });
            };
            let next = url.join(&location).ok().filter(is_web);
            url = next.ok_or_else(|| Error::Failed("the server redirected to what is not a web address".into()))?;
            is_permanent &= matches!(response.status(), 301 | 308);
            if is_permanent {
                moved_to = Some(url.to_string());
            }
        }
    }

    async fn request(&mut self, url: &Url, headers: &[(&str, &str)]) -> Result<http::Response> {
        if self.requests > REDIRECTS {
            return Err(Error::Limit(format!("the server redirected more than {REDIRECTS} times")));
        }
        self.requests += 1;
        let mut request = http::Request { follow_redirects: false, ..http::Request::get(url.as_str()) };
        for (name, value) in headers.iter().chain(&[("accept-encoding", Body::PACKINGS)]) {
            request = request.header(name, *value);
        }
        let cookies = self.cookies.iter().filter(|cookie| cookie.is_for(url));
        let cookies: Vec<_> = cookies.map(|cookie| format!("{}={}", cookie.name, cookie.value)).collect();
        if !cookies.is_empty() {
            request = request.header("cookie", cookies.join("; "));
        }
        let response = request.send().await?;
        let set = response.headers().into_iter().filter(|header| header.name.eq_ignore_ascii_case("set-cookie"));
        for cookie in set.filter_map(|header| Cookie::parse(&header.value, url)) {
            self.cookies.retain(|kept| (&kept.name, &kept.domain) != (&cookie.name, &cookie.domain));
            self.cookies.push(cookie);
            self.cookies.truncate(COOKIES);
        }
        Ok(response)
    }
}
