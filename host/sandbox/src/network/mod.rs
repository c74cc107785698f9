//! The `network` grant. Every way out goes through `Network::resolve`, and connects to the addresses that it checked.

mod hidden;
mod http;
mod peer;
mod policy;
mod pools;
mod tcp;
mod upload;
mod wasi;
mod way_out;
mod websocket;

pub use self::http::Response;
pub(crate) use self::http::{Request, fetch};
pub use peer::Io;
pub(crate) use policy::Rule;
pub use tcp::Connection;
pub(crate) use wasi::{HttpHooks, confine_sockets};
pub(crate) use way_out::Network;
pub(crate) use websocket::Handshake;
pub use websocket::{Socket, accept_key};
