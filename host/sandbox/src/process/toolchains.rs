//! The programs on the host's `PATH`, with what they need of the directories beside them.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

/// What an installation keeps beside its `bin`. Its settings and credentials lie there too, so the rest stays hidden.
#[rustfmt::skip]
const BESIDE: &[&str] = &[
    "bin", "shims", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg", "conda-meta", "Cellar", "opt",
    "versions", "version", "plugins", "pyenv.d", "rbenv.d", "installs", "tools", "boot", "release", "pkg",
    "go.env", "VERSION",
];
/// A mark of one kind of installation, and a part that only there holds no keys or passwords.
const MARKED: [(&str, &str); 4] =
    [("go.env", "src"), ("conda-meta", "ssl"), ("lib/modules", "conf"), ("bin/m2.conf", "conf/logging")];
const LINKS_FOLLOWED: usize = 16;

pub fn search_path() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    env::split_paths(&path).filter(|directory| directory.is_absolute()).collect()
}

fn is_program(path: &Path) -> bool {
    #[cfg(unix)]
    let may_run = |facts: &fs::Metadata| std::os::unix::fs::PermissionsExt::mode(&facts.permissions()) & 0o111 != 0;
    #[cfg(not(unix))]
    let may_run = |_: &fs::Metadata| true;
    fs::metadata(path).is_ok_and(|facts| facts.is_file() && may_run(&facts))
}

/// A name is looked for on the `PATH`, and an absolute path stands for itself.
pub fn find_program(name: &str) -> Option<PathBuf> {
    search_path().into_iter().map(|directory| directory.join(name)).find(|path| is_program(path))
}

/// Whether the way to a path leads through one of these folders, where a program could have left a link.
pub fn passes_through(path: &Path, folders: &[PathBuf]) -> bool {
    let mut way = path.ancestors().filter_map(|step| step.canonicalize().ok());
    way.any(|step| folders.iter().any(|folder| step.starts_with(folder)))
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => {
                plain.pop();
            }
            part => plain.push(part),
        }
    }
    plain
}

#[derive(Default)]
pub struct Toolchains {
    pub paths: BTreeSet<PathBuf>,
    /// For those that would otherwise look for themselves in the private home.
    pub variables: Vec<(&'static str, PathBuf)>,
    user_home: PathBuf,
    writable: Vec<PathBuf>,
    entered: BTreeSet<PathBuf>,
}

impl Toolchains {
    pub fn find(program: &str, writable: Vec<PathBuf>) -> Self {
        let user_home = env::home_dir().and_then(|home| home.canonicalize().ok()).unwrap_or_default();
        let mut found = Self { user_home, writable, ..Self::default() };
        search_path().iter().for_each(|directory| found.add_directory(&without_dots(directory)));
        if Path::new(program).is_absolute() {
            found.add_program(without_dots(Path::new(program)));
        }
        if find_program("rustup").is_some() {
            let rustup = env::var_os("RUSTUP_HOME").map_or_else(|| found.user_home.join(".rustup"), PathBuf::from);
            // Credentials are in cargo's home, not in this.
            found.paths.insert(rustup.clone());
            found.variables.push(("RUSTUP_HOME", rustup));
        }
        if find_program("uv").is_some() {
            // A project's virtual environment links to one of these, which need not be on the `PATH`.
            let data = env::var_os("XDG_DATA_HOME").map_or_else(|| found.user_home.join(".local/share"), PathBuf::from);
            let pythons = env::var_os("UV_PYTHON_INSTALL_DIR").map_or_else(|| data.join("uv/python"), PathBuf::from);
            if !found.is_common(&pythons) && !passes_through(&pythons, &found.writable) {
                found.paths.insert(pythons);
            }
        }
        found
    }

    /// Such as the user's home, `/` or `/tmp`: no one toolchain's own.
    fn is_common(&self, directory: &Path) -> bool {
        let is_common = |real: PathBuf| self.user_home.starts_with(&real) || env::temp_dir().starts_with(&real);
        directory.canonicalize().ok().is_none_or(is_common)
    }

    fn add_directory(&mut self, directory: &Path) {
        let is_the_systems = ["/bin", "/sbin", "/usr/bin", "/usr/sbin"].iter().any(|own| directory == Path::new(own));
        if is_the_systems || !self.entered.insert(directory.into()) {
            return;
        }
        if self.is_common(directory) || passes_through(directory, &self.writable) {
            return;
        }
        let entries = fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
        let programs: Vec<_> = entries.filter(|path| is_program(path)).collect();
        if programs.is_empty() {
            return;
        }
        self.paths.insert(directory.into());
        if let Some(prefix) = directory.parent().filter(|_| is_bin(directory)) {
            self.add_prefix(prefix);
        }
        programs.into_iter().filter(|path| path.is_symlink()).for_each(|link| self.add_program(link));
        if let Ok(real) = directory.canonicalize() {
            self.add_directory(&real);
        }
    }

    fn add_prefix(&mut self, prefix: &Path) {
        if self.is_common(prefix) {
            return;
        }
        let name = prefix.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        // Its `share` holds every application's data, keyrings included.
        if name == ".local" {
            self.paths.insert(prefix.join("lib"));
            self.variables.push(("PYTHONUSERBASE", prefix.into()));
            return;
        }
        let Ok(real) = prefix.canonicalize() else { return };
        let marked = MARKED.into_iter().filter(|(mark, _)| prefix.join(mark).exists()).map(|(_, part)| part);
        let parts = BESIDE.iter().copied().chain(marked).map(|part| prefix.join(part));
        self.paths.extend(parts.filter(|part| part.canonicalize().is_ok_and(|part| part.starts_with(&real))));
    }

    /// With each link on the way to it.
    fn add_program(&mut self, mut path: PathBuf) {
        for _ in 0..LINKS_FOLLOWED {
            if !is_program(&path) || passes_through(&path, &self.writable) {
                return;
            }
            let directory = path.parent().map(Path::to_path_buf).unwrap_or_default();
            match path.ancestors().filter(|above| above.ends_with("node_modules")).last() {
                Some(packages) => self.paths.extend([packages.to_path_buf()]),
                None if is_bin(&directory) => self.add_directory(&directory),
                None => {}
            }
            self.paths.insert(path.clone());
            let Ok(target) = fs::read_link(&path) else { return };
            path = without_dots(&directory.join(target));
        }
    }
}

fn is_bin(directory: &Path) -> bool {
    ["bin", "sbin", "shims", "condabin"].iter().any(|name| directory.ends_with(name))
}
