//! The World on the fake host. Uploads, stored files and kills are tested in the real host, in `tests/worlds`.

mod faults;
mod hearing;
mod sending;
mod server;
