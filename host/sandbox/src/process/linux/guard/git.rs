//! Which of a repository's settings can make git run something.

use std::io::{Seek, Write};
use std::process::Command;

use crate::process::toolchains::find_program;

/// What everyday commands set. Any other key counts as able to run a program, since git keeps gaining such keys.
#[rustfmt::skip]
const HARMLESS: &[(&str, &[&str])] = &[
    ("core", &[
        "repositoryformatversion", "filemode", "bare", "logallrefupdates", "ignorecase", "precomposeunicode", "symlinks",
        "autocrlf", "eol", "safecrlf", "quotepath", "sparsecheckout", "sparsecheckoutcone",
    ]),
    ("user", &["name", "email"]),
    ("branch", &["merge", "rebase", "description", "vscode-merge-base"]),
    ("remote", &["fetch", "push", "tagopt", "prune", "mirror", "promisor", "partialclonefilter"]),
    ("submodule", &["active", "branch"]),
    ("extensions", &["objectformat", "refstorage", "worktreeconfig"]),
    ("init", &["defaultbranch"]), ("pull", &["rebase", "ff"]), ("push", &["default", "autosetupremote"]),
    ("fetch", &["prune"]), ("commit", &["gpgsign"]), ("tag", &["gpgsign"]), ("gc", &["auto"]), ("index", &["sparse"]),
    ("color", &["ui"]), ("lfs", &["repositoryformatversion"]),
];

pub enum Meaning {
    Harmless,
    /// The path of another repository, whose hooks run at a push.
    Repository,
    /// The directory that a checkout writes to.
    WorkTree,
    Hooks,
    Include,
    Other,
}

/// Keys and values as git itself reads them, without following includes. None if it cannot.
pub fn settings(bytes: &[u8]) -> Option<Vec<(String, String)>> {
    let mut input = tempfile::tempfile().ok()?;
    input.write_all(bytes).and_then(|()| input.rewind()).ok()?;
    let mut git = Command::new(find_program("git")?);
    git.args(["config", "--file", "-", "--no-includes", "--null", "--list"]).current_dir("/").stdin(input);
    let listed = String::from_utf8(git.output().ok().filter(|output| output.status.success())?.stdout).ok()?;
    let pairs = listed.split_terminator('\0').map(|entry| entry.split_once('\n').unwrap_or((entry, "")));
    Some(pairs.map(|(key, value)| (key.into(), value.into())).collect())
}

fn of_address(address: &str) -> Meaning {
    let is_host = |text: &str| {
        text.starts_with(|first: char| first.is_ascii_alphanumeric())
            && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "@.-_".contains(letter))
    };
    match address.split_once(':') {
        None => Meaning::Repository,
        Some(("https" | "http" | "ssh" | "git", rest)) if rest.starts_with("//") => Meaning::Harmless,
        // Any other scheme, and `NAME::`, names a program.
        Some((host, path)) if is_host(host) && !path.starts_with(':') && !path.starts_with("//") => Meaning::Harmless,
        Some(_) => Meaning::Other,
    }
}

pub fn meaning(key: &str, value: &str) -> Meaning {
    let (section, name) = (key.split('.').next().unwrap_or_default(), key.rsplit('.').next().unwrap_or_default());
    match (section, name) {
        ("remote", "url" | "pushurl") | ("submodule", "url") | ("branch", "remote" | "pushremote") => of_address(value),
        ("core", "worktree") => Meaning::WorkTree,
        ("core", "hookspath") => Meaning::Hooks,
        ("include" | "includeif", "path") => Meaning::Include,
        _ if HARMLESS.iter().any(|(known, names)| *known == section && names.contains(&name)) => Meaning::Harmless,
        _ => Meaning::Other,
    }
}
