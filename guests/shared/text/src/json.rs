//! Parsed JSON takes up to a hundred times the room of its text, so a limit on bytes does not protect memory.

use insula_sdk::{Error, Result};

const NODES: usize = 500_000;

/// Fails if the text has more keys and values than may be parsed. It does not check the syntax.
pub fn check_size(json: &[u8]) -> Result<()> {
    let (mut nodes, mut in_string, mut bytes) = (0, false, json.iter());
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{' | b',' | b':', false) => nodes += 1,
            _ => {}
        }
    }
    if nodes > NODES {
        return Err(Error::Limit(format!("the JSON has more than {NODES} keys and values")));
    }
    Ok(())
}
