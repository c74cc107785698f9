//! Fetches the files of one message from their URLs.

use std::time::Duration;

use insula_sdk::http::Request;
use insula_sdk::{Error, Instant, Result, clock, sleep, timeout};

use crate::{Chat, File, text};

/// For all the files of a message, which are in memory together and hold up the messages behind them.
const MESSAGE_BYTES: usize = 64 << 20;
const MESSAGE_MS: i64 = 60_000;
const RETRY_PAUSE: Duration = Duration::from_millis(500);

pub struct Downloads<'a> {
    chat: &'a Chat,
    file_bytes: usize,
    bytes_left: usize,
    until: Instant,
}

async fn get(url: &str, most_bytes: usize) -> Result<(String, Vec<u8>)> {
    let response = Request::get(url).send().await?;
    if response.status() >= 500 {
        return Err(Error::Unavailable(format!("the server answered with the status {}", response.status())));
    }
    let response = response.error_for_status()?;
    Ok((response.header("content-type").unwrap_or_default(), response.bytes(most_bytes).await?))
}

async fn get_with_a_retry(url: &str, most_bytes: usize) -> Result<(String, Vec<u8>)> {
    match get(url, most_bytes).await {
        Err(Error::Unavailable(_)) => sleep(RETRY_PAUSE).await,
        outcome => return outcome,
    }
    get(url, most_bytes).await
}

impl<'a> Downloads<'a> {
    /// With a `file_mib` of 0, nothing is fetched.
    pub fn new(chat: &'a Chat, file_mib: usize) -> Self {
        Self { chat, file_bytes: file_mib << 20, bytes_left: MESSAGE_BYTES, until: clock::now() + MESSAGE_MS }
    }

    /// `size` is what the platform declares. A failure goes on the page, and into the file in place of its bytes.
    pub async fn fetch(&mut self, kind: &'static str, url: &str, size: Option<u64>) -> File {
        let missing = |why: &str| File { kind, name: None, mime: String::new(), content: Err(why.into()) };
        if self.file_bytes == 0 {
            return missing("the operator has files turned off");
        }
        match self.within_limits(url, size).await {
            Ok((mime, bytes)) => {
                self.bytes_left -= bytes.len();
                File { kind, name: None, mime, content: Ok(bytes) }
            }
            Err(error) => {
                let why = error.message();
                self.chat.trouble(text!("A file was not fetched: {why}", "有文件未能下载：{why}"));
                missing(why)
            }
        }
    }

    async fn within_limits(&self, url: &str, size: Option<u64>) -> Result<(String, Vec<u8>)> {
        let most_bytes = self.file_bytes.min(self.bytes_left);
        if let Some(size) = size.filter(|size| *size > most_bytes as u64) {
            return Err(Error::Limit(format!("it has {size} bytes, and the limit is {} MiB", most_bytes >> 20)));
        }
        let too_slow = || Error::TimedOut(format!("a message's files may take {} s", MESSAGE_MS / 1000));
        let ms_left = u64::try_from(self.until - clock::now()).map_err(|_| too_slow())?;
        timeout(Duration::from_millis(ms_left), get_with_a_retry(url, most_bytes)).await.map_err(|_| too_slow())?
    }
}
