//! What a server has said of a model.

use serde::{Deserialize, Serialize};

/// None is what the server would not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Detected {
    pub window: Option<u64>,
    pub max_output: Option<u64>,
    pub tools: Option<bool>,
    pub images: Option<bool>,
    pub ollama: Option<OllamaModel>,
}

/// What Ollama's makers advise for agents.
const ADVISED_WINDOW: u64 = 64_000;

/// What is known of a model that Ollama runs on its own machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OllamaModel {
    pub trained_window: Option<u64>,
}

impl OllamaModel {
    /// The window to have Ollama serve, if it serves less.
    pub(crate) fn window_to_set(self, served: u64, configured: Option<u64>) -> Option<u64> {
        let wanted = configured.unwrap_or(ADVISED_WINDOW).min(self.trained_window.unwrap_or(u64::MAX));
        (served < wanted).then_some(wanted)
    }
}
