//! Calls to the Bot API. The host puts the token into each path.

use std::time::Duration;

use insula_chat::{Down, Form, Unsent, Upload, text};
use insula_sdk::http::Request;
use insula_sdk::secrets::{self, Secret};
use insula_sdk::{Error, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::settings::Settings;

/// How long Telegram may hold a poll.
pub const POLL_SECONDS: u64 = 25;
const SILENCE: Duration = Duration::from_secs(POLL_SECONDS + 15);
/// Once it has the whole file, Telegram is silent while it works on it.
const UPLOAD_SILENCE: Duration = Duration::from_secs(100);
const ANSWER_BYTES: usize = 16 << 20;
const LONGEST_PAUSE_SECONDS: u64 = 3600;

pub struct Api {
    address: String,
    token: Secret,
    pub file_mib: usize,
}

pub enum Fault {
    /// Telegram has answered, and said no.
    Refusal { code: u16, description: String, retry_after: Option<Duration> },
    /// There is no answer from Telegram that could be read.
    Transport(Error),
}

#[derive(Deserialize)]
struct Answer {
    ok: bool,
    result: Option<Box<RawValue>>,
    error_code: Option<u16>,
    #[serde(default)]
    description: String,
    #[serde(default)]
    parameters: Value,
}

#[derive(Deserialize)]
struct Stored {
    file_path: String,
}

impl Api {
    pub fn open() -> Result<Self> {
        let Settings { api, file_mib } = insula_sdk::settings()?;
        Ok(Self { address: api.trim_end_matches('/').into(), token: secrets::open("token")?, file_mib })
    }

    fn request(&self, method: &str, path: &str) -> Request {
        Request { follow_redirects: false, ..Request::new(method, format!("{}/{path}", self.address)) }.timeout(SILENCE)
    }

    pub async fn call<T: DeserializeOwned>(&self, method: &str, fields: &Value) -> Result<T, Fault> {
        self.answer(self.request("POST", method).json(fields)?).await
    }

    pub async fn upload<T: DeserializeOwned>(
        &self,
        method: &str,
        fields: &Map<String, Value>,
        files: &[(String, &Upload)],
    ) -> Result<T, Fault> {
        let form = fields.iter().fold(Form::default(), |form, (name, value)| match value {
            Value::String(text) => form.field(name, text),
            other => form.field(name, &other.to_string()),
        });
        let form = files.iter().fold(form, |form, (name, file)| form.file(name, file));
        self.answer(form.into_body_of(self.request("POST", method).timeout(UPLOAD_SILENCE))).await
    }

    async fn answer<T: DeserializeOwned>(&self, request: Request) -> Result<T, Fault> {
        let response = request.send_with(&self.token).await?;
        let status = response.status();
        // The body is not quoted, because a proxy's error page may repeat the path with the token in it.
        let unreadable = || Error::Failed(format!("the answer, with the status {status}, is not the Bot API's JSON"));
        let answer: Answer = serde_json::from_slice(&response.bytes(ANSWER_BYTES).await?).map_err(|_| unreadable())?;
        if !answer.ok {
            let seconds = answer.parameters["retry_after"].as_u64();
            let retry_after = seconds.map(|seconds| Duration::from_secs(seconds.min(LONGEST_PAUSE_SECONDS)));
            let code = answer.error_code.unwrap_or(status);
            return Err(Fault::Refusal { code, description: answer.description, retry_after });
        }
        Ok(answer.result.and_then(|result| serde_json::from_str(result.get()).ok()).ok_or_else(unreadable)?)
    }

    pub async fn download(&self, file_id: &str, most_bytes: usize) -> Result<Vec<u8>, Fault> {
        let Stored { file_path } = self.call("getFile", &json!({ "file_id": file_id })).await?;
        if file_path.starts_with('/') {
            let why = "the Bot API server runs with --local, and so does not serve files";
            return Err(Error::Invalid(why.into()).into());
        }
        let response = self.request("GET", &format!("file/{file_path}")).send_with(&self.token).await?;
        Ok(response.error_for_status()?.bytes(most_bytes).await?)
    }
}

impl Fault {
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Refusal { code, .. } => Some(*code),
            Self::Transport(_) => None,
        }
    }

    /// Whether the same request may work in a moment.
    pub fn may_pass(&self) -> bool {
        matches!(
            self,
            Self::Refusal { code: 429 | 500.., .. } | Self::Transport(Error::Unavailable(_) | Error::Failed(_))
        )
    }

    pub fn why(&self) -> String {
        match self {
            Self::Refusal { code, description, .. } => format!("{description} ({code})"),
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
        match fault {
            Fault::Refusal { code: 500.., .. } => Self::Unknown(fault.why()),
            Fault::Refusal { .. } => Self::Refused(fault.why()),
            Fault::Transport(error) => error.into(),
        }
    }
}

impl From<Fault> for Down {
    fn from(fault: Fault) -> Self {
        let why = fault.why();
        match fault {
            // A token of the wrong form gets 404.
            Fault::Refusal { code: 401 | 404, .. } => Self::Refused(text!(
                "Telegram refuses the token: {why}. Get the present one from @BotFather.",
                "Telegram 拒绝了令牌：{why}。请向 @BotFather 获取现行令牌。",
            )),
            Fault::Refusal { code: 409, .. } => Self::Lost(text!(
                "Another program or a webhook takes this bot's updates: {why}",
                "另一个程序或 webhook 正在接收此机器人的更新：{why}",
            )),
            Fault::Refusal { retry_after: Some(wait), .. } => Self::Wait(why.into(), wait),
            Fault::Refusal { .. } => Self::Lost(why.into()),
            Fault::Transport(error) => error.into(),
        }
    }
}
