//! Builds the web app, which the binary then carries.

use std::path::{Path, PathBuf};
use std::process::{Command, exit};
use std::{env, fs};

const INPUTS: [&str; 8] = [
    "src",
    "public",
    "index.html",
    "package.json",
    "package-lock.json",
    "tsconfig.json",
    "vite.config.ts",
    "../../../docs/openapi.json",
];

fn fail(message: &str) -> ! {
    println!("cargo::error={message}");
    exit(0)
}

fn npm(web: &Path, arguments: &[&str]) {
    let program = if cfg!(windows) { "npm.cmd" } else { "npm" };
    match Command::new(program).args(arguments).current_dir(web).env_remove("NODE_ENV").output() {
        Ok(output) if output.status.success() => {}
        Ok(output) => {
            let said = [output.stdout, output.stderr].concat();
            String::from_utf8_lossy(&said).lines().for_each(|line| println!("cargo::warning={line}"));
            fail(&format!("`npm {}` failed in {}; it needs Node.js 20.19 or newer", arguments[0], web.display()));
        }
        Err(_) => fail("the console is built with Node.js: install Node.js 20.19 or newer, with npm, and build again"),
    }
}

fn build() -> PathBuf {
    let web = Path::new(env!("CARGO_MANIFEST_DIR")).join("web");
    INPUTS.iter().for_each(|input| println!("cargo::rerun-if-changed=web/{input}"));
    let lock = fs::read(web.join("package-lock.json")).unwrap_or_default();
    let installed = web.join("node_modules/.installed-from");
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        npm(&web, &["ci", "--include=dev", "--no-audit", "--no-fund"]);
        fs::write(&installed, lock).unwrap_or_else(|why| fail(&format!("{}: {why}", installed.display())));
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join("web");
    npm(&web, &["run", "build", "--", "--outDir", &out.to_string_lossy(), "--emptyOutDir"]);
    out
}

fn main() {
    // For a packager whose Rust build cannot run npm.
    println!("cargo::rerun-if-env-changed=INSULA_BUILT_WEB");
    let app = env::var_os("INSULA_BUILT_WEB").map(PathBuf::from);
    app.iter().for_each(|app| println!("cargo::rerun-if-changed={}", app.display()));
    println!("cargo::rustc-env=WEB_APP={}", app.unwrap_or_else(build).display());
}
