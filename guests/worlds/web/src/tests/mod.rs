//! The World on the fake host. Grants, the key and the limits of memory are tested in the real host, in `tests/worlds`.

mod reading;
mod searching;
