//! Conversations other than `main`.

mod erasing;
mod fairness;
mod owner;
mod privacy;
mod routing;
mod sleep;
