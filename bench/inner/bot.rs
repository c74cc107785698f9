//! A bot as the binary runs it: the companion and some Worlds, on a synced database, with the log on.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use insula_runtime::{BotInUse, Home, Logs, Mode, Runtime};
use insula_sandbox::Bundled;
use tracing_subscriber::prelude::*;

static BUNDLED: &[Bundled] = include!(concat!(env!("OUT_DIR"), "/bundled.rs"));
/// Growing a context by real turns passes the default cap. A higher one stays, since checking it is part of a round.
const SETTINGS: &str = r#"
provider = "offline"
persona = { plugin = "companion", config = { context_budget = 1_000_000 } }
budget = { daily_tokens = 1_000_000_000_000 }
"#;

pub fn read_plugin(plugins: &Path, name: &str) -> Result<Vec<u8>> {
    let path = plugins.join(name);
    fs::read(&path).with_context(|| format!("{} cannot be read; bench/run builds it", path.display()))
}

pub async fn start(scratch: &Path, plugins: &Path, worlds: &[&str]) -> Result<(Arc<Runtime>, BotInUse)> {
    let home = Home::at(&scratch.join("home"))?;
    drop(home.claim()?);
    fs::write(home.plugins().join("dice.wasm"), read_plugin(plugins, "dice.wasm")?)?;
    let worlds: String = worlds.iter().map(|id| format!("[worlds.{id}]\n")).collect();
    fs::write(home.path().join("bots/main/bot.toml"), [SETTINGS, &worlds].concat())?;
    let logs = Logs::new(&home)?;
    tracing_subscriber::registry().with(logs.layer()).try_init()?;
    let runtime = Runtime::start(home, BUNDLED, Mode::Serve, Vec::new(), logs).await?;
    runtime.until_started("main").await;
    let bot = runtime.bot("main").await?;
    Ok((runtime, bot))
}
