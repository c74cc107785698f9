//! Which files a program sees.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use cap_std::fs::Dir;

use crate::process::surroundings::Surroundings;
use crate::process::{Level, ProgramPaths};

#[rustfmt::skip]
const SYSTEM: &[&str] = &[
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store", "/var/cache/fontconfig",
    "/sys/devices/system/cpu", "/sys/fs/cgroup", "/sys/kernel/mm/transparent_hugepage",
];
/// Parts of those that hold settings, data or somebody's work.
const NOT_SYSTEM: [&str; 3] = ["/usr/local/etc", "/usr/local/var", "/usr/src"];
/// What programs need of `/etc`, none of which holds a secret.
#[rustfmt::skip]
const ETC: &[&str] = &[
    "alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "passwd", "group", "nsswitch.conf", "hosts", "host.conf",
    "resolv.conf", "gai.conf", "services", "protocols", "localtime", "timezone", "locale.alias", "os-release",
    "lsb-release", "debian_version", "shells", "mime.types", "magic", "terminfo", "fonts", "ssl/certs", "ssl/cert.pem",
    "ssl/openssl.cnf", "ca-certificates", "pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf",
    "crypto-policies", "maven/m2.conf", "maven/logging", "R", "texmf", "ssh/ssh_known_hosts",
];
/// Debian keeps parts of these languages in `/etc`, under names with a version.
const ETC_STARTS: [&str; 4] = ["python3", "perl", "java-", "ImageMagick-"];

#[derive(Default)]
pub struct View {
    pub level: Level,
    /// None lies within another.
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Insula's home. Only what is named within it shows, at any level.
    pub hidden: Option<PathBuf>,
}

/// All of a path but the hidden ones: itself, or each entry beside the way down to them. A link among those entries is
/// left out if it leads out, or to what is hidden.
pub fn around(path: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
    let Ok(real) = path.canonicalize() else { return Vec::new() };
    if hidden.contains(&real) {
        return Vec::new();
    }
    if !hidden.iter().any(|hidden| hidden.starts_with(&real)) {
        return vec![path.into()];
    }
    let entries = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_apart = |target: PathBuf| {
        target.starts_with(&real) && !hidden.iter().any(|it| it.starts_with(&target) || target.starts_with(it))
    };
    entries
        .filter(|entry| !entry.is_symlink() || entry.canonicalize().is_ok_and(is_apart))
        .flat_map(|entry| around(&entry, hidden))
        .collect()
}

fn system() -> impl Iterator<Item = PathBuf> {
    let versioned = fs::read_dir("/etc").into_iter().flatten().flatten();
    let versioned =
        versioned.filter(|entry| ETC_STARTS.iter().any(|start| entry.file_name().to_string_lossy().starts_with(start)));
    let etc = ETC.iter().copied().map(|name| Path::new("/etc").join(name)).chain(versioned.map(|entry| entry.path()));
    SYSTEM.iter().copied().map(PathBuf::from).chain(etc)
}

fn outermost(paths: BTreeSet<PathBuf>) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(paths);
    paths.dedup_by(|later, earlier| later.starts_with(&*earlier));
    paths
}

impl View {
    pub fn of_the_system() -> Self {
        Self { readable: outermost(system().filter(|path| path.exists()).collect()), ..Self::default() }
    }

    pub(super) fn of(
        level: Level,
        paths: &ProgramPaths,
        surroundings: &Surroundings,
        insula: &Path,
    ) -> io::Result<Self> {
        let (mut readable, mut writable) = (BTreeSet::new(), vec![surroundings.home.clone()]);
        writable.push(surroundings.temporary.clone());
        if level != Level::Full {
            let mut hidden = Vec::from(NOT_SYSTEM.map(PathBuf::from));
            hidden.retain(|path| path.exists());
            hidden.extend(env::home_dir().and_then(|home| home.canonicalize().ok()));
            hidden.push(insula.into());
            let needed = system().chain(surroundings.readable.iter().cloned());
            let needed = needed.filter(|path| path.canonicalize().is_ok_and(|real| !real.starts_with(insula)));
            readable.extend(needed.flat_map(|path| around(&path, &hidden)));
            readable.extend(paths.readable.iter().cloned());
            if level == Level::ReadOnly {
                readable.extend(paths.writable.iter().cloned());
            } else {
                writable.extend(paths.writable.iter().cloned());
            }
        }
        readable.insert(surroundings.git.clone());
        readable.retain(|path| !writable.iter().any(|above| path.starts_with(above)));

        // Tools look for `~/.npmrc` and the like in the home that they are told of.
        let home = Dir::open_ambient_dir(&surroundings.home, cap_std::ambient_authority())?;
        for (below, real) in &paths.in_home {
            let _its_own_comes_first = home
                .create_dir_all(below.parent().unwrap_or(Path::new("")))
                .and_then(|()| home.symlink_contents(real, below));
        }
        Ok(Self { level, readable: outermost(readable), writable, hidden: Some(insula.into()) })
    }
}
