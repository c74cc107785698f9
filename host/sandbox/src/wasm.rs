//! What the host and its compiler's process must agree on about wasmtime.

use wasmtime::Config;

pub(crate) fn config() -> Config {
    let mut config = Config::new();
    config.wasm_component_model_async(true).epoch_interruption(true);
    // These tables would take memory for each plugin. A trap's backtrace names its functions without them.
    config.generate_address_map(false).native_unwind_info(cfg!(windows));
    config
}

pub(crate) fn root_cause(why: &wasmtime::Error) -> String {
    why.root_cause().to_string().lines().next().unwrap_or_default().into()
}
