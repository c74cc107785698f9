//! Builds the bundled plugins for wasm, and lists the WIT and the SDKs. The binary carries all of those.

use std::path::{Path, PathBuf};
use std::process::{Command, exit};
use std::{env, fs};

use sha2::{Digest, Sha256};
use wasmparser::{Parser, Payload};

const TARGET: &str = "wasm32-wasip2";
/// Each directory in these is a crate of the same name.
const BUNDLED: [&str; 2] = ["guests/personas", "guests/worlds"];
const OPT_OUT: &str = "INSULA_NO_RUSTUP";

fn fail(message: &str) -> ! {
    println!("cargo::error={message}");
    exit(0)
}

fn variable(name: &str) -> PathBuf {
    env::var_os(name).unwrap_or_else(|| fail(&format!("cargo did not set {name}"))).into()
}

fn has_target() -> bool {
    let asked = Command::new(variable("RUSTC")).args(["--print", "target-libdir", "--target", TARGET]).output();
    asked.is_ok_and(|output| Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir())
}

fn add_target() {
    let advice =
        format!("the bundled plugins need Rust's {TARGET} target: run `rustup target add {TARGET}` and build again");
    if env::var_os(OPT_OUT).is_some() {
        fail(&advice);
    }
    println!("cargo::warning=adding the {TARGET} target with rustup; set {OPT_OUT}=1 to forbid that");
    if Command::new("rustup").args(["target", "add", TARGET]).output().is_err() || !has_target() {
        fail(&advice);
    }
}

/// The names in a directory, apart: those that go into the binary, and those of tests and of what tools have left.
fn sort_out(root: &Path, relative: &str) -> Option<(Vec<String>, Vec<String>)> {
    let path = root.join(relative);
    let is_wanted = |name: &String| {
        let is_own_tests = name == "tests" && !relative.contains("templates");
        let is_hidden = name.starts_with('.') && path.join(name).is_dir();
        !is_own_tests && !is_hidden && !["node_modules", "__pycache__", "target", "dist"].contains(&name.as_str())
    };
    let entries = fs::read_dir(&path).ok()?.flatten();
    let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    Some(names.into_iter().partition(is_wanted))
}

/// Each wanted file below `relative`, as an entry for `include!`.
fn list_kit(root: &Path, relative: &str) -> Vec<String> {
    match sort_out(root, relative) {
        Some((wanted, _)) => wanted.iter().flat_map(|name| list_kit(root, &format!("{relative}/{name}"))).collect(),
        None => vec![format!("({relative:?}, include_bytes!({:?})),", root.join(relative))],
    }
}

/// The fewest paths that cover the wanted files below `relative` and no others. Cargo watches a directory to its depth.
fn paths_to_watch(root: &Path, relative: &str) -> Vec<String> {
    let (wanted, unwanted) = sort_out(root, relative).unwrap_or_default();
    let children: Vec<_> = wanted.iter().map(|name| format!("{relative}/{name}")).collect();
    let below: Vec<_> = children.iter().flat_map(|child| paths_to_watch(root, child)).collect();
    if unwanted.is_empty() && below == children { vec![relative.into()] } else { below }
}

fn write_list(name: &str, entries: &str) {
    let path = variable("OUT_DIR").join(name);
    fs::write(&path, format!("&[{entries}]")).unwrap_or_else(|why| fail(&format!("{}: {why}", path.display())));
}

/// Each `insula-translations.LANGUAGE.json` of a plugin's project, as entries for `include!`.
fn list_translations(project: &Path) -> String {
    let files = fs::read_dir(project).into_iter().flatten().flatten().map(|entry| entry.path());
    let entry = |path: PathBuf| {
        let language = path.file_name()?.to_str()?.strip_prefix("insula-translations.")?.strip_suffix(".json")?;
        Some(format!("({language:?}, include_bytes!({path:?})),"))
    };
    let mut entries: Vec<_> = files.filter_map(entry).collect();
    entries.sort();
    entries.concat()
}

