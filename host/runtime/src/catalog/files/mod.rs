//! The catalog as the files that the operator edits.

mod layout;
mod watch;

pub(crate) use layout::FileCatalog;
