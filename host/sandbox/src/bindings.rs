//! Generated from `wit/`.
#![allow(unsafe_code, clippy::unwrap_used)]

wasmtime::component::bindgen!({
    path: "../../wit",
    world: "everything",
    exports: { default: async | store },
    imports: {
        "insula:plugin/log": store,
        "insula:plugin/calls.current": store,
        "insula:plugin/secrets": trappable,
        "insula:plugin/http": trappable,
        "insula:plugin/websocket": trappable,
        "insula:plugin/tcp": trappable,
        "insula:plugin/process": trappable,
    },
    with: {
        "insula:plugin/secrets.secret": crate::handles::SecretHandle,
        "insula:plugin/http.response": crate::handles::Response,
        "insula:plugin/websocket.socket": crate::handles::Socket,
        "insula:plugin/tcp.connection": crate::handles::Connection,
        "insula:plugin/process.child": crate::handles::Child,
    },
});

pub use self::exports::insula::plugin as guest;
pub use self::insula::plugin as host;
pub use self::insula::plugin::types as wit;

#[cfg(test)]
mod tests {
    use wit_parser::abi::AbiVariant;
    use wit_parser::{Resolve, WorldItem};

    /// Arguments of more than 16 flat values are passed in a block of the guest's memory, and the code that
    /// wit-bindgen writes for an async export never frees that block.
    #[test]
    fn no_export_takes_its_arguments_through_memory() -> Result<(), Box<dyn std::error::Error>> {
        let mut wit = Resolve::new();
        wit.push_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../wit"))?;
        let exports = wit.worlds.iter().flat_map(|(_, world)| world.exports.values());
        let interfaces = exports.filter_map(|export| match export {
            WorldItem::Interface { id, .. } => Some(&wit.interfaces[*id]),
            _ => None,
        });
        let functions: Vec<_> = interfaces.flat_map(|interface| interface.functions.values()).collect();
        assert!(functions.iter().any(|function| function.name == "observe"));
        for function in functions {
            let signature = wit.wasm_signature(AbiVariant::GuestExportAsync, function);
            assert!(!signature.indirect_params, "each call of `{}` would leak in the guest", function.name);
        }
        Ok(())
    }
}
