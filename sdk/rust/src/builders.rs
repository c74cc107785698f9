//! Short ways to make the host's records.

use serde::Serialize;

use crate::context::{Call, CallResult, Entry, Item, Message, Role};
use crate::events::{self, DrainFilter};
use crate::history::{End, Filter};
use crate::mind::Fork;
use crate::{
    AttachmentContent, Blob, Cursor, Error, EventDelivery, EventTag, NewAttachment, NewEvent, Origin, PageContent,
    Pair, Prompt, PromptVariable, Response, Result, Session, StateWrite, ToolChoice, ToolResult, Trigger, WakeUp,
};

impl NewEvent {
    pub fn external(kind: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            kind: kind.into(),
            text: text.into(),
            origin: Origin::External,
            trigger: None,
            tags: Vec::new(),
            sender: None,
            meta: None,
            attachments: Vec::new(),
            dedupe_key: None,
            store_only: false,
            durable: false,
            ephemeral: false,
            operator_line: false,
        }
    }

    /// A World needs the `operator` grant to push one.
    pub fn internal(kind: impl Into<String>, text: impl Into<String>) -> Self {
        Self { origin: Origin::Internal, ..Self::external(kind, text) }
    }

    /// A record of something that the bot said, which is kept and not delivered.
    pub fn speech(kind: impl Into<String>, text: impl Into<String>) -> Self {
        Self { store_only: true, tags: vec![EventTag::Speak], ..Self::external(kind, text) }
    }

    pub fn trigger(self, trigger: Trigger) -> Self {
        Self { trigger: Some(trigger), ..self }
    }

    /// Names the chat that it was heard or said in, for a World that has several. Set `meta` before this.
    pub fn in_chat(self, chat: &str) -> Self {
        self.with_meta("insula:chat", chat.into())
    }

    /// Somebody waits for an answer to it. The host sends a plain-text reply or a notice by calling `tool`, which must
    /// be tagged `speak`, with these arguments and `text`. Set `meta` before this.
    pub fn reply_with(self, tool: &str, arguments: serde_json::Value) -> Self {
        self.with_meta("insula:reply", serde_json::json!({ "tool": tool, "arguments": arguments }))
    }

    /// Routes it to the private conversation of a person or a room. `key`, of 1 to 256 bytes, is the World's own for
    /// them, and `name` is what the operator sees, or empty. Set `meta` before this.
    pub fn in_conversation(self, key: &str, name: &str) -> Self {
        self.with_meta("insula:conversation", serde_json::json!({ "key": key, "name": name }))
    }

    /// Routes it to the owner's conversation, even from within a guest's call. Set `meta` before this.
    pub fn in_main(self) -> Self {
        self.with_meta("insula:conversation", "main".into())
    }

    fn with_meta(self, key: &str, value: serde_json::Value) -> Self {
        let meta = self.meta.as_deref().and_then(|meta| serde_json::from_str(meta).ok());
        let mut meta: serde_json::Map<_, _> = meta.unwrap_or_default();
        meta.insert(key.into(), value);
        Self { meta: Some(serde_json::Value::from(meta).to_string()), ..self }
    }

    /// Returns once the event is on disk.
    pub async fn push(self) -> Result<Cursor> {
        let receipts = events::push(vec![self], Vec::new()).await?;
        receipts.first().map(|receipt| receipt.cursor).ok_or_else(|| Error::Failed("the host gave no receipt".into()))
    }
}

impl NewAttachment {
    pub fn fresh(mime: impl Into<String>, bytes: Vec<u8>, fallback: impl Into<String>) -> Self {
        Self {
            content: AttachmentContent::Fresh(Blob { mime: mime.into(), bytes }),
            name: None,
            fallback: fallback.into(),
        }
    }

    pub fn stored(handle: impl Into<String>, fallback: impl Into<String>) -> Self {
        Self { content: AttachmentContent::Stored(handle.into()), name: None, fallback: fallback.into() }
    }
}

