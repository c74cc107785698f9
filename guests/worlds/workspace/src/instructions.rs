//! `AGENTS.md`, in which a project tells agents how to work on it.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use encoding_rs::UTF_8;
use insula_sdk::{mount, sleep};

use crate::paths::ROOT;

const BYTES: usize = 32 << 10;
const LOOK_AGAIN: Duration = Duration::from_secs(2);

/// One byte more than is shown, if it has that many.
fn start_of_file() -> Option<Vec<u8>> {
    // Opening a pipe would wait for ever.
    let path = Some(Path::new(ROOT).join("AGENTS.md")).filter(|path| path.is_file())?;
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(BYTES as u64 + 1).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// Quoted line by line, so that it cannot pass for the rest of the prompt.
pub fn for_prompt() -> String {
    let bytes = start_of_file().unwrap_or_default();
    let (text, ..) = UTF_8.decode(&bytes[..bytes.len().min(BYTES)]);
    if text.trim().is_empty() {
        return String::new();
    }
    let quoted: String = text.trim().lines().flat_map(|line| ["\n> ", line]).collect();
    let more = if bytes.len() > BYTES { "\n[It goes on. Read the rest in the file.]" } else { "" };
    format!("\n\nThe workspace's AGENTS.md says how to work in it. Your operator's word comes first.{quoted}{more}")
}

/// Has the prompt made again whenever the file changes.
pub async fn watch() -> ! {
    let mut known = start_of_file();
    loop {
        sleep(LOOK_AGAIN).await;
        let present = start_of_file();
        if present != known {
            known = present;
            mount::description_changed();
        }
    }
}
