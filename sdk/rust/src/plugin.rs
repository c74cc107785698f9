//! What a plugin implements.
#![allow(async_fn_in_trait, reason = "a plugin has one thread, so no future needs to be Send")]

use crate::context::{Entry, Message};
use crate::websocket::Socket;
use crate::{
    Blob, Cursor, Error, Event, HandoffRequest, Moment, NewAttachment, NewEvent, Notice, Observation, Output,
    OutsideCheck, PageContent, Pair, Place, Projection, Prompt, QueuedCandidate, Request, Response, Result, Segment,
    Session, SessionFacts, Tail, TapMode, Task, Timer, Tool, ToolCall, ToolResult, WakeUp, WorldPrompt,
};

fn lacks<T>(what: &str) -> Result<T> {
    Err(Error::NotFound(format!("this plugin has no {what}")))
}

/// A World, or the part of a Persona that is like one. Every method is optional.
///
/// The one value is made by `Default` and lives as long as the instance. After a trap the host makes a new one.
pub trait Plugin: Default + 'static {
    /// The tools on offer now. Call [`mount::description_changed`](crate::mount::description_changed) when they change.
    fn tools(&'static self) -> Vec<Tool> {
        Vec::new()
    }

    /// Templates that the operator can override. [`Prompt::world`] makes the one that goes into the prefix.
    fn prompts(&'static self) -> Vec<Prompt> {
        Vec::new()
    }

    /// Values for the placeholders of the World's prompt. `None` leaves that prompt out.
    async fn variables(&'static self) -> Option<Vec<Pair>> {
        Some(Vec::new())
    }

    /// Whether [`tap`](Self::tap) is to get the model's output. Needs the `observe` grant.
    fn tap_mode(&'static self) -> TapMode {
        TapMode::Off
    }

    /// Prepares the plugin. An error refuses the mount.
    async fn start(&'static self) -> Result<()> {
        Ok(())
    }

    /// The long-lived task. An error restarts the plugin.
    async fn run(&'static self) -> Result<()> {
        Ok(())
    }

    async fn settings_changed(&'static self) -> Result<()> {
        Ok(())
    }

    /// Ends the plugin's work, and says what it checked of anything outside that should have ended with it.
    async fn stop(&'static self) -> Result<Vec<OutsideCheck>> {
        Ok(Vec::new())
    }

    /// A timer is due. What this returns is stored together with the timer's removal.
    async fn timer_due(&'static self, _timer: Timer) -> Result<WakeUp> {
        Ok(WakeUp::default())
    }

    /// Makes a deferred event at delivery, or drops it.
    async fn render(&'static self, _key: String, _payload: String) -> Result<Option<NewEvent>> {
        lacks("renderer")
    }

    /// Chooses among a batch's candidates.
    async fn project(&'static self, _projector: String, _candidates: Vec<QueuedCandidate>) -> Result<Vec<Projection>> {
        lacks("projector")
    }

    async fn notify(&'static self, _notice: Notice) -> Result<()> {
        Ok(())
    }

    async fn tap(&'static self, _steps: Vec<Output>) -> Result<()> {
        Ok(())
    }

    /// Takes a line from the operator, and returns the cursor of the event that it became.
    async fn chat(&'static self, _text: String, _attachments: Vec<NewAttachment>) -> Result<Cursor> {
        lacks("chat")
    }

    /// Follows the bot's turns, steps, tool calls and questions. Needs the `observe` grant, like the next two.
    async fn observe(&'static self, _place: Place, _observation: Observation) -> Result<()> {
        Ok(())
    }

    /// With the `prompt` grant, the text returned joins a session's first input.
    async fn session_started(&'static self, _place: Place, _facts: SessionFacts) -> Result<Option<String>> {
        Ok(None)
    }

    /// With the `prompt` grant, the text returned for a batch of input joins it.
    async fn message_added(&'static self, _place: Place, _message: Message) -> Result<Option<String>> {
        Ok(None)
    }

    /// Answers a request under `/hooks/BOT/WORLD`. Needs the `inbound` grant.
    async fn inbound(&'static self, _request: Request) -> Result<Response> {
        lacks("handler for requests")
    }

    /// Serves a WebSocket connection under `/hooks/BOT/WORLD` for as long as it lasts. Needs the `inbound` grant.
    async fn serve_socket(&'static self, _request: Request, _socket: Socket) -> Result<()> {
        lacks("handler for WebSocket connections")
    }

    /// The plugin's page in the console.
    async fn page(&'static self, _language: String) -> Result<PageContent> {
        Ok(PageContent::default())
    }

    /// Clears stored data that [`page`](Self::page) lists, and says what happened.
    async fn clear(&'static self, _key: String, _language: String) -> Result<String> {
        lacks("such stored data")
    }

    /// Does an action that [`page`](Self::page) lists, and says what happened.
    async fn act(&'static self, _key: String, _arguments: String, _language: String) -> Result<String> {
        lacks("such action")
    }

    /// A file of a panel that [`page`](Self::page) lists. The frame starts at `index.html`.
    async fn panel_asset(&'static self, _panel: String, _path: String, _language: String) -> Result<Blob> {
        lacks("such panel")
    }

    /// Answers a call from a panel's script.
    async fn panel_invoke(
        &'static self,
        _panel: String,
        _method: String,
        _arguments: String,
        _language: String,
    ) -> Result<Blob> {
        lacks("such panel")
    }

    /// Serves a panel's push stream for as long as it is open.
    async fn panel_stream(&'static self, _panel: String, _socket: Socket) -> Result<()> {
        lacks("stream for its panels")
    }
}

