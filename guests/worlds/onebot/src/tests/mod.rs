//! The World on the fake host. Drafts in a turn, the reverse WebSocket and the token are tested in the real host, in
//! `tests/worlds`.

mod connection;
mod conversations;
mod messages;
mod server;
