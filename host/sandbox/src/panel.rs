//! A plugin's own pages in the console.

use insula_core::{Blob, Result, limits};

use crate::accepted::serve_socket;
use crate::bindings::wit;
use crate::exports::required;
use crate::instance::call;
use crate::mount::WasmPlugin;
use crate::network::Io;

const ANSWER_BYTES: usize = 16 << 20;

fn checked(answer: Option<wit::Blob>) -> Result<Blob> {
    let wit::Blob { mime, bytes } = required(answer, "panel")?;
    limits::fits("the panel's answer", bytes.len(), ANSWER_BYTES)?;
    Ok(Blob { mime, bytes: bytes.into() })
}

impl WasmPlugin {
    pub async fn panel_asset(&self, panel: String, path: String, language: String) -> Result<Blob> {
        checked(self.within(limits::HOOK, call!(self, panel.call_asset(panel, path, language))).await?)
    }

    pub async fn panel_invoke(
        &self,
        panel: String,
        method: String,
        arguments: String,
        language: String,
    ) -> Result<Blob> {
        checked(self.within(limits::TOOL, call!(self, panel.call_invoke(panel, method, arguments, language))).await?)
    }

    /// `connection` is awaited in the background and handed to the plugin.
    pub async fn panel_stream(
        &self,
        panel: String,
        connection: impl Future<Output = Option<Box<dyn Io>>> + Send + 'static,
    ) -> Result<()> {
        let _in_flight = self.traffic.enter().await;
        let instance = self.supervisor()?.instance().await?;
        serve_socket!(instance, panel, panel, connection, "a panel's stream")
    }
}
