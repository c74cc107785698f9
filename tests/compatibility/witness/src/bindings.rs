//! Generated from the WIT, with the type that serves every export.

wit_bindgen::generate!({ path: "../../../wit", world: "everything" });

pub type Result<T = ()> = std::result::Result<T, insula::plugin::types::Error>;

pub struct Witness;

export!(Witness);
