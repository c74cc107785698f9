//! Clients for model protocols. Each renders Core's records for one API and decodes its stream.
//!
//! A request goes through `history`, which makes it legal for any vendor, and then a protocol's `render`.
//! The answer comes back through `stream`, which frames and bounds it, and the protocol's `decode`.

mod anthropic;
mod attempt;
mod catalogue;
mod chat;
mod config;
mod detected;
mod discovery;
mod endpoint;
mod failure;
mod family;
mod figures;
mod history;
mod json;
mod kind;
pub mod limits;
mod llamacpp;
mod names;
mod offline;
mod ollama;
mod presets;
mod provider;
mod responses;
mod stream;
mod target;
mod thinking;
mod usage;
mod wording;

pub use config::{Frames, ProviderConfig};
pub use detected::{Detected, OllamaModel};
pub use discovery::ModelInfo;
pub use endpoint::{install_tls, is_loopback};
pub use figures::{FigureSource, Figures, ImageFigure, PriceFigure, TokenFigure};
pub use kind::Kind;
pub use presets::{Preset, presets};
pub use provider::Provider;
pub use stream::decode;
pub use wording::Wording;
