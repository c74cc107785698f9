//! A response as it is being written.

use std::sync::Arc;

use crate::types::{Call, FRAME_TOOL, Item, Maker, Output, Record, Role, StreamEvent};

#[derive(Clone)]
pub(crate) struct Part {
    pub record: Record,
    /// For a call: the model finished writing it.
    pub closed: bool,
    slot: Option<usize>,
}

pub(crate) struct Draft {
    maker: Maker,
    /// The request's records, whose call ids are taken.
    earlier: Vec<Arc<Record>>,
    parts: Vec<Part>,
    handed_out: usize,
}

impl Draft {
    pub fn new(maker: Maker, earlier: Vec<Arc<Record>>) -> Self {
        Self { maker, earlier, parts: Vec::new(), handed_out: 0 }
    }

    /// Returns the step as a tap is to see it. A call to the frame's name is dropped here, with all its pieces.
    pub fn accept(&mut self, event: StreamEvent) -> Option<Output> {
        match event {
            StreamEvent::Text(text) => self.add_text(&text).then_some(Output::Text(text)),
            StreamEvent::Refusal(text) => self.add_text(&text).then_some(Output::Refusal(text)),
            StreamEvent::Reasoning(text) if !text.is_empty() => {
                self.open_reasoning().text_mut().push_str(&text);
                Some(Output::Reasoning(text))
            }
            StreamEvent::ReasoningSealed(seal) => {
                if let Item::Reasoning { opaque, .. } = &mut self.open_reasoning().item {
                    *opaque = Some(seal);
                }
                None
            }
            StreamEvent::Phase(phase) => {
                self.open_text()?.phase = Some(phase);
                None
            }
            StreamEvent::TextWasReasoning => {
                let record = self.open_text()?;
                record.item = Item::Reasoning { text: std::mem::take(record.text_mut()), opaque: None };
                None
            }
            StreamEvent::CallBegan { slot, id, name } if name != FRAME_TOOL => {
                let call = Call { id: self.free_id(id), name, arguments: String::new(), opaque: None };
                self.add(Item::Call(call.clone()), Some(slot));
                Some(Output::CallBegan(call))
            }
            StreamEvent::CallArguments { slot, text } => {
                let (call, _) = self.open_call(slot)?;
                call.arguments.push_str(&text);
                Some(Output::CallArguments { id: call.id.clone(), text })
            }
            StreamEvent::CallClosed { slot, opaque } => {
                let (call, closed) = self.open_call(slot)?;
                (call.opaque, *closed) = (opaque, true);
                Some(Output::CallClosed(call.clone()))
            }
            _ => None,
        }
    }

    /// The parts not yet handed out, up to the last call before which nothing is still being written.
    pub fn take_through_closed_calls(&mut self) -> Vec<Part> {
        let rest = &self.parts[self.handed_out..];
        let settled = rest.iter().take_while(|part| part.slot.is_none() || part.closed).count();
        let end = rest[..settled].iter().rposition(|part| part.closed).map_or(0, |last| last + 1);
        self.take(end)
    }

    pub fn take_rest(&mut self) -> Vec<Part> {
        self.take(self.parts.len() - self.handed_out)
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.parts.iter().map(|part| &part.record)
    }

    pub fn text(&self) -> String {
        self.records().filter(|record| record.has_role(Role::Assistant)).map(Record::text).collect()
    }

    pub fn closed_call(&self, name: &str) -> Option<&Call> {
        let closed = self.parts.iter().filter(|part| part.closed);
        closed.filter_map(|part| part.record.as_call()).find(|call| call.name == name)
    }

    fn take(&mut self, count: usize) -> Vec<Part> {
        self.handed_out += count;
        self.parts[self.handed_out - count..self.handed_out].to_vec()
    }

    fn add(&mut self, item: Item, slot: Option<usize>) -> &mut Record {
        let record = Record { maker: Some(self.maker.clone()), ..item.into() };
        &mut self.parts.push_mut(Part { record, closed: false, slot }).record
    }

    fn add_text(&mut self, more: &str) -> bool {
        match self.open_text() {
            _ if more.is_empty() => return false,
            Some(record) => record.text_mut().push_str(more),
            _ => drop(self.add(Item::Message { role: Role::Assistant, text: more.into() }, None)),
        }
        true
    }

    fn open_text(&mut self) -> Option<&mut Record> {
        let last = &mut self.parts.last_mut()?.record;
        (last.has_role(Role::Assistant) && last.phase.is_none()).then_some(last)
    }

    fn open_reasoning(&mut self) -> &mut Record {
        match self.parts.len().checked_sub(1) {
            Some(last) if matches!(self.parts[last].record.item, Item::Reasoning { opaque: None, .. }) => {
                &mut self.parts[last].record
            }
            _ => self.add(Item::Reasoning { text: String::new(), opaque: None }, None),
        }
    }

    fn open_call(&mut self, slot: usize) -> Option<(&mut Call, &mut bool)> {
        match self.parts.iter_mut().rfind(|part| part.slot == Some(slot) && !part.closed)? {
            Part { record: Record { item: Item::Call(call), .. }, closed, .. } => Some((call, closed)),
            _ => None,
        }
    }

    /// Some servers send no id, or the same one each time.
    fn free_id(&self, offered: String) -> String {
        let known = self.earlier.iter().map(|record| &**record).chain(self.records());
        let taken: Vec<&str> = known.filter_map(Record::as_call).map(|call| call.id.as_str()).collect();
        let made_up = (taken.len()..).map(|number| format!("call_{number}"));
        let is_free = |id: &String| !id.is_empty() && !id.starts_with("evf_") && !taken.contains(&id.as_str());
        [offered].into_iter().chain(made_up).find(is_free).unwrap_or_default()
    }
}
