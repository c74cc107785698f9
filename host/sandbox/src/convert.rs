//! Converts between the contract's types and Core's.

use std::sync::Arc;
use std::time::Duration;

use insula_core::*;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::bindings::guest::{lifecycle, notices, persona, persona_hooks, plugin, tap};
use crate::bindings::host::context;
use crate::bindings::wit;
use crate::output::{masked_line, printable};

pub fn all<A, B: From<A>>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(B::from).collect()
}

pub fn try_all<A, B: TryFrom<A, Error = Error>>(items: Vec<A>) -> Result<Vec<B>> {
    items.into_iter().map(B::try_from).collect()
}

pub fn pairs(pairs: Vec<wit::Pair>) -> Vec<(String, String)> {
    pairs.into_iter().map(|pair| (pair.name, pair.value)).collect()
}

pub fn wit_pairs(pairs: Vec<(String, String)>) -> Vec<wit::Pair> {
    pairs.into_iter().map(|(name, value)| wit::Pair { name, value }).collect()
}

pub fn json_object(what: &str, text: &str) -> Result<Map<String, Value>> {
    limits::fits(what, text.len(), limits::JSON_BYTES)?;
    serde_json::from_str(text).map_err(|why| Error::invalid(format!("{what} is not a JSON object: {why}")))
}

/// Both directions, for enums whose cases have the same names.
macro_rules! same_cases {
    ($($theirs:path = $ours:ident { $($case:ident),* })*) => {$(
        const _: () = {
            use $theirs as Theirs;
            impl From<Theirs> for $ours {
                fn from(value: Theirs) -> Self {
                    match value { $(Theirs::$case => Self::$case),* }
                }
            }
            impl From<$ours> for Theirs {
                fn from(value: $ours) -> Self {
                    match value { $($ours::$case => Self::$case),* }
                }
            }
        };
    )*};
}

same_cases! {
    wit::Origin = Origin { External, Internal }
    wit::Trigger = Trigger { Piggyback, Debounce, Flush, Preempt, Interrupt }
    wit::EventTag = EventTag { Snapshot, Speak }
    wit::ToolTag = ToolTag { Read, Write, Speak, Act, Flow, Snapshot }
    wit::TurnOutcome = TurnOutcome { Completed, Capped, Stopped, Failed }
    context::Role = Role { System, User, Assistant }
    lifecycle::OutsideStatus = OutsideStatus { Ended, StillLive, Unknown }
    persona_hooks::Opening = Opening { New, Restarted, Cleared }
    persona_hooks::WorldChange = WorldChange { Mounted, Unmounted, Restarted, Parked, Upgraded, Hidden, Shown }
}

/// `from!(value: A => B = expression)`.
macro_rules! from {
    ($($value:ident: $source:ty => $target:ty = $converted:expr;)*) => {$(
        impl From<$source> for $target {
            fn from($value: $source) -> Self {
                $converted
            }
        }
    )*};
}

