//! Builds a project with its language's toolchain. All progress goes to standard error.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use insula_sandbox::Manifest;
use serde_json::Value;
use tokio::process::Command;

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

/// Returns its standard output.
async fn run(project: &Path, program: &str, arguments: &[&str], if_missing: &str) -> Result<String> {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(project).stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true);
    let child = command.spawn().map_err(|why| match why.kind() {
        ErrorKind::NotFound => anyhow!("`{program}` is missing: {if_missing}"),
        _ => anyhow!("`{program}` cannot be started: {why}"),
    })?;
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

/// The SDK's own script fetches the toolchain, and reads the manifest out of the source.
async fn with_script(project: &Path, language: Language, program: &str, script: &str, advice: &str) -> Result<Vec<u8>> {
    refresh_kit(project, language)?;
    let [script, wit, component, manifest] =
        [script, "wit", "component.wasm", "manifest.json"].map(|name| format!("{OWN}/{name}"));
    eprint!(
        "{}",
        run(project, program, &[&script, "--wit", &wit, "--out", &component, "--manifest", &manifest], advice).await?
    );
    section::append(read(&project.join(component))?, section::from_json(&read(&project.join(manifest))?)?)
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    Ok(insula_sandbox::read_plugin(path).map_err(|why| why.context(path.display()))?)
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
                Language::Python => {
                    let python = if cfg!(windows) { "python" } else { "python3" };
                    with_script(&project, Language::Python, python, "sdk/build.py", "install Python 3.11 or newer")
                        .await?
                }
                Language::Js => {
                    let advice = "install Node.js 20.19 or newer, with npm";
                    with_script(&project, Language::Js, "node", "sdk/build.mjs", advice).await?
                }
            },
        };
        let plugin = super::translations::append(plugin, &project)?;
        let manifest = Manifest::of_component(&plugin).context("what was built cannot be used")?;
        if let faults @ [_, ..] = &manifest.unknown_settings()[..] {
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
