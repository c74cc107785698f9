//! Requests to the real router, over a runtime on a scratch home. No plugin is bundled here, so its bot `main` is
//! listed and cannot start. What needs a running bot is in `tests/surface`.

mod conversations;
mod door;
mod limits;
mod mistakes;
mod support;
