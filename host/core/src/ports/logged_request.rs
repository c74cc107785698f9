//! A request as it is kept for the operator to look at. One mostly repeats the last, so only the difference is stored.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::types::{ConversationId, Cursor, Millis, Record, Request, ToolSchema};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Piece {
    /// The start and length of some of the base's records.
    Same(usize, usize),
    New(Arc<Record>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LoggedRequest {
    pub id: String,
    pub ts: Millis,
    #[serde(default, skip_serializing_if = "ConversationId::is_main")]
    pub conversation: ConversationId,
    /// Its conversation's. None for a fork's.
    pub round: Option<u64>,
    /// The events that its turn had taken in.
    pub woken_by: Vec<Cursor>,
    /// The handles of the attachments whose bytes were sent.
    pub attached: Vec<String>,
    pub base: Option<String>,
    pub chain_began: Millis,
    /// As the model gave it then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wording: Option<Value>,
    max_output: Option<u64>,
    system: Option<Arc<str>>,
    tools: Option<Arc<[ToolSchema]>>,
    pieces: Vec<Piece>,
}

impl LoggedRequest {
    /// `base` is an earlier request: its id, when its chain began, and its content.
    pub(crate) fn new(id: String, ts: Millis, request: &Request, base: Option<&(String, Millis, Request)>) -> Self {
        let earlier = base.map(|(.., request)| request);
        Self {
            id,
            ts,
            conversation: ConversationId::MAIN,
            round: None,
            woken_by: Vec::new(),
            attached: request.blobs.keys().cloned().collect(),
            base: base.map(|(id, ..)| id.clone()),
            chain_began: base.map_or(ts, |(_, began, _)| *began),
            wording: None,
            max_output: request.max_output,
            system: earlier.is_none_or(|earlier| earlier.system != request.system).then(|| request.system.clone()),
            tools: earlier.is_none_or(|earlier| earlier.tools != request.tools).then(|| request.tools.clone()),
            pieces: pieces(earlier.map_or(&[], |earlier| &earlier.records), &request.records),
        }
    }

    /// The same without a base, so that it outlives those before it. `request` is what it stands for.
    pub fn whole(self, request: Request) -> Self {
        let pieces = request.records.into_iter().map(Piece::New).collect();
        Self { base: None, system: Some(request.system), tools: Some(request.tools), pieces, ..self }
    }

    /// Turns its base into the request that it stands for, without attachments' bytes.
    pub fn apply(&self, base: Request) -> Request {
        let mut records = Vec::new();
        for piece in &self.pieces {
            match piece {
                Piece::Same(start, length) => records.extend(base.records.iter().skip(*start).take(*length).cloned()),
                Piece::New(record) => records.push(record.clone()),
            }
        }
        let (system, tools) = (self.system.clone().unwrap_or(base.system), self.tools.clone().unwrap_or(base.tools));
        Request { system, tools, records, max_output: self.max_output, blobs: HashMap::new() }
    }
}

fn pieces(base: &[Arc<Record>], records: &[Arc<Record>]) -> Vec<Piece> {
    let common = base.iter().zip(records).take_while(|(old, new)| Arc::ptr_eq(old, new) || old == new).count();
    let moved: HashMap<_, _> = base.iter().enumerate().skip(common).map(|(at, old)| (Arc::as_ptr(old), at)).collect();
    let mut pieces = vec![Piece::Same(0, common)];
    for record in &records[common..] {
        match (moved.get(&Arc::as_ptr(record)), pieces.last_mut()) {
            (Some(at), Some(Piece::Same(start, length))) if *start + *length == *at => *length += 1,
            (Some(at), _) => pieces.push(Piece::Same(*at, 1)),
            (None, _) => pieces.push(Piece::New(record.clone())),
        }
    }
    pieces
}
