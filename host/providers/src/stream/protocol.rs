//! What each protocol adds to the decoding of an answer.

use insula_core::ModelError;
use serde_json::Value;

use super::output::Output;

pub trait Protocol: Send {
    /// One event of a stream. `kind` is its `type`, or else its name.
    fn event(&mut self, kind: &str, data: &Value, out: &mut Output) -> Result<(), ModelError>;

    /// An answer in plain JSON, which some servers give even when asked to stream.
    fn whole(&mut self, body: &Value, out: &mut Output) -> Result<(), ModelError>;

    /// The server sent `[DONE]`, which by itself completes a response only in Chat.
    fn done_marker(&mut self, _out: &mut Output) -> Result<(), ModelError> {
        Ok(())
    }
}