from! {
    why: wit::Error => Error = {
        let (kind, message) = match why {
            wit::Error::Denied(message) => (ErrorKind::Denied, message),
            wit::Error::Invalid(message) => (ErrorKind::Invalid, message),
            wit::Error::NotFound(message) => (ErrorKind::NotFound, message),
            wit::Error::Limit(message) => (ErrorKind::Limit, message),
            wit::Error::Unavailable(message) => (ErrorKind::Unavailable, message),
            wit::Error::TimedOut(message) => (ErrorKind::TimedOut, message),
            wit::Error::Cancelled(message) => (ErrorKind::Cancelled, message),
            wit::Error::Failed(message) => (ErrorKind::Failed, message),
        };
        Self { kind, message: masked_line(&message) }
    };
    why: Error => wit::Error = match why.kind {
        ErrorKind::Denied => Self::Denied(why.message),
        ErrorKind::Invalid | ErrorKind::Conflict => Self::Invalid(why.message),
        ErrorKind::NotFound => Self::NotFound(why.message),
        ErrorKind::Limit => Self::Limit(why.message),
        ErrorKind::Unavailable => Self::Unavailable(why.message),
        ErrorKind::TimedOut => Self::TimedOut(why.message),
        ErrorKind::Cancelled => Self::Cancelled(why.message),
        ErrorKind::Crashed | ErrorKind::Failed => Self::Failed(why.message),
    };

    blob: Blob => wit::Blob = Self { mime: blob.mime, bytes: blob.bytes.into() };
    new: wit::NewAttachment => NewAttachment = {
        let content = match new.content {
            wit::AttachmentContent::Fresh(blob) => AttachmentContent::Fresh(Blob { mime: blob.mime, bytes: blob.bytes.into() }),
            wit::AttachmentContent::Stored(handle) => AttachmentContent::Stored(handle),
        };
        Self { content, name: new.name, fallback_text: new.fallback }
    };
    new: NewAttachment => wit::NewAttachment = {
        let content = match new.content {
            AttachmentContent::Fresh(blob) => wit::AttachmentContent::Fresh(blob.into()),
            AttachmentContent::Stored(handle) => wit::AttachmentContent::Stored(handle),
        };
        Self { content, name: new.name, fallback: new.fallback_text }
    };
    a: Attachment => wit::Attachment = Self { handle: a.handle, mime: a.mime, name: a.name, fallback: a.fallback_text };
    a: wit::Attachment => Attachment = Self { handle: a.handle, mime: a.mime, name: a.name, fallback_text: a.fallback };

    event: Event => wit::Event = Self {
        cursor: event.cursor,
        run: event.run.to_string(),
        kind: event.kind,
        time: event.ts,
        source: event.source,
        origin: event.origin.into(),
        text: event.text,
        tags: all(event.tags),
        sender: event.sender,
        meta: event.meta.map(|meta| Value::Object(meta).to_string()),
        attachments: all(event.blobs),
        archive_only: event.archive_only,
        ephemeral: event.ephemeral,
        operator_line: event.operator_line,
    };
    timer: Timer => wit::Timer = Self { id: timer.id, at: timer.at, payload: timer.payload };
    timer: wit::Timer => Timer = Self { id: timer.id, at: timer.at, payload: timer.payload };

    call: ToolCall => wit::ToolCall = Self {
        id: call.handle.id(),
        name: call.name,
        arguments: call.arguments,
        session: call.session.to_string(),
        turn: call.turn,
        round: call.round,
        model_call_id: call.model_call_id,
    };
    result: wit::ToolResult => ToolOutput = {
        // A result that worked stays whole, since the model may write it back. Core refuses one that is too long.
        let is_masked = result.failed && result.text.len() <= limits::TOOL_TEXT_BYTES;
        let text = if is_masked { insula_masking::mask(&result.text) } else { result.text };
        Self { text, attachments: all(result.attachments), failed: result.failed, hand_back: result.hand_back }
    };

    meters: Meters => wit::Usage = {
        let Meters { input, cached_input, uncached_input, cache_write, output, reasoning } = meters;
        Self { input, cached_input, uncached_input, cache_write, output, reasoning }
    };
    usage: wit::Usage => Meters = {
        let wit::Usage { input, cached_input, uncached_input, cache_write, output, reasoning } = usage;
        Self { input, cached_input, uncached_input, cache_write, output, reasoning }
    };
    turn: TurnReport => wit::Turn = {
        let TurnReport { id, outcome, final_text, tools, usage: _, usage_by_call, cursors } = turn;
        let usage = usage_by_call.into_iter().map(Into::into).collect();
        Self { id, outcome: outcome.into(), final_text, tools, usage, cursors }
    };
    notice: Notice => notices::Notice = match notice {
        Notice::TurnEnded(turn) => Self::TurnEnded(turn.into()),
        Notice::HandoffEnded => Self::HandoffEnded,
        Notice::Delivered(cursors) => Self::Delivered(cursors),
        Notice::Discarded(cursors) => Self::Discarded(cursors),
    };
    call: Call => context::Call = Self { id: call.id, name: call.name, arguments: call.arguments };
    step: Output => tap::Output = match step {
        Output::Text(text) => Self::Text(text),
        Output::Reasoning(text) => Self::Reasoning(text),
        Output::Refusal(text) => Self::Refusal(text),
        Output::CallBegan(call) => Self::CallBegan(call.into()),
        Output::CallArguments { id, text } => Self::CallArguments(tap::ArgumentsPiece { id, text }),
        Output::CallClosed(call) => Self::CallClosed(call.into()),
        Output::RoundEnded => Self::RoundEnded,
        Output::Aborted(why) => Self::Aborted(why),
    };
    check: lifecycle::OutsideCheck => OutsideCheck = Self {
        label: printable(&check.label),
        status: check.status.into(),
        detail: masked_line(&check.detail),
        manual_action: printable(&check.manual_action),
    };

    session: persona::Session => SessionSpec = Self {
        id: session.id,
        label: session.label,
        main: session.main,
        soft_rounds: session.soft_rounds,
        hard_rounds: session.hard_rounds,
        hint: session.hint,
        tools: match session.tools {
            persona::ToolChoice::All => ToolChoice::All,
            persona::ToolChoice::PersonaOnly => ToolChoice::Own,
            persona::ToolChoice::Named(names) => ToolChoice::Named(names),
            persona::ToolChoice::Tagged(tags) => ToolChoice::Tagged(all(tags)),
        },
        user_delivery: session.delivery == persona::EventDelivery::User,
        text_is_reply: session.text_is_reply,
    };
    moment: Moment => persona_hooks::Moment = match moment {
        Moment::Opening(opening) => Self::Opening(opening.into()),
        Moment::BatchEnded => Self::BatchEnded,
        Moment::Idle => Self::Idle,
        Moment::WorldChanged { id, change } => Self::WorldChanged(persona_hooks::WorldNotice { id, change: change.into() }),
        Moment::Recovered { failures, quiet_ms } => Self::Recovered(persona_hooks::Recovery { failures, quiet_ms }),
        Moment::GateKeyword(id) => Self::GateKeyword(id),
        Moment::GateOverflow(id) => Self::GateOverflow(id),
        Moment::PassedOver(count) => Self::PassedOver(count),
    };
}

