//! `wit-bindgen c`, from the library that the real command calls. It is an example of `host/test-features`.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use wit_bindgen_core::Files;
use wit_bindgen_core::wit_parser::Resolve;

#[derive(Parser)]
enum Command {
    C {
        wit: PathBuf,
        #[arg(long)]
        world: String,
        #[arg(long)]
        out_dir: PathBuf,
        #[command(flatten)]
        options: wit_bindgen_c::Opts,
    },
}

fn main() -> Result<()> {
    let Command::C { wit, world, out_dir, options } = Command::parse();
    let (mut resolve, mut files) = (Resolve::default(), Files::default());
    let (package, _) = resolve.push_path(wit)?;
    let world = resolve.select_world(&[package], Some(&world))?;
    options.build().generate(&mut resolve, world, &mut files)?;
    fs::create_dir_all(&out_dir)?;
    for (name, contents) in files.iter() {
        fs::write(out_dir.join(name), contents)?;
    }
    Ok(())
}
