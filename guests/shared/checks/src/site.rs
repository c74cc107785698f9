use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::future::pending;
use std::io::Write;
use std::rc::Rc;
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use insula_sdk::http::Request;
use insula_sdk::testing::{FakeHost, Reply};
use insula_sdk::{Exported, Instant, clock, sleep};
use serde_json::Value;

type Page = dyn Fn(&Request) -> Option<Reply>;

pub fn typed(content_type: &str, body: impl Into<Vec<u8>>) -> Reply {
    Reply::new(200, body).header("content-type", content_type)
}

pub fn json_reply(status: u16, body: &Value) -> Reply {
    Reply::new(status, body.to_string()).header("content-type", "application/json")
}

/// Packs the body, and says so.
pub fn gzip(mut reply: Reply) -> Reply {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    reply.body = encoder.write_all(&reply.body).and_then(|()| encoder.finish()).expect("it is written to memory");
    reply.header("content-encoding", "gzip")
}

pub fn header<'r>(request: &'r Request, name: &str) -> Option<&'r str> {
    request.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name)).map(|header| header.value.as_str())
}

fn path_of(request: &Request) -> &str {
    let rest = request.url.strip_prefix(Site::URL).expect("the request is for this site");
    rest.split(['?', '#']).next().unwrap_or_default()
}

/// A web server with pages by path. Others give 404.
#[derive(Clone, Default)]
pub struct Site {
    pages: Rc<RefCell<BTreeMap<String, Rc<Page>>>>,
    delay: Rc<Cell<Option<Duration>>>,
    requests: Rc<RefCell<Vec<(Instant, Request)>>>,
}

impl Site {
    pub const URL: &str = "http://site.test";

    pub fn url(path: &str) -> String {
        format!("{}{path}", Self::URL)
    }

    /// Makes a site that gets all of the host's requests.
    pub fn serving<P: Exported>(host: FakeHost<P>) -> (FakeHost<P>, Self) {
        let site = Self::default();
        let own = site.clone();
        let host = host.http_async(move |request| {
            let page = own.pages.borrow().get(path_of(&request)).cloned();
            let reply = page.map_or(Some(Reply::new(404, "")), |page| page(&request));
            own.requests.borrow_mut().push((clock::now(), request));
            let delay = own.delay.get();
            async move {
                if let Some(delay) = delay {
                    sleep(delay).await;
                }
                match reply {
                    Some(reply) => Ok(reply),
                    None => pending().await,
                }
            }
        });
        (host, site)
    }

    pub fn put(&self, path: &str, reply: Reply) {
        self.answer(path, move |_| Some(reply.clone()));
    }

    /// If the function gives none, the server stays silent.
    pub fn answer(&self, path: &str, page: impl Fn(&Request) -> Option<Reply> + 'static) {
        self.pages.borrow_mut().insert(path.into(), Rc::new(page));
    }

    /// From now on each answer takes this long.
    pub fn slow_down(&self, delay: Duration) {
        self.delay.set(Some(delay));
    }

    fn log(&self, path: &str) -> Vec<(Instant, Request)> {
        self.requests.borrow().iter().filter(|(_, request)| path_of(request) == path).cloned().collect()
    }

    pub fn requests(&self, path: &str) -> Vec<Request> {
        self.log(path).into_iter().map(|(_, request)| request).collect()
    }

    /// The milliseconds from each request for the path to the next.
    pub fn gaps(&self, path: &str) -> Vec<i64> {
        self.log(path).windows(2).map(|pair| pair[1].0 - pair[0].0).collect()
    }
}
