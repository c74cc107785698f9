//! Paths as the model gives them, and where they lead.

use std::path::{Component, Path, PathBuf};

use insula_sdk::{Error, Result, quote};

use crate::settings::Settings;

pub const ROOT: &str = "/folders/workspace";

/// A path below the workspace. The host would refuse any other, and links that lead out, with a vaguer error.
pub fn relative(path: &str) -> Result<PathBuf> {
    let given = Path::new(path);
    let mut below = PathBuf::new();
    for part in given.strip_prefix(Settings::now()?.folder).unwrap_or(given).components() {
        match part {
            Component::Normal(name) => below.push(name),
            Component::CurDir => {}
            Component::ParentDir if below.pop() => {}
            _ => return Err(Error::Denied(format!("{} is outside the workspace", quote(path)))),
        }
    }
    Ok(below)
}

pub fn inside(path: &str) -> Result<PathBuf> {
    Ok(Path::new(ROOT).join(relative(path)?))
}

pub fn about(path: &str) -> impl Fn(std::io::Error) -> Error {
    move |why| Error::Failed(format!("{}: {why}", quote(path)))
}
