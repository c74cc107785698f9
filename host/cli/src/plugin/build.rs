//! Builds a project with its language's toolchain. All progress goes to standard error.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use insula_sandbox::Manifest;
use serde_json::Value;
use tokio::process::{Child, Command};

use super::file::read;
use super::project::{Language, OWN, refresh_kit};
use super::section;
use crate::print::list;

const TARGET: &str = "wasm32-wasip2";
const NEEDS_RUST: &str = "install Rust 1.95 or newer from https://rustup.rs";

#[derive(Args, Default)]
pub struct Build {
    /// The project [default: the current directory]
    pub directory: Option<PathBuf>,
    /// Where to write the plugin [default: dist/ID.wasm in the project]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Build nothing: add --manifest to this component, made by any toolchain
    #[arg(long, value_name = "FILE", requires = "manifest")]
    pub component: Option<PathBuf>,
    /// The manifest for --component, in TOML
    #[arg(long, value_name = "FILE", requires = "component")]
    pub manifest: Option<PathBuf>,
}

pub fn start(command: &mut Command, program: &str, if_missing: &str) -> Result<Child> {
    command.spawn().map_err(|why| match why.kind() {
        ErrorKind::NotFound => anyhow!("`{program}` is missing: {if_missing}"),
        _ => anyhow!("`{program}` cannot be started: {why}"),
    })
}

/// Returns its standard output.
async fn run(project: &Path, program: &str, arguments: &[&str], if_missing: &str) -> Result<String> {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(project).stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true);
    let child = start(&mut command, program, if_missing)?;
    let output = child.wait_with_output().await?;
    let said = String::from_utf8_lossy(&output.stdout).into_owned();
    if !output.status.success() {
        said.lines().filter(|line| !line.starts_with('{')).for_each(|line| eprintln!("{line}"));
        bail!("the build failed; mend what `{program}` reported above, and build again");
    }
    Ok(said)
}

async fn with_cargo(project: &Path) -> Result<Vec<u8>> {
    let cargo_file = project.join("Cargo.toml");
    if fs::read_to_string(&cargo_file).is_ok_and(|text| text.contains(OWN)) {
        refresh_kit(project, Language::Rust)?;
    }
    run(project, "cargo", &["--version"], NEEDS_RUST).await?;
    let libraries = run(project, "rustc", &["--print", "target-libdir", "--target", TARGET], NEEDS_RUST).await?;
    if !Path::new(libraries.trim()).is_dir() {
        let advice = format!("install Rust's {TARGET} target in the way that you installed Rust");
        run(project, "rustup", &["target", "add", TARGET], &advice).await?;
    }
    let build = ["build", "--release", "--target", TARGET, "--message-format", "json-render-diagnostics"];
    let messages = run(project, "cargo", &build, NEEDS_RUST).await?;
    let messages: Vec<Value> = messages.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let mut files = messages.iter().flat_map(|message| list(&message["filenames"])).filter_map(Value::as_str);
    let file = files.rfind(|file| file.ends_with(".wasm"));
    read(Path::new(
        file.context("cargo made no .wasm file; put `crate-type = [\"cdylib\"]` under [lib] in Cargo.toml")?,
    ))
}

/// An SDK's own script, which fetches the toolchain and reads the manifest out of the source.
pub struct Script {
    language: Language,
    pub program: &'static str,
    file: &'static str,
    pub if_missing: &'static str,
}

pub const PYTHON: Script = Script {
    language: Language::Python,
    program: if cfg!(windows) { "python" } else { "python3" },
    file: "sdk/build.py",
    if_missing: "install Python 3.11 or newer",
};
const JS: Script = Script {
    language: Language::Js,
    program: "node",
    file: "sdk/build.mjs",
    if_missing: "install Node.js 20.19 or newer, with npm",
};

impl Script {
    const COMPONENT: &str = "component.wasm";
    const MANIFEST: &str = "manifest.json";

    pub fn arguments(&self) -> [String; 7] {
        let [file, wit, component, manifest] =
            [self.file, "wit", Self::COMPONENT, Self::MANIFEST].map(|name| format!("{OWN}/{name}"));
        [file, "--wit".into(), wit, "--out".into(), component, "--manifest".into(), manifest]
    }

    /// The plugin that a script has just built.
    pub fn output(project: &Path) -> Result<Vec<u8>> {
        let own = project.join(OWN);
        section::append(read(&own.join(Self::COMPONENT))?, section::from_json(&read(&own.join(Self::MANIFEST))?)?)
    }

    async fn build(&self, project: &Path) -> Result<Vec<u8>> {
        refresh_kit(project, self.language)?;
        let arguments = self.arguments();
        let said = run(project, self.program, &arguments.each_ref().map(String::as_str), self.if_missing).await?;
        eprint!("{said}");
        Self::output(project)
    }
}

impl Build {
    pub fn project(&self) -> Result<PathBuf> {
        Ok(std::path::absolute(self.directory.as_deref().unwrap_or(Path::new(".")))?)
    }

    pub async fn run(&self) -> Result<PathBuf> {
        let project = self.project()?;
        let plugin = match self.component.as_ref().zip(self.manifest.as_ref()) {
            Some((component, manifest)) => {
                let table = insula_runtime::decode_text(&read(manifest)?)?.parse();
                section::append(read(component)?, table.with_context(|| manifest.display().to_string())?)?
            }
            None => match Language::of(&project)? {
                Language::Rust => with_cargo(&project).await?,
                Language::Python => PYTHON.build(&project).await?,
                Language::Js => JS.build(&project).await?,
            },
        };
        self.save(plugin)
    }

    /// Completes and checks what a toolchain made.
    pub fn save(&self, plugin: Vec<u8>) -> Result<PathBuf> {
        let project = self.project()?;
        let plugin = super::translations::append(plugin, &project)?;
        let manifest = Manifest::of_component(&plugin).context("what was built cannot be used")?;
        if let faults @ [_, ..] = &manifest.empty_grants()[..] {
            bail!("its manifest is wrong: {}", faults.join("\n"));
        }
        let id = manifest.id;
        let out = self.out.as_deref().map_or(Ok(project.join(format!("dist/{id}.wasm"))), std::path::absolute)?;
        insula_runtime::write_file(&out, plugin)?;
        // Unlike the home's files, this one is made to be handed out.
        #[cfg(unix)]
        fs::set_permissions(&out, std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
        Ok(out)
    }
}
