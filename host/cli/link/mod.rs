//! Linker options that make the binary take less memory. It works the same without them.

use std::process::Command;
use std::{env, fs};

use super::variable;

/// The loader reads the whole table of relocations, which then counts as memory. Packed, it is 2 MiB smaller.
fn packed_relocations() -> Option<String> {
    let asked = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?;
    let version = String::from_utf8_lossy(&asked.stdout);
    let minor: u32 = version.trim().strip_prefix("glibc 2.")?.split('.').next()?.parse().ok()?;
    (minor >= 36 && variable("TARGET") == variable("HOST")).then(|| "-Wl,-z,pack-relative-relocs".into())
}

/// Linux maps the neighbours of each page of code that runs, so the code that always runs is put in one place.
fn hot_functions_together() -> Option<String> {
    if env::var("PROFILE").ok()? != "release" || env::var("CARGO_CFG_TARGET_OS").ok()? != "linux" {
        return None;
    }
    let script = variable("CARGO_MANIFEST_DIR").join("link/hot.ld");
    println!("cargo::rerun-if-changed={}", script.display());
    Some(format!("-T{}", script.to_str()?)).filter(|option| links_with(option))
}

/// Tries it on an empty program, since mold and gold refuse a script that only adds to their own layout.
fn links_with(option: &str) -> bool {
    let source = variable("OUT_DIR").join("link_probe.rs");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(&source).arg("--target").arg(variable("TARGET")).arg("--out-dir").arg(variable("OUT_DIR"));
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default().split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg(format!("-Clink-arg={option}"));
    fs::write(&source, "fn main() {}").is_ok() && rustc.output().is_ok_and(|linked| linked.status.success())
}

pub fn configure() {
    for option in [packed_relocations(), hot_functions_together()].into_iter().flatten() {
        println!("cargo::rustc-link-arg-bins={option}");
    }
}
