//! What the sandbox and the SDK add to a call.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use async_trait::async_trait;
use insula_core::{Description, Error, Host, MountSpec, Plugin, ToolCall, ToolOutput};
use insula_sandbox::{Environment, WasmPlugin};
use parking_lot::Mutex;
use serde_json::{Value, json};
use wasmtime::component::{Component, Linker};
use wasmtime::{Config, Engine, Store};

use crate::bot;
use crate::samples::median_micros;

const BATCHES: usize = 9;

/// Makes each call that Core hands it many times over, so that Core's commits stay outside the time.
struct Repeater {
    world: Arc<WasmPlugin>,
    calls: u32,
    means: Mutex<Vec<Duration>>,
}

#[async_trait]
impl Plugin for Repeater {
    async fn start(&self, host: Host) -> Result<(), Error> {
        self.world.start(host).await
    }

    async fn describe(&self) -> Result<Description, Error> {
        self.world.describe().await
    }

    async fn call(&self, call: ToolCall) -> Result<ToolOutput, Error> {
        let (began, mut output) = (Instant::now(), ToolOutput::default());
        for _ in 0..self.calls {
            output = Plugin::call(&*self.world, call.clone()).await?;
        }
        self.means.lock().push(began.elapsed() / self.calls);
        Ok(output)
    }
}

async fn bare(component: Vec<u8>, calls: u32) -> wasmtime::Result<Vec<Duration>> {
    let engine = Engine::new(Config::new().wasm_component_model_async(true))?;
    let component = Component::new(&engine, component)?;
    let (mut linker, mut store) = (Linker::new(&engine), Store::new(&engine, ()));
    linker.define_unknown_imports_as_traps(&component)?;
    let instance = linker.instantiate_async(&mut store, &component).await?;
    let echo = instance.get_typed_func::<(u32,), (u32,)>(&mut store, "echo")?;
    let batches = store.run_concurrent(async |guest| {
        let mut means = Vec::new();
        for _ in 0..BATCHES {
            let began = Instant::now();
            for number in 0..calls {
                wasmtime::ensure!(echo.call_concurrent(guest, (number,)).await? == (number,), "the echo is wrong");
            }
            means.push(began.elapsed() / calls);
        }
        Ok(means)
    });
    batches.await?
}

pub async fn measure(scratch: &Path, plugins: &Path, calls: u32) -> Result<Value> {
    let bare = bare(bot::read_plugin(plugins, "bare.wasm")?, calls).await;
    let bare = bare.map_err(|why| anyhow::anyhow!("the bare call: {why:#}"))?;

    // The settings do not name `dice`, or a reload of them could put the plain World in place of this one.
    let (runtime, bot) = bot::start(scratch, plugins, &["terminal"]).await?;
    let world = WasmPlugin::new(&*runtime.library().find("dice", None)?, Environment::default()).await?;
    let repeater = Arc::new(Repeater { world, calls, means: Mutex::default() });
    bot.core().mount_world(repeater.clone(), MountSpec::world("dice", "dice")).await?;
    for _ in 0..BATCHES {
        let core = bot.core().clone();
        // On a worker thread, like the main loop.
        let called = tokio::spawn(async move { core.call_tool("dice", "roll", r#"{"count":2}"#.into()).await });
        let (text, failed) = called.await??;
        ensure!(!failed && text.starts_with("Rolled 2d6"), "the World answered {text:?}");
    }
    runtime.stop_bots().await;
    let world = std::mem::take(&mut *repeater.means.lock());
    Ok(json!({"bareMicros": median_micros(bare), "worldMicros": median_micros(world)}))
}
