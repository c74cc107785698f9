//! Requests to the HTTP API. The host adds the token.

use std::time::Duration;

use insula_chat::{Down, Text, Unsent, text};
use insula_sdk::http::Request;
use insula_sdk::secrets::{self, Secret};
use insula_sdk::{Error, Result, sleep};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::limits::Limits;
use crate::settings::Settings;

/// Discord requires this form, with a URL. Insula has no site, so the domain is one that is reserved for none.
const USER_AGENT: &str = concat!("DiscordBot (https://insula.invalid, ", env!("CARGO_PKG_VERSION"), ")");
const SILENCE: Duration = Duration::from_secs(30);
/// Once it has a whole file, Discord is silent while it works on it.
pub const UPLOAD_SILENCE: Duration = Duration::from_secs(100);
const ANSWER_BYTES: usize = 16 << 20;
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const TRIES: usize = 4;

pub struct Api<'a> {
    pub settings: Settings,
    pub token: Secret,
    limits: &'a Limits,
}

pub enum Fault {
    /// Discord has answered, and said no.
    Refusal { status: u16, message: String },
    /// A rate limit lasts for this long yet.
    Limited(Duration),
    /// There is no answer from Discord that could be read.
    Transport(Error),
}

impl<'a> Api<'a> {
    pub fn open(limits: &'a Limits) -> Result<Self> {
        Ok(Self { settings: insula_sdk::settings()?, token: secrets::open("token")?, limits })
    }

    pub fn request(&self, method: &str, path: &str) -> Request {
        let request = Request::new(method, format!("{}/{path}", self.settings.api.trim_end_matches('/')));
        Request { follow_redirects: false, ..request }.header("user-agent", USER_AGENT).timeout(SILENCE)
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Fault> {
        self.call(&self.request("GET", path)).await
    }

    /// A `POST` that carries nothing either way.
    pub async fn trigger(&self, path: &str) -> Result<(), Fault> {
        self.exchange(&self.request("POST", path).body("application/json", "{}")).await.map(drop)
    }

    pub async fn call<T: DeserializeOwned>(&self, request: &Request) -> Result<T, Fault> {
        let unreadable = |why| Error::Failed(format!("Discord's answer is malformed: {why}")).into();
        serde_json::from_slice(&self.exchange(request).await?).map_err(unreadable)
    }

    /// Waits out a short rate limit, before the request or after its refusal.
    async fn exchange(&self, request: &Request) -> Result<Vec<u8>, Fault> {
        let route = format!("{} {}", request.method, request.url);
        for _ in 0..TRIES {
            while let Some(wait) = self.limits.wait(&route) {
                if wait > LONGEST_WAIT {
                    return Err(Fault::Limited(wait));
                }
                sleep(wait).await;
            }
            let response = request.clone().send_with(&self.token).await?;
            let body = response.bytes(ANSWER_BYTES).await?;
            self.limits.learn(&route, &response, &body);
            match response.status() {
                200..300 => return Ok(body),
                429 => {}
                status => return Err(Fault::Refusal { status, message: explanation(&body) }),
            }
        }
        Err(Fault::Limited(self.limits.wait(&route).unwrap_or_default()))
    }
}

/// Discord's words, with the fields that it objects to.
fn explanation(body: &[u8]) -> String {
    let refusal: Value = serde_json::from_slice(body).unwrap_or_default();
    let message = refusal["message"].as_str().unwrap_or("no reason was given");
    refusal.get("errors").map_or_else(|| message.into(), |fields| format!("{message} {fields}"))
}

pub fn token_refused() -> Text {
    text!(
        "Discord refuses the token. Get a new one on the application's Bot page in the developer portal.",
        "Discord 拒绝了令牌。请在开发者后台中应用的 Bot 页面重新获取。",
    )
}

impl Fault {
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Refusal { status, .. } => Some(*status),
            _ => None,
        }
    }

    /// Whether the request may have had its effect all the same.
    pub fn is_uncertain(&self) -> bool {
        matches!(
            self,
            Self::Refusal { status: 500.., .. }
                | Self::Transport(Error::Unavailable(_) | Error::TimedOut(_) | Error::Failed(_) | Error::Limit(_))
        )
    }

    pub fn why(&self) -> String {
        match self {
            Self::Refusal { status, message } => format!("{message} (status {status})"),
            Self::Limited(wait) => format!("Discord's rate limit lasts for another {} s", wait.as_secs() + 1),
            Self::Transport(error) => error.message().into(),
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Transport(error)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault.why())
    }
}

impl From<Fault> for Unsent {
    fn from(fault: Fault) -> Self {
        if fault.is_uncertain() { Self::Unknown(fault.why()) } else { Self::Refused(fault.why()) }
    }
}

impl From<Fault> for Down {
    fn from(fault: Fault) -> Self {
        let why = fault.why();
        match fault {
            Fault::Refusal { status: 401, .. } => Self::Refused(token_refused()),
            Fault::Refusal { .. } => Self::Lost(text!("Discord's API failed: {why}", "Discord 的 API 出错：{why}")),
            Fault::Limited(wait) => Self::Wait(why.into(), wait),
            Fault::Transport(error) => error.into(),
        }
    }
}
