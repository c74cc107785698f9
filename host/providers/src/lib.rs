//! Clients for model protocols. Each renders Core's records for one API and decodes its stream.
//!
//! A request goes through `history`, which makes it legal for any vendor, and then a protocol's `render`.
//! The answer comes back through `stream`, which frames and bounds it, and the protocol's `decode`.

mod anthropic;
mod attempt;
mod catalogue;
mod chat;
mod config;
mod discovery;
mod endpoint;
mod failure;
mod family;
mod figures;
mod history;
mod json;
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

pub use config::{Frames, Kind, ProviderConfig};
pub use discovery::{Detected, ModelInfo};
pub use endpoint::{install_tls, is_loopback};
pub use figures::{FigureSource, Figures, ImageFigure, PriceFigure, TokenFigure};
pub use ollama::OllamaModel;
pub use presets::{Preset, presets};
pub use provider::Provider;
pub use stream::decode;
pub use wording::Wording;