/// Packs a built plugin into `out`, and returns its entry for `include!`.
fn bundle(id: &str, root: &Path, built: &Path, out: &Path) -> String {
    let component = fs::read(built.join(format!("{id}.wasm"))).unwrap_or_else(|why| fail(&format!("{id}: {why}")));
    let manifest = Parser::new(0).parse_all(&component).find_map(|payload| match payload {
        Ok(Payload::CustomSection(section)) if section.name() == "insula-manifest" => Some(section.data()),
        _ => None,
    });
    let manifest = manifest.unwrap_or_else(|| fail(&format!("{id} has no manifest")));
    let (digest, packed) = (hex::encode(Sha256::digest(&component)), format!("{id}.deflate"));
    let written = fs::write(out.join(&packed), miniz_oxide::deflate::compress_to_vec(&component, 6));
    written.unwrap_or_else(|why| fail(&format!("{packed}: {why}")));
    let manifest = manifest.escape_ascii();
    let translations = BUNDLED.map(|parent| list_translations(&root.join(parent).join(id))).concat();
    format!(
        r#"Bundled {{ id: {id:?}, digest: {digest:?}, manifest: b"{manifest}", deflated: include_bytes!({packed:?}), translations: &[{translations}] }},"#
    )
}

/// Builds the plugins, and returns the directory that they are in.
fn build_plugins(root: &Path, out: &Path, names: &[String]) -> PathBuf {
    // `out` is somewhere in TARGET_DIR/PROFILE/build.
    let of_profile = out.ancestors().find(|path| path.ends_with("build")).and_then(Path::parent).unwrap_or(out);
    let profile = if of_profile.ends_with("dist") { "plugin-dist" } else { "plugin" };
    // The outer build holds the lock on its own directory. This one is beside it, and serves every profile.
    let directory = of_profile.with_file_name("guests");
    let mut cargo = Command::new(variable("CARGO"));
    cargo.current_dir(root).args(["build", "--locked", "--profile", profile, "--target", TARGET, "--target-dir"]);
    cargo.arg(&directory).args(names.iter().flat_map(|name| ["--package", name]));
    for for_the_host in [
        "CARGO_ENCODED_RUSTFLAGS",
        "RUSTFLAGS",
        "RUSTC_WORKSPACE_WRAPPER",
        "CARGO_BUILD_TARGET",
        "CARGO_BUILD_BUILD_DIR",
    ] {
        cargo.env_remove(for_the_host);
    }
    let built = cargo.output().unwrap_or_else(|why| fail(&format!("cargo could not be run: {why}")));
    if !built.status.success() {
        String::from_utf8_lossy(&built.stderr).lines().for_each(|line| println!("cargo::warning={line}"));
        fail("the bundled plugins did not build");
    }
    directory.join(TARGET).join(profile)
}

fn main() {
    let (root, out) = (variable("CARGO_MANIFEST_DIR").join("../.."), variable("OUT_DIR"));
    write_list("kit.rs", &[list_kit(&root, "wit"), list_kit(&root, "sdk")].concat().concat());
    let whole = ["guests", "wit", "Cargo.toml", "Cargo.lock"].map(String::from);
    for input in whole.into_iter().chain(paths_to_watch(&root, "sdk")) {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }
    // `cargo install --git` does not read `.cargo`, whose check has otherwise seen to this.
    if !has_target() {
        add_target();
    }

    let crates = BUNDLED.iter().flat_map(|parent| fs::read_dir(root.join(parent)).into_iter().flatten().flatten());
    let crates = crates.filter(|entry| entry.path().join("Cargo.toml").exists());
    let mut bundled: Vec<_> = crates.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    bundled.sort();

    let built = build_plugins(&root, &out, &bundled);
    write_list("bundled.rs", &bundled.iter().map(|id| bundle(id, &root, &built, &out)).collect::<String>());
}
