//! Asks the person at the terminal before something that cannot be taken back.

use std::io::stdin;

use anyhow::Result;

use crate::print;

/// Anything but a yes is a no.
pub fn is_given(question: &str) -> Result<bool> {
    eprint!("{} [y/N] ", print::plain(question));
    let mut answer = String::new();
    stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}
