//! Questions about stored events.

use std::sync::Arc;

use super::store::StoreReader;
use crate::types::{ConversationId, Cursor, Error, Event, EventFilter, Hit, Result, limits};

pub struct History {
    store: Arc<dyn StoreReader>,
    /// None for all.
    conversation: Option<ConversationId>,
    only: Option<OwnEvents>,
}

/// For a reader that may see only its own events.
pub(crate) struct OwnEvents {
    pub source: Arc<str>,
    /// The cursors from the times when that id was another plugin's.
    pub foreign: Vec<(Cursor, Cursor)>,
    pub deny: Box<dyn Fn(&str) -> Error + Send + Sync>,
}

/// An event's other members take about this much.
const BYTES_PER_EVENT: usize = 256;

fn bytes_of(events: &[Event]) -> usize {
    events.iter().map(|event| event.bytes() + BYTES_PER_EVENT).sum()
}

fn within_limit(bytes: usize) -> Result<()> {
    if bytes > limits::QUERY_BYTES {
        let most = limits::QUERY_BYTES >> 20;
        return Err(Error::limit(format!("the answer would hold over {most} MiB; ask for fewer events or neighbours")));
    }
    Ok(())
}

impl History {
    pub fn of(store: Arc<dyn StoreReader>) -> Self {
        Self { store, conversation: None, only: None }
    }

    /// Whatever a filter asks for, only this conversation's events are found, as hits or as their neighbours.
    pub fn within(self, conversation: Option<ConversationId>) -> Self {
        Self { conversation, ..self }
    }

    pub(crate) fn confined_to(self, only: Option<OwnEvents>) -> Self {
        Self { only, ..self }
    }

    pub async fn get(&self, cursor: Cursor) -> Result<Option<Event>> {
        let filter = EventFilter { from_cursor: Some(cursor), to_cursor: Some(cursor), ..EventFilter::default() };
        Ok(self.range(filter, 1).await?.pop())
    }

    pub async fn latest(&self) -> Result<Cursor> {
        self.store.latest().await
    }

    pub async fn range(&self, filter: EventFilter, limit: usize) -> Result<Vec<Event>> {
        limits::at_most("events asked for", limit, limits::QUERY_EVENTS)?;
        let filter = EventFilter { most_bytes: Some(limits::QUERY_BYTES), ..self.confine(filter)? };
        let events = self.store.range(filter, limit).await?;
        within_limit(bytes_of(&events)).map(|()| events)
    }

    /// The neighbours are those of the event's own conversation.
    pub async fn around(&self, cursor: Cursor, before: usize, after: usize) -> Result<Vec<Event>> {
        limits::at_most("events asked for", before.saturating_add(after), limits::QUERY_EVENTS - 1)?;
        let conversation = match self.conversation {
            None if before + after > 0 => self.get(cursor).await?.map(|event| event.conversation),
            _ => None,
        };
        let nearby = EventFilter { conversation, ..EventFilter::default() };
        let mut events = self.range(EventFilter { to_cursor: Some(cursor), ..nearby.clone() }, before + 1).await?;
        // With nothing up to the cursor, the first event is the centre.
        let later = EventFilter { from_cursor: Some(cursor.saturating_add(1)), from_start: true, ..nearby };
        events.extend(self.range(later, after + usize::from(events.is_empty())).await?);
        within_limit(bytes_of(&events)).map(|()| events)
    }

    pub async fn grep(&self, keyword: &str, filter: EventFilter, context: usize, limit: usize) -> Result<Vec<Hit>> {
        if keyword.is_empty() {
            return Err(Error::invalid("the keyword is empty"));
        }
        limits::fits("the keyword", keyword.len(), limits::NAME_BYTES)?;
        limits::at_most("hits asked for", limit, limits::QUERY_EVENTS)?;
        limits::at_most("neighbours asked for", context, limits::GREP_CONTEXT)?;
        let (mut hits, mut bytes) = (Vec::new(), 0);
        for cursor in self.store.search(keyword.into(), self.confine(filter)?, limit).await? {
            let events = self.around(cursor, context, context).await?;
            bytes += bytes_of(&events);
            within_limit(bytes)?;
            hits.push(Hit { cursor, events });
        }
        Ok(hits)
    }

    fn confine(&self, filter: EventFilter) -> Result<EventFilter> {
        let filter = EventFilter { conversation: self.conversation.clone().or(filter.conversation), ..filter };
        match (&self.only, &filter.source) {
            (None, _) => Ok(filter),
            (Some(own), Some(asked)) if *own.source != **asked => {
                Err((own.deny)("reading another World's events needs the `history` grant"))
            }
            (Some(own), _) => {
                Ok(EventFilter { source: Some(own.source.to_string()), except: own.foreign.clone(), ..filter })
            }
        }
    }
}
