//! What Core needs from a language model. A client makes one attempt and classifies its failure; Core retries.

use std::sync::Arc;

use futures::stream::BoxStream;
use serde_json::Value;

use crate::types::{ModelError, ModelFacts, Request, Result, StreamEvent};

pub trait Model: Send + Sync {
    fn facts(&self) -> ModelFacts;

    /// The most tools that a request may hold, where that is known beforehand.
    fn most_tools(&self) -> Option<usize> {
        None
    }

    /// Makes one attempt. The stream ends after `Done` or an error, and dropping it cancels the attempt.
    ///
    /// Nothing may be sent until the stream is polled: Core calls this while it is still putting the attempt on record.
    fn respond(&self, request: &Request) -> ModelStream;

    /// What it takes, beside a request, to word that again as it would be now. It is kept with the request.
    fn wording(&self) -> Option<Value> {
        None
    }

    /// How to get a larger window, where the server gives less than it could.
    fn window_advice(&self) -> Option<String> {
        None
    }
}

pub type ModelStream = BoxStream<'static, Result<StreamEvent, ModelError>>;

#[derive(Clone)]
pub struct Models {
    /// The model, or why there is none.
    pub primary: Result<Arc<dyn Model>>,
    pub fallback: Option<Arc<dyn Model>>,
}
