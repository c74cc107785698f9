//! The World on the fake host. Kills, passwords and the limits of memory are tested in the real host, in `tests/worlds`.

mod checks;
mod documents;
mod following;
mod sleeping;
