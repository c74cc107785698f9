//! The World on the fake host. Uploads, stored files and kills are tested in the real host, in `tests/worlds`.

mod conversations;
mod faults;
mod hearing;
mod owners;
mod sending;
mod server;
