//! Plugin projects. The binary carries the WIT, the SDKs and their templates, so a project needs no release of ours.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use clap::ValueEnum;

/// By path in the repository.
static KIT: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/kit.rs"));
/// The guides to writing plugins, and the pages that they lean on.
static GUIDES: [(&str, &[u8]); 9] = [
    ("compatibility.md", include_bytes!("../../../../docs/compatibility.md")),
    ("core.md", include_bytes!("../../../../docs/core.md")),
    ("javascript.md", include_bytes!("../../../../docs/javascript.md")),
    ("panels.md", include_bytes!("../../../../docs/panels.md")),
    ("plugins.md", include_bytes!("../../../../docs/plugins.md")),
    ("python.md", include_bytes!("../../../../docs/python.md")),
    ("rust.md", include_bytes!("../../../../docs/rust.md")),
    ("security.md", include_bytes!("../../../../docs/security.md")),
    ("toolchains.md", include_bytes!("../../../../docs/toolchains.md")),
];
/// The directory in a project that belongs to the tooling.
pub const OWN: &str = ".insula";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Language {
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(aliases = ["javascript", "ts", "typescript"])]
    Js,
}

impl Language {
    pub fn of(project: &Path) -> Result<Self> {
        let marks = [("Cargo.toml", Self::Rust), ("pyproject.toml", Self::Python), ("package.json", Self::Js)];
        let found = marks.into_iter().find(|(file, _)| project.join(file).is_file());
        found.map(|(_, language)| language).with_context(|| {
            let lacking = "no Cargo.toml, pyproject.toml or package.json";
            format!("{} has {lacking}; make a project with `insula plugin new`", project.display())
        })
    }

    fn sdk(self) -> &'static str {
        match self {
            Self::Rust => "sdk/rust/",
            Self::Python => "sdk/python/",
            Self::Js => "sdk/js/",
        }
    }
}

fn under(prefix: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    KIT.iter().filter_map(move |(path, bytes)| Some((path.strip_prefix(prefix)?, *bytes)))
}

/// A file that is already right keeps its time, so that nothing is rebuilt for it.
fn put(path: &Path, bytes: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, bytes));
    written.with_context(|| format!("{} cannot be written", path.display()))
}

/// Brings the project's copies of the WIT, the SDK and the guides to this binary's version.
pub fn refresh_kit(project: &Path, language: Language) -> Result<()> {
    let own = project.join(OWN);
    // The crate finds the WIT two directories up, as it does in the repository.
    let sdk = own.join(if language == Language::Rust { "sdk/rust" } else { "sdk" });
    under("wit/").try_for_each(|(name, bytes)| put(&own.join("wit").join(name), bytes))?;
    GUIDES.iter().try_for_each(|(name, bytes)| put(&own.join("docs").join(name), bytes))?;
    let mut files = under(language.sdk()).filter(|(name, _)| !name.starts_with("templates/"));
    files.try_for_each(|(name, bytes)| put(&sdk.join(name), bytes))
}

pub fn create(name: &str, language: Language, persona: bool) -> Result<()> {
    insula_core::MountSpec::check_id(name)?;
    if crate::host::is_bundled(name) {
        bail!("the id {name:?} belongs to a bundled plugin; choose another name");
    }
    let project = Path::new(name);
    if project.exists() && fs::read_dir(project).map_or(true, |mut entries| entries.next().is_some()) {
        bail!("{name} already exists and is not an empty directory; choose another name");
    }
    let template = format!("{}templates/{}/", language.sdk(), if persona { "persona" } else { "world" });
    for (file, bytes) in under(&template) {
        // Under their real names, these would act on the repository that holds the template.
        let file = if file == "gitignore" { ".gitignore" } else { file.trim_end_matches(".in") };
        put(&project.join(file), String::from_utf8_lossy(bytes).replace("plugin-name", name).as_bytes())?;
    }
    refresh_kit(project, language)
}