impl From<String> for ToolResult {
    fn from(text: String) -> Self {
        Self { text, attachments: Vec::new(), failed: false, hand_back: Vec::new() }
    }
}

impl From<&str> for ToolResult {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl Pair {
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { name: name.into(), value: value.into() }
    }
}

impl StateWrite {
    pub fn json(key: impl Into<String>, value: &impl Serialize) -> Result<Self> {
        Ok(Self { key: key.into(), value: Some(serde_json::to_vec(value)?) })
    }
}

impl Prompt {
    pub fn new(key: &str, title: &str, description: &str, template: &str) -> Self {
        Self {
            key: key.into(),
            title: title.into(),
            description: description.into(),
            template: template.into(),
            variables: Vec::new(),
        }
    }

    /// The prompt that tells the bot about a World.
    pub fn world(template: &str) -> Self {
        Self::new("world", "World", "What the bot is told about this World.", template)
    }

    /// What a guest's conversation is told in its place. It must name nobody else's rooms.
    pub fn guest(template: &str) -> Self {
        Self::new("guest", "World, for guests", "What a guest's conversation is told about this World.", template)
    }

    /// Declares a placeholder.
    pub fn variable(mut self, name: &str, description: &str) -> Self {
        self.variables.push(PromptVariable { name: name.into(), description: description.into() });
        self
    }
}

impl Response {
    pub fn json(status: u16, body: &impl Serialize) -> Result<Self> {
        Ok(Self {
            status,
            headers: vec![Pair::new("content-type", "application/json")],
            body: serde_json::to_vec(body)?,
        })
    }
}

impl Session {
    /// A session for forks, with every tool and no caps.
    pub fn new(id: &str, label: &str) -> Self {
        Self {
            id: id.into(),
            label: label.into(),
            main: false,
            soft_rounds: None,
            hard_rounds: None,
            hint: None,
            tools: ToolChoice::All,
            delivery: EventDelivery::Frame,
            text_is_reply: false,
        }
    }

    /// The persistent session that receives events.
    pub fn main() -> Self {
        Self { main: true, ..Self::new("main", "Main") }
    }
}

impl Entry {
    pub fn message(role: Role, text: impl Into<String>) -> Self {
        Item::Message(Message { role, text: text.into() }).into()
    }

    /// Text that others had a hand in, as a synthetic call and its result, where the model takes it as data.
    pub fn framed(id: &str, text: String) -> [Self; 2] {
        let call = Call { id: id.into(), name: "external_event_frame".into(), arguments: "{}".into() };
        [Item::Call(call).into(), Item::CallResult(CallResult { call_id: id.into(), text, failed: false }).into()]
    }
}

impl From<Item> for Entry {
    fn from(item: Item) -> Self {
        Self { item, time: None, attachments: Vec::new(), events: Vec::new(), head: false, notes: None }
    }
}

impl Fork {
    /// A fork of a declared session, whose id is also its key.
    pub fn new(session: &str, context: Vec<Entry>) -> Self {
        Self {
            key: session.into(),
            session: session.into(),
            context,
            tools: None,
            stop_test: false,
            wrap_up_hint: None,
            cap_note: None,
            nudge: false,
        }
    }
}

/// The generated records cannot derive it.
macro_rules! default_of {
    ($($record:ident { $($field:ident),* })*) => {$(
        impl Default for $record {
            fn default() -> Self {
                Self { $($field: Default::default()),* }
            }
        }
    )*};
}

default_of! {
    WakeUp { events, again }
    PageContent { label, lamps, badges, links, storage, actions, panels, settings_schema }
    DrainFilter { kinds, senders, meta }
    Filter { from_cursor, to_cursor, from_time, to_time, sender, source, origin, kind, keep }
}

#[allow(clippy::derivable_impls, reason = "it is generated")]
impl Default for End {
    fn default() -> Self {
        Self::Newest
    }
}
