//! A program's own home and temporary directory, and the variables that it starts with.

use std::ffi::OsString;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

use super::toolchains::{Toolchains, find_program};

const INHERITED: [&str; 5] = ["PATH", "LANG", "TZ", "USER", "LOGNAME"];
/// The way out to the network and its registries.
#[rustfmt::skip]
const ROUTES: &[&str] = &[
    "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
    "NPM_CONFIG_REGISTRY", "npm_config_registry", "PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "GOPROXY",
];
#[rustfmt::skip]
const CERTIFICATES: &[&str] = &[
    "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
    "PIP_CERT",
];

pub struct Surroundings {
    pub home: PathBuf,
    pub temporary: PathBuf,
    /// Stands in for the system's settings of git, so that a repository's own still come first.
    pub git: PathBuf,
    pub variables: Vec<(&'static str, OsString)>,
    /// What the variables lead to.
    pub readable: Vec<PathBuf>,
}

/// The user's name for commits, and nothing else of their settings, which can hold tokens.
fn git_settings() -> &'static str {
    static SETTINGS: LazyLock<String> = LazyLock::new(|| {
        let of_user = |key: &str| {
            let mut git = Command::new(find_program("git")?);
            git.args(["config", "--global", "--includes", "--get", key]).current_dir("/").stdin(Stdio::null());
            let value = String::from_utf8(git.output().ok()?.stdout).ok()?;
            Some(value.trim().replace('\\', "\\\\").replace('"', "\\\"").replace('\n', " ")).filter(|it| !it.is_empty())
        };
        let name = of_user("user.name").unwrap_or_else(|| "Insula".into());
        let email = of_user("user.email").unwrap_or_else(|| "insula@localhost".into());
        // Upkeep that git left running would be killed halfway, with the command.
        let upkeep = "[gc]\n\tautoDetach = false\n[maintenance]\n\tautoDetach = false\n";
        format!("[user]\n\tname = \"{name}\"\n\temail = \"{email}\"\n{upkeep}")
    });
    &SETTINGS
}

impl Surroundings {
    /// `kept` is the mount's directory for its programs. One that `reaches_all` has a home apart, since it would obey
    /// the settings that a more confined one left there.
    pub fn make(
        kept: &Path,
        temporary: &Path,
        reaches_all: bool,
        network: bool,
        tools: Toolchains,
    ) -> io::Result<Self> {
        let name = if reaches_all { "home-full" } else { "home" };
        fs::create_dir_all(kept.join(name))?;
        fs::create_dir_all(temporary.join(name))?;
        let (kept, temporary) = (kept.canonicalize()?, temporary.canonicalize()?.join(name));
        let (home, git) = (kept.join(name), kept.join("gitconfig"));
        if fs::read_to_string(&git).ok().as_deref() != Some(git_settings()) {
            let mut draft = tempfile::NamedTempFile::new_in(&kept)?;
            draft.write_all(git_settings().as_bytes())?;
            draft.persist(&git)?;
        }

        let inherit = |name: &'static str| Some((name, env::var_os(name)?));
        let mut variables: Vec<_> = INHERITED.into_iter().filter_map(inherit).collect();
        let mut readable = Vec::from_iter(tools.paths);
        if network {
            let has_no_password = |(_, url): &(&str, OsString)| !url.to_string_lossy().contains(['@', '?']);
            variables.extend(ROUTES.iter().copied().filter_map(inherit).filter(has_no_password));
            for (name, path) in CERTIFICATES.iter().copied().filter_map(inherit) {
                readable.push(PathBuf::from(&path));
                variables.push((name, path));
            }
        }
        let own = [("HOME", home.clone()), ("TMPDIR", temporary.clone()), ("GIT_CONFIG_SYSTEM", git.clone())];
        variables.extend(own.into_iter().chain(tools.variables).map(|(name, path)| (name, path.into_os_string())));
        readable.retain(|path| path.is_absolute());
        Ok(Self { home, temporary, variables, readable, git })
    }
}
