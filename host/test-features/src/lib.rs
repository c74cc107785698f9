//! Empty. Cargo chooses features by the packages that a command names, so `cargo test -p insula-core` would build Core's
//! dependencies a second time. Core's tests depend on this crate, whose manifest asks for what the rest of the host does.
