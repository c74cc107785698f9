//! Fetches the files of one message within the limits that they share.

use std::time::Duration;

use insula_sdk::http::Request;
use insula_sdk::{Error, Instant, Result, clock, sleep, timeout};

use crate::chat::Chat;
use crate::{File, text};

/// For all the files of a message, which are in memory together and hold up the messages behind them.
const MESSAGE_BYTES: usize = 64 << 20;
const MESSAGE_MS: i64 = 180_000;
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

/// Gives the type and the content. It tries twice.
pub async fn get_url(url: &str, most_bytes: usize) -> Result<(String, Vec<u8>)> {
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
        self.fetch_with(kind, size, async |most_bytes| get_url(url, most_bytes).await).await
    }

    /// For a file that has no plain URL. `get` is told how many bytes it may have, and gives its type and content.
    pub async fn fetch_with(
        &mut self,
        kind: &'static str,
        size: Option<u64>,
        get: impl AsyncFnOnce(usize) -> Result<(String, Vec<u8>)>,
    ) -> File {
        let missing = |why: &str| File { kind, name: None, mime: String::new(), content: Err(why.into()) };
        if self.file_bytes == 0 {
            return missing("the operator has files turned off");
        }
        match self.within_limits(size, get).await {
            Ok((mime, bytes)) => {
                self.bytes_left = self.bytes_left.saturating_sub(bytes.len());
                File { kind, name: None, mime, content: Ok(bytes) }
            }
            Err(error) => {
                let why = error.message();
                self.chat.trouble(text!("A file was not fetched: {why}", "有文件未能下载：{why}"));
                missing(why)
            }
        }
    }

    async fn within_limits<T>(&self, size: Option<u64>, get: impl AsyncFnOnce(usize) -> Result<T>) -> Result<T> {
        let most_bytes = self.file_bytes.min(self.bytes_left);
        if let Some(size) = size.filter(|size| *size > most_bytes as u64) {
            return Err(Error::Limit(format!("it has {size} bytes, and the limit is {} MiB", most_bytes >> 20)));
        }
        let too_slow = || Error::TimedOut(format!("a message's files may take {} s", MESSAGE_MS / 1000));
        let ms_left = u64::try_from(self.until - clock::now()).map_err(|_| too_slow())?;
        timeout(Duration::from_millis(ms_left), get(most_bytes)).await.map_err(|_| too_slow())?
    }
}
