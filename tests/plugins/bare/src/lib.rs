#![cfg(target_family = "wasm")]
#![allow(unsafe_code, reason = "the generated bindings")]

wit_bindgen::generate!({
    inline: "package insula:bench; world bare { export echo: async func(number: u32) -> u32; }",
});

struct Bare;

impl Guest for Bare {
    async fn echo(number: u32) -> u32 {
        number
    }
}

export!(Bare);
