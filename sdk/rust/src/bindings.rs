//! Generated from `wit/`. Exports come in two sets, so that a World does not export a Persona's.
#![allow(unsafe_code, clippy::unwrap_used, clippy::too_many_arguments)]

pub mod host {
    wit_bindgen::generate!({
        path: "../../wit",
        inline: "package insula:sdk-host; world host {
            import insula:plugin/log@1.1.0; import insula:plugin/clock@1.1.0; import insula:plugin/mount@1.1.0;
            import insula:plugin/calls@1.1.0; import insula:plugin/state@1.1.0; import insula:plugin/timers@1.1.0;
            import insula:plugin/events@1.1.0; import insula:plugin/history@1.1.0; import insula:plugin/model@1.1.0;
            import insula:plugin/attachments@1.1.0; import insula:plugin/cognition@1.1.0;
            import insula:plugin/secrets@1.1.0; import insula:plugin/mind@1.1.0; import insula:plugin/memory@1.1.0;
            import insula:plugin/http@1.1.0; import insula:plugin/websocket@1.1.0; import insula:plugin/tcp@1.1.0;
            import insula:plugin/ask@1.1.0; import insula:plugin/folders@1.1.0; import insula:plugin/process@1.1.0;
            import insula:plugin/conversations@1.1.0;
        }",
        world: "insula:sdk-host/host",
        generate_all,
        generate_unused_types: true,
        additional_derives: [PartialEq],
    });
}

pub mod common {
    wit_bindgen::generate!({
        path: "../../wit",
        inline: "package insula:sdk-common; world common {
            export insula:plugin/plugin@1.1.0; export insula:plugin/lifecycle@1.1.0;
            export insula:plugin/timer-handler@1.1.0; export insula:plugin/renderer@1.1.0;
            export insula:plugin/notices@1.1.0; export insula:plugin/tap@1.1.0; export insula:plugin/chat@1.1.0;
            export insula:plugin/inbound@1.1.0; export insula:plugin/console@1.1.0;
            export insula:plugin/inbound-socket@1.1.0; export insula:plugin/observer@1.1.0;
            export insula:plugin/panel@1.1.0;
        }",
        world: "insula:sdk-common/common",
        with: {
            "insula:plugin/types@1.1.0": crate::bindings::host::insula::plugin::types,
            "insula:plugin/context@1.1.0": crate::bindings::host::insula::plugin::context,
            "insula:plugin/ask@1.1.0": crate::bindings::host::insula::plugin::ask,
            "insula:plugin/secrets@1.1.0": crate::bindings::host::insula::plugin::secrets,
            "insula:plugin/websocket@1.1.0": crate::bindings::host::insula::plugin::websocket,
        },
        generate_all,
        additional_derives: [PartialEq],
        pub_export_macro: true,
        default_bindings_module: "::insula_sdk::__private::common",
    });
}

pub mod persona {
    wit_bindgen::generate!({
        path: "../../wit",
        inline: "package insula:sdk-persona; world persona {
            export insula:plugin/persona@1.1.0; export insula:plugin/persona-hooks@1.1.0;
            export insula:plugin/fork-hooks@1.1.0; export insula:plugin/thinker@1.1.0;
        }",
        world: "insula:sdk-persona/persona",
        with: {
            "insula:plugin/types@1.1.0": crate::bindings::host::insula::plugin::types,
            "insula:plugin/context@1.1.0": crate::bindings::host::insula::plugin::context,
        },
        generate_all,
        additional_derives: [PartialEq],
        pub_export_macro: true,
        default_bindings_module: "::insula_sdk::__private::persona",
    });
}
