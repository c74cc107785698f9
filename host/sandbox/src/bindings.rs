//! Generated from `wit/`.
#![allow(unsafe_code, clippy::unwrap_used)]

wasmtime::component::bindgen!({
    path: "../../wit",
    world: "everything",
    exports: { default: async | store },
    imports: { "insula:plugin/secrets": trappable },
    with: { "insula:plugin/secrets.secret": crate::imports::SecretHandle },
});

pub use self::exports::insula::plugin as guest;
pub use self::insula::plugin as host;
pub use self::insula::plugin::types as wit;
