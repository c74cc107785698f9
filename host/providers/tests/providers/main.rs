#![allow(clippy::unwrap_used)]

mod captures;
mod catalogue;
mod declining;
mod decoding;
mod discovery;
mod failures;
mod families;
mod http;
#[cfg(unix)]
mod llamacpp;
mod offline;
mod rendering;
mod settings;
mod support;
mod tags;
