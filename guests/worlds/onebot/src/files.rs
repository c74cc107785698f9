//! Fetches a message's pictures and files.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use insula_chat::{Downloads, File, Unsent, get_url};
use insula_sdk::{Error, Result};
use serde_json::json;

use crate::api::Api;
use crate::segments::Media;

const PIECE_BYTES: usize = 256 << 10;

/// NapCat hands a file over through the connection. Its URL is often a bare address, which no rule can name.
async fn from_server(api: &Api, id: &str, most_bytes: usize) -> Result<Vec<u8>> {
    let failed = |(Unsent::Refused(why) | Unsent::Unknown(why))| Error::Failed(why);
    let params = json!({ "file_id": id, "chunk_size": PIECE_BYTES });
    let mut answers = api.begin("download_file_stream", params).await.map_err(failed)?;
    let mut bytes = Vec::new();
    loop {
        let answer = answers.next().await.map_err(failed)?;
        match answer["data_type"].as_str() {
            Some("file_info") => {}
            Some("file_chunk") => BASE64_STANDARD
                .decode_vec(answer["data"].as_str().unwrap_or_default(), &mut bytes)
                .map_err(|why| Error::Failed(format!("the server's answer is malformed: {why}")))?,
            Some("file_complete") if answer["total_bytes"] == bytes.len() => return Ok(bytes),
            _ => return Err(Error::Failed("the server did not hand over the whole file".into())),
        }
        if bytes.len() > most_bytes {
            return Err(Error::Limit(format!("it is longer than {most_bytes} bytes")));
        }
    }
}

async fn get(api: Option<&Api>, media: &Media, most_bytes: usize) -> Result<(String, Vec<u8>)> {
    let handed_over = match api.zip(media.id.as_ref()) {
        Some((api, id)) => from_server(api, id, most_bytes).await,
        None => Err(Error::Failed("the server gave no URL".into())),
    };
    match (handed_over, &media.url) {
        (Err(Error::Failed(_)), Some(url)) => get_url(url, most_bytes).await,
        (outcome, _) => Ok((String::new(), outcome?)),
    }
}

pub async fn fetch(api: Option<&Api>, downloads: &mut Downloads<'_>, all: Vec<Media>) -> Vec<File> {
    let mut files = Vec::new();
    for media in all {
        let file =
            downloads.fetch_with(media.kind, media.size, async |most_bytes| get(api, &media, most_bytes).await).await;
        files.push(File { name: media.name, ..file });
    }
    files
}
