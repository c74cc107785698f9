//! A mounted plugin, as the rest of the host calls it. `exports.rs` has the calls that Core makes.

use std::sync::Arc;

use insula_core::{Blob, ConversationId, Cursor, NewAttachment, Result, limits};
use serde_json::Value;

use crate::accepted::serve_socket;
use crate::bindings::wit;
use crate::convert::all;
use crate::guests::GuestMounts;
use crate::inbound::{self, Admission, InboundRequest, InboundResponse};
use crate::instance::{call, required};
use crate::library::PluginFile;
use crate::manifest::Manifest;
use crate::mount::{Change, Mount};
use crate::network::Io;
use crate::page::{self, Page};
use crate::supervisor::Health;
use crate::terms::Environment;

const PANEL_ANSWER_BYTES: usize = 16 << 20;

/// Has all that its manifest asks for, less what is revoked. Whoever makes one has checked the operator's approval.
pub struct WasmPlugin {
    pub(crate) mount: Arc<Mount>,
    guests: GuestMounts,
}

impl WasmPlugin {
    pub async fn new(file: &PluginFile, environment: Environment) -> Result<Arc<Self>> {
        let mount = Arc::new(Mount::new(file.code().await?, environment, None));
        Ok(Arc::new(Self { mount, guests: GuestMounts::default() }))
    }

    pub(crate) async fn serving(&self, guest: &ConversationId) -> Self {
        Self { mount: self.guests.add(&self.mount, guest).await, guests: GuestMounts::default() }
    }

    /// Whether it could be stopped now, and started for its next call, with nothing lost.
    pub fn may_sleep(&self) -> bool {
        self.mount.may_sleep()
    }

    /// As it asks for things, whatever has been revoked.
    pub fn manifest(&self) -> Arc<Manifest> {
        self.mount.manifest()
    }

    pub fn health(&self) -> Health {
        self.mount.health()
    }

    /// Gives it new settings, or tells it that a secret has changed.
    pub async fn reconfigure(&self, settings: &Value) -> Result<()> {
        let taken = self.mount.reconfigure(settings).await;
        self.guests.reconfigure(&self.mount, settings).await;
        taken
    }

    /// Puts other code or grants under the mount, with no call lost.
    pub async fn change(&self, file: &PluginFile, environment: Environment, change: Change) -> Result<()> {
        self.guests.change(&self.mount, file.code().await?, environment, change).await
    }

    /// Makes an upgrade final. Until then, a host that is killed goes back to the old version's state with that version.
    pub async fn confirm_upgrade(&self) -> Result<()> {
        self.mount.confirm_upgrade().await
    }

    /// Hands it a line from the operator.
    pub async fn chat(&self, text: String, attachments: Vec<NewAttachment>) -> Result<Cursor> {
        limits::fits("the line", text.len(), limits::EVENT_TEXT_BYTES)?;
        required(
            self.mount.within(limits::HOOK, call!(self.mount, chat.call_receive(text, all(attachments)))).await?,
            "chat",
        )
    }

    pub async fn page(&self, language: String) -> Result<Page> {
        Ok(self
            .mount
            .within(limits::HOOK, call!(self.mount, console.call_page(language)))
            .await?
            .map(Page::from)
            .unwrap_or_default())
    }

    pub async fn clear(&self, key: String, language: String) -> Result<String> {
        required(
            self.mount.within(limits::TOOL, call!(self.mount, console.call_clear(key, language))).await?,
            "console",
        )
        .map(page::long)
    }

    pub async fn act(&self, key: String, arguments: String, language: String) -> Result<String> {
        required(
            self.mount.within(limits::TOOL, call!(self.mount, console.call_act(key, arguments, language))).await?,
            "console",
        )
        .map(page::long)
    }

    pub async fn panel_asset(&self, panel: String, path: String, language: String) -> Result<Blob> {
        panel_answer(self.mount.within(limits::HOOK, call!(self.mount, panel.call_asset(panel, path, language))).await?)
    }

    pub async fn panel_invoke(
        &self,
        panel: String,
        method: String,
        arguments: String,
        language: String,
    ) -> Result<Blob> {
        panel_answer(
            self.mount
                .within(limits::TOOL, call!(self.mount, panel.call_invoke(panel, method, arguments, language)))
                .await?,
        )
    }

    /// `connection` is awaited in the background and handed to the plugin.
    pub async fn panel_stream(
        &self,
        panel: String,
        connection: impl Future<Output = Option<Box<dyn Io>>> + Send + 'static,
    ) -> Result<()> {
        let _in_flight = self.mount.traffic.enter().await;
        let instance = self.mount.supervisor()?.instance().await?;
        serve_socket!(instance, panel, panel, connection, "a panel's stream")
    }

    /// With no body, whether a request with these headers is worth reading.
    pub fn admit(&self, headers: &[(String, String)], body: Option<&[u8]>) -> Result<Admission> {
        inbound::admission_to(&self.mount, headers, body)
    }

    pub async fn answer(&self, request: InboundRequest) -> Result<InboundResponse> {
        inbound::answer(&self.mount, request).await
    }

    /// Checks a WebSocket handshake. If it passes, `connection` is awaited in the background and handed to the plugin.
    pub async fn accept(
        &self,
        request: InboundRequest,
        connection: impl Future<Output = Option<Box<dyn Io>>> + Send + 'static,
    ) -> Result<()> {
        inbound::accept(&self.mount, request, connection).await
    }
}

fn panel_answer(answer: Option<wit::Blob>) -> Result<Blob> {
    let wit::Blob { mime, bytes } = required(answer, "panel")?;
    limits::fits("the panel's answer", bytes.len(), PANEL_ANSWER_BYTES)?;
    Ok(Blob { mime, bytes: bytes.into() })
}
