//! Keeps each request for the operator to look at. One mostly repeats the last, so only the difference is stored.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Purpose;
use crate::clock::Millis;
use crate::event::Cursor;
use crate::model::Request;
use crate::record::Record;
use crate::tool::ToolSchema;

/// A chain of differences ends after this long, so that putting a request together stays quick.
const CHAIN_MS: Millis = 24 * 3600 * 1000;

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
    /// The main session's.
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

/// The last stored request of each running fork, and under none the main session's: its id, chain and content.
#[derive(Default)]
pub(crate) struct LastRequests {
    by_fork: Mutex<HashMap<Option<u64>, (String, Millis, Request)>>,
    clearings: AtomicU64,
}

impl LastRequests {
    pub fn difference(&self, id: String, ts: Millis, purpose: &Purpose, request: &Request) -> LoggedRequest {
        let all = self.by_fork.lock();
        let last = all.get(&purpose.fork).or(all.get(&None)).filter(|(_, began, _)| ts - began < CHAIN_MS);
        let base = last.map(|(.., request)| request);
        LoggedRequest {
            id,
            ts,
            round: purpose.round.filter(|_| purpose.fork.is_none()),
            woken_by: purpose.woken_by.clone(),
            attached: request.blobs.keys().cloned().collect(),
            base: last.map(|(id, ..)| id.clone()),
            chain_began: last.map_or(ts, |(_, began, _)| *began),
            wording: None,
            max_output: request.max_output,
            system: base.is_none_or(|base| base.system != request.system).then(|| request.system.clone()),
            tools: base.is_none_or(|base| base.tools != request.tools).then(|| request.tools.clone()),
            pieces: pieces(base.map_or(&[], |base| &base.records), &request.records),
        }
    }

    pub fn clearings(&self) -> u64 {
        self.clearings.load(Ordering::SeqCst)
    }

    /// `clearings` is the count from before the difference was taken. If it has grown, the base may be deleted.
    pub fn remember(&self, fork: Option<u64>, id: String, chain_began: Millis, request: &Request, clearings: u64) {
        let mut all = self.by_fork.lock();
        if clearings == self.clearings() {
            all.insert(fork, (id, chain_began, Request { blobs: HashMap::new(), ..request.clone() }));
        }
    }

    pub fn forget(&self, fork: u64) {
        self.by_fork.lock().remove(&Some(fork));
    }

    pub fn forget_all(&self) {
        self.clearings.fetch_add(1, Ordering::SeqCst);
        self.by_fork.lock().clear();
    }
}