/// What makes a plugin a bot's Persona.
pub trait Persona: Plugin {
    /// The kinds of session. Exactly one is [`Session::main`].
    async fn sessions(&'static self) -> Result<Vec<Session>>;

    /// The system prefix, from the visible Worlds' prompts.
    async fn prefix(&'static self, worlds: Vec<WorldPrompt>) -> Result<Vec<Segment>>;

    async fn on_moment(&'static self, _moment: Moment) -> Result<()> {
        Ok(())
    }

    /// Returns internal lines to add to a batch that is about to enter the context.
    async fn on_delivery(&'static self, _events: Vec<Event>) -> Result<Vec<NewEvent>> {
        Ok(Vec::new())
    }

    /// Entries that follow the prefix in each request and are never stored.
    async fn session_head(&'static self) -> Result<Vec<Entry>> {
        Ok(Vec::new())
    }

    /// Condenses the session. With `None` the host keeps the newest responses that fit.
    async fn on_handoff(&'static self, _request: HandoffRequest) -> Result<Option<Tail>> {
        Ok(None)
    }

    /// Whether the fork with this key has done its job.
    async fn should_stop(&'static self, _fork: String) -> Result<bool> {
        Ok(false)
    }

    /// A message that gives a fork one more round.
    async fn nudge(&'static self, _fork: String, _last_text: String) -> Result<Option<String>> {
        Ok(None)
    }

    /// Thinks for a World.
    async fn think(&'static self, _task: Task) -> Result<String> {
        Err(Error::Denied("this Persona does not think for Worlds".into()))
    }
}

/// A plugin that has been handed to an export macro, which alone implements this.
pub trait Exported: Plugin {
    #[doc(hidden)]
    const MANIFEST: &str;

    #[doc(hidden)]
    fn get() -> &'static Self;
}

pub(crate) async fn call_tool(plugin: &'static impl Plugin, call: ToolCall) -> Result<ToolResult> {
    let tool = plugin.tools().into_iter().find(|tool| tool.name() == call.name);
    tool.ok_or_else(|| Error::NotFound(format!("there is no tool named {:?} now", call.name)))?.run(call).await
}
