//! The World on the fake host. Attachments, the token and kills are tested in the real host, in `tests/worlds`.

mod conversations;
mod gateway;
mod messages;
mod sending;
mod server;
mod sessions;
