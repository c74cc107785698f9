//! Generated from `wit/`.
#![allow(unsafe_code, clippy::unwrap_used)]

wasmtime::component::bindgen!({
    path: "../../wit",
    world: "everything",
    exports: { default: async | store },
    imports: {
        "insula:plugin/log": store,
        "insula:plugin/secrets": trappable,
        "insula:plugin/http": trappable,
        "insula:plugin/websocket": trappable,
        "insula:plugin/tcp": trappable,
        "insula:plugin/process": trappable,
    },
    with: {
        "insula:plugin/secrets.secret": crate::imports::SecretHandle,
        "insula:plugin/http.response": crate::imports::Response,
        "insula:plugin/websocket.socket": crate::imports::Socket,
        "insula:plugin/tcp.connection": crate::imports::Connection,
        "insula:plugin/process.child": crate::imports::Child,
    },
});

pub use self::exports::insula::plugin as guest;
pub use self::insula::plugin as host;
pub use self::insula::plugin::types as wit;
