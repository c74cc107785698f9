use std::sync::Arc;

use super::queued::Queued;
use crate::types::Cursor;

pub(crate) type PutBack = Arc<dyn Fn(Vec<Queued>) + Send + Sync>;

/// Items that are off the bus while their fate is decided. Unless they are kept, they go back.
pub(crate) struct Taken {
    items: Vec<Queued>,
    put_back: PutBack,
}

impl Taken {
    pub fn new(items: Vec<Queued>, put_back: PutBack) -> Self {
        Self { items, put_back }
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn cursors(&self) -> Vec<Cursor> {
        self.items.iter().flat_map(Queued::cursors).copied().collect()
    }

    pub fn split_off(&mut self, wanted: impl Fn(&Queued) -> bool) -> Self {
        Self::new(self.items.extract_if(.., |item| wanted(item)).collect(), self.put_back.clone())
    }

    pub fn keep(mut self) -> Vec<Queued> {
        std::mem::take(&mut self.items)
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        if !self.items.is_empty() {
            (self.put_back)(std::mem::take(&mut self.items));
        }
    }
}