impl TryFrom<wit::NewEvent> for NewEvent {
    type Error = Error;

    fn try_from(new: wit::NewEvent) -> Result<Self> {
        Ok(Self {
            meta: new.meta.map(|meta| json_object("an event's meta", &meta)).transpose()?,
            kind: new.kind,
            text: new.text,
            origin: new.origin.into(),
            trigger: new.trigger.map(Into::into),
            tags: all(new.tags),
            sender: new.sender,
            attachments: all(new.attachments),
            dedupe_key: new.dedupe_key,
            store_only: new.store_only,
            durable: new.durable,
            ephemeral: new.ephemeral,
            operator_line: new.operator_line,
        })
    }
}

impl TryFrom<wit::Tool> for Tool {
    type Error = Error;

    fn try_from(tool: wit::Tool) -> Result<Self> {
        let parameters = json_object(&format!("the schema of the tool {:?}", printable(&tool.name)), &tool.parameters)?;
        Ok(Self {
            schema: ToolSchema { name: tool.name, description: tool.description, parameters: parameters.into() },
            tags: all(tool.tags),
            barrier: tool.barrier,
            ends_turn: tool.ends_turn,
            interruptible: tool.interruptible,
            deadline: tool.deadline_ms.map(|ms| Duration::from_millis(ms.into())),
        })
    }
}

impl TryFrom<plugin::Description> for Description {
    type Error = Error;

    fn try_from(description: plugin::Description) -> Result<Self> {
        let prompt = |plugin::Prompt { key, title, description, template, variables }| {
            let variable = |plugin::PromptVariable { name, description }| PromptVariable { name, description };
            let variables = variables.into_iter().map(variable).collect();
            Prompt { key, title, description, template, variables }
        };
        Ok(Self {
            tools: try_all(description.tools)?,
            prompts: description.prompts.into_iter().map(prompt).collect(),
            variables: description.variables.map(pairs),
            tap: match description.tap {
                plugin::TapMode::Off => TapMode::Off,
                plugin::TapMode::Watching => TapMode::Watching,
                plugin::TapMode::Acting(plugin::TapEffects { text, refusal, calls }) => {
                    TapMode::Acting { text, refusal, calls }
                }
            },
        })
    }
}

/// What a record has that an entry has no field for.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Notes {
    maker: Option<Maker>,
    opaque: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<String>,
    ephemeral: bool,
}

pub fn entries(records: &[Arc<Record>]) -> Vec<context::Entry> {
    let entry = |record: &Arc<Record>| {
        let Record { item, ts, blobs, events, maker, phase, ephemeral, head } = (**record).clone();
        let (item, opaque) = match item {
            Item::Message { role, text } => {
                (context::Item::Message(context::Message { role: role.into(), text }), None)
            }
            Item::Reasoning { text, opaque } => (context::Item::Reasoning(text), opaque),
            Item::Call(Call { id, name, arguments, opaque }) => {
                (context::Item::Call(context::Call { id, name, arguments }), opaque)
            }
            Item::Result { call_id, text, failed } => {
                (context::Item::CallResult(context::CallResult { call_id, text, failed }), None)
            }
        };
        let notes = Some(Notes { maker, opaque, phase, ephemeral }).filter(|notes| *notes != Notes::default());
        let span = |EventSpan { cursor, ts, kind, source, tags, start, len }| context::EventSpan {
            cursor,
            time: ts,
            kind,
            source,
            tags: all(tags),
            start: start as u32,
            length: len as u32,
        };
        let notes = notes.and_then(|notes| serde_json::to_string(&notes).ok());
        context::Entry {
            item,
            time: ts,
            attachments: all(blobs),
            events: events.into_iter().map(span).collect(),
            head,
            notes,
        }
    };
    records.iter().map(entry).collect()
}

pub fn records(entries: Vec<context::Entry>) -> Vec<Record> {
    let record = |context::Entry { item, time, attachments, events, head, notes }| {
        let Notes { maker, opaque, phase, ephemeral } =
            notes.and_then(|notes| serde_json::from_str(&notes).ok()).unwrap_or_default();
        let item = match item {
            context::Item::Message(message) => Item::Message { role: message.role.into(), text: message.text },
            context::Item::Reasoning(text) => Item::Reasoning { text, opaque },
            context::Item::Call(context::Call { id, name, arguments }) => {
                Item::Call(Call { id, name, arguments, opaque })
            }
            context::Item::CallResult(context::CallResult { call_id, text, failed }) => {
                Item::Result { call_id, text, failed }
            }
        };
        let span = |context::EventSpan { cursor, time, kind, source, tags, start, length }| EventSpan {
            cursor,
            ts: time,
            kind,
            source,
            tags: all(tags),
            start: start as usize,
            len: length as usize,
        };
        Record {
            item,
            ts: time,
            blobs: all(attachments),
            events: events.into_iter().map(span).collect(),
            maker,
            phase,
            ephemeral,
            head,
        }
    };
    entries.into_iter().map(record).collect()
}
