//! Tools' parameters as every vendor takes them, and a model's arguments as the tool means them.

pub mod arguments;
mod mend;
mod pieces;
pub mod portable;
mod quoted;
mod top;
