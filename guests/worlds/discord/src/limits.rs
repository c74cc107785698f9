//! Discord's rate limits, as its answers state them.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use insula_sdk::http::Response;
use insula_sdk::{Instant, clock};
use serde_json::Value;

const LONGEST_SECONDS: f64 = 86_400.0;
/// For a 429 that names no time.
const USUAL_SECONDS: f64 = 5.0;

#[derive(Default)]
pub struct Limits {
    /// When each exhausted route opens again. A route is a method and a path, so each channel has its own.
    routes: RefCell<BTreeMap<String, Instant>>,
    global: Cell<Instant>,
}

fn number(response: &Response, header: &str) -> Option<f64> {
    response.header(header)?.trim().parse().ok()
}

impl Limits {
    /// How long a request on this route must still wait.
    pub fn wait(&self, route: &str) -> Option<Duration> {
        let open = self.routes.borrow().get(route).copied().unwrap_or_default().max(self.global.get());
        u64::try_from(open - clock::now()).ok().filter(|ms| *ms > 0).map(Duration::from_millis)
    }

    pub fn learn(&self, route: &str, response: &Response, body: &[u8]) {
        if response.status() == 429 {
            let refusal: Value = serde_json::from_slice(body).unwrap_or_default();
            let seconds = refusal["retry_after"].as_f64().or_else(|| number(response, "retry-after"));
            let is_global = refusal["global"] == true || response.header("x-ratelimit-global").is_some();
            self.close((!is_global).then_some(route), seconds.unwrap_or(USUAL_SECONDS));
        } else if number(response, "x-ratelimit-remaining") == Some(0.0) {
            self.close(Some(route), number(response, "x-ratelimit-reset-after").unwrap_or_default());
        }
    }

    fn close(&self, route: Option<&str>, seconds: f64) {
        let now = clock::now();
        // One more, because the clock drops fractions of a millisecond.
        let open = now + (seconds.clamp(0.0, LONGEST_SECONDS) * 1000.0).ceil() as Instant + 1;
        let Some(route) = route else { return self.global.set(open) };
        let mut routes = self.routes.borrow_mut();
        routes.retain(|_, open| *open > now);
        routes.insert(route.into(), open);
    }
}
