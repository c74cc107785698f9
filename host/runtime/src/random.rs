//! Random names and tokens.

use insula_core::{Error, Result};

pub fn random_hex<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(|why| Error::failed(format!("the system gave no random numbers: {why}")))?;
    Ok(hex::encode(bytes))
}
