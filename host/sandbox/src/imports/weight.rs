//! About how much memory an import's arguments take.

use crate::bindings::host::{cognition, context, events, history, http, mind, process, tcp, websocket};
use crate::bindings::wit;

pub trait Weight {
    fn bytes(&self) -> usize;
}

impl<T: Weight> Weight for &T {
    fn bytes(&self) -> usize {
        T::bytes(self)
    }
}

impl<A: Weight, B: Weight> Weight for (A, B) {
    fn bytes(&self) -> usize {
        self.0.bytes() + self.1.bytes()
    }
}

impl<T: Weight> Weight for Option<T> {
    fn bytes(&self) -> usize {
        self.as_ref().map_or(0, T::bytes)
    }
}

impl<T: Weight> Weight for Vec<T> {
    fn bytes(&self) -> usize {
        self.iter().map(|item| size_of::<T>() + item.bytes()).sum()
    }
}

impl Weight for Vec<u8> {
    fn bytes(&self) -> usize {
        self.len()
    }
}

impl Weight for String {
    fn bytes(&self) -> usize {
        self.len()
    }
}

/// For records: the sum of the fields that can be long.
macro_rules! by_fields {
    ($($record:ty { $($field:ident),* })*) => {$(
        impl Weight for $record {
            fn bytes(&self) -> usize {
                0 $(+ Weight::bytes(&self.$field))*
            }
        }
    )*};
}

/// For variants whose cases each hold one value.
macro_rules! by_case {
    ($($variant:ty { $($case:ident),* })*) => {$(
        impl Weight for $variant {
            fn bytes(&self) -> usize {
                match self { $(Self::$case(value) => Weight::bytes(value)),* }
            }
        }
    )*};
}

by_fields! {
    wit::Pair { name, value }
    wit::Blob { mime, bytes }
    wit::Attachment { handle, mime, name, fallback }
    wit::NewAttachment { content, name, fallback }
    wit::NewEvent { kind, text, sender, meta, attachments, dedupe_key }
    wit::StateWrite { key, value }
    wit::Timer { id, payload }
    events::Candidate { projector, sources, value, gate_text }
    events::DrainFilter { kinds, senders, meta }
    history::Filter { sender, source, kind }
    cognition::Request { brief, tools }
    context::Message { text }
    context::Call { id, name, arguments }
    context::CallResult { call_id, text }
    context::EventSpan { kind, source }
    context::Entry { item, attachments, events, notes }
    mind::Fork { key, session, context, tools, wrap_up_hint, cap_note }
    http::Request { method, url, headers, body }
    websocket::Options { url, headers, protocols }

    tcp::Options { host }
    process::Command { program, arguments, directory, environment, input, reason }
}

by_case! {
    wit::AttachmentContent { Fresh, Stored }
    context::Item { Message, Reasoning, Call, CallResult }
    websocket::Frame { Text, Binary }
}
