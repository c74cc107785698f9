//! A session as the model will get it: its prefix, its size, and how events and history are made to fit.

pub mod estimate;
pub mod frame;
pub mod gallery;
pub mod pairing;
pub mod prefix;
pub mod refusal;
pub mod tail;
pub mod window;
