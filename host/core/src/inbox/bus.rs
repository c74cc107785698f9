//! The wake bus: one queue, and the rules for when it is due. It has no clock and waits for nothing.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::queued::{Asker, Queued};
use super::sharing;
use crate::types::{Batching, Cursor, Gate, Moment, Origin, Trigger};

#[derive(Clone, Copy, Default)]
pub(crate) struct Load {
    pub items: usize,
    pub bytes: usize,
}

/// Derived from the queue, so that no question needs a walk through it.
#[derive(Default)]
struct Summary {
    most_urgent: Option<Trigger>,
    first_and_last_debounced: Option<(Instant, Instant)>,
    counted: u32,
    immediate: bool,
    passing: bool,
    has_unstored: bool,
    by_source: HashMap<Arc<str>, Load>,
    last_asked: Option<Instant>,
    /// By lane, the newest event that somebody other than the operator waits for an answer to.
    asked: BTreeMap<Arc<str>, Cursor>,
}

impl Summary {
    fn add(&mut self, item: &Queued) {
        self.most_urgent = self.most_urgent.max(Some(item.trigger));
        if item.trigger == Trigger::Debounce {
            let (first, last) = self.first_and_last_debounced.unwrap_or((item.arrived, item.arrived));
            self.first_and_last_debounced = Some((first.min(item.arrived), last.max(item.arrived)));
        }
        self.counted += u32::from(item.counts());
        self.immediate |= item.is_immediate();
        self.passing |= item.passes;
        self.has_unstored |= item.event().is_none();
        let load = self.by_source.entry(item.source.clone()).or_default();
        *load = Load { items: load.items + 1, bytes: load.bytes + item.bytes };
        if let Some(cursor) = item.cursors().first().filter(|_| item.asker == Asker::Person && item.wakes()) {
            self.last_asked = self.last_asked.max(Some(item.arrived));
            self.asked.insert(item.lane.clone(), *cursor);
        }
    }
}

#[derive(Default)]
pub(crate) struct Bus {
    queue: VecDeque<Queued>,
    summary: Summary,
    batching: Batching,
    paused: bool,
    /// For a guest's bus.
    bot_is_paused: bool,
    gate: Option<Gate>,
}

impl Bus {
    pub fn new(batching: Batching, paused: bool, gate: Option<Gate>) -> Self {
        Self { batching, paused, gate, ..Self::default() }
    }

    /// Returns what the Persona is to be told about its gate.
    pub fn push(&mut self, item: Queued, gate_text: &str) -> Vec<Moment> {
        self.latch(item.arrived);
        let external = item.origin == Origin::External;
        self.summary.add(&item);
        self.queue.push_back(item);

        let mut moments = Vec::new();
        let Some(gate) = &self.gate else { return moments };
        let is_said = |word: &str| !word.is_empty() && gate_text.to_lowercase().contains(&word.to_lowercase());
        if external && gate.keyword.as_deref().is_some_and(is_said) {
            moments.push(Moment::GateKeyword(gate.id.clone()));
        }
        if self.summary.counted > gate.overflow_limit && !self.summary.passing {
            moments.push(Moment::GateOverflow(gate.id.clone()));
            self.let_through();
        }
        moments
    }

    /// Puts items that were taken and not used back at the front, due at once.
    pub fn put_back(&mut self, items: Vec<Queued>) {
        for item in items.into_iter().rev() {
            self.queue.push_front(item);
        }
        self.release();
    }

    /// When the queue is to be delivered, if nothing holds it.
    pub fn due_at(&self, now: Instant) -> Option<Instant> {
        if self.is_held() { None } else { self.deadline(now) }
    }

    pub fn is_due(&self, now: Instant) -> bool {
        self.due_at(now).is_some_and(|due| due <= now)
    }

    /// The most urgent trigger among what could be delivered now.
    pub fn urgency(&self) -> Option<Trigger> {
        self.summary.most_urgent.filter(|_| !self.is_held())
    }

    /// Takes as much of a due queue as fits `room` tokens, and with `at_least_one` its first item however large.
    /// What is left stays due, but no longer cancels anything: the model has to answer before it can take more.
    pub fn take(&mut self, now: Instant, room: u64, at_least_one: bool) -> Vec<Queued> {
        if !self.is_due(now) {
            return Vec::new();
        }
        let chosen = sharing::choose(&self.queue, room, at_least_one);
        let last_that = |is: fn(&Queued) -> bool| chosen.iter().copied().filter(|at| is(&self.queue[*at])).max();
        let (last_waking, last_passing) = (last_that(Queued::wakes), last_that(|item| item.passes));
        let mut taken = Vec::new();
        for (position, mut item) in std::mem::take(&mut self.queue).into_iter().enumerate() {
            if chosen.contains(&position) {
                taken.push(item);
                continue;
            }
            // What is overtaken would have gone before, and must not have to wait for another occasion.
            if Some(position) < last_waking {
                item.trigger = Trigger::Flush;
            }
            item.passes |= Some(position) < last_passing;
            self.queue.push_back(item);
        }
        self.change_each(|item| {
            if item.wakes() {
                item.trigger = Trigger::Flush;
            }
        });
        taken
    }

    /// For a queue that was filled partly from the store and partly from memory.
    pub fn put_in_order(&mut self) {
        self.queue.make_contiguous().sort_by_key(|item| item.cursors().first().copied().unwrap_or(Cursor::MAX));
        self.change_each(|_| ());
    }

    pub fn remove(&mut self, wanted: impl Fn(&Queued) -> bool) -> Vec<Queued> {
        let (removed, kept): (Vec<_>, Vec<_>) = self.queue.drain(..).partition(wanted);
        self.queue = kept.into();
        self.change_each(|_| ());
        removed
    }

    pub fn promote(&mut self, source: &str, cursor: Cursor, trigger: Trigger, now: Instant) -> bool {
        let mut found = false;
        self.latch(now);
        self.change_each(|item| {
            if *item.source == *source && item.cursors().contains(&cursor) {
                found = true;
                if !item.wakes() {
                    item.arrived = now;
                }
                item.trigger = item.trigger.max(trigger);
            }
        });
        found
    }

    pub fn set_batching(&mut self, batching: Batching, now: Instant) {
        self.latch(now);
        self.batching = batching;
    }

    pub fn set_paused(&mut self, paused: bool, now: Instant) {
        self.pause_with(now, |bus| bus.paused = paused);
    }

    pub fn follow_the_bot(&mut self, is_paused: bool, now: Instant) {
        self.pause_with(now, |bus| bus.bot_is_paused = is_paused);
    }

    fn pause_with(&mut self, now: Instant, change: impl FnOnce(&mut Self)) {
        let was_paused = self.is_paused();
        change(self);
        if was_paused && !self.is_paused() {
            self.change_each(|item| item.arrived = now);
            self.release();
        }
    }

    pub fn set_gate(&mut self, gate: Gate) {
        if self.gate.replace(gate).is_none() {
            self.let_through();
        }
    }

    pub fn clear_gate(&mut self, deliver: bool, now: Instant) {
        self.change_each(|item| item.arrived = now);
        self.gate = None;
        if deliver {
            return self.release();
        }
        self.change_each(|item| {
            if !item.passes {
                item.trigger = Trigger::Piggyback;
            }
        });
    }

    pub fn gate(&self) -> Option<&Gate> {
        self.gate.as_ref()
    }

    pub fn is_paused(&self) -> bool {
        self.paused || self.bot_is_paused
    }

    pub fn is_paused_by_itself(&self) -> bool {
        self.paused
    }

    /// Whether anything on it calls for a turn, now or once nothing holds it.
    pub fn has_waking(&self) -> bool {
        self.summary.most_urgent > Some(Trigger::Piggyback)
    }

    /// Whether all on it can be had from the store again.
    pub fn is_all_stored(&self) -> bool {
        !self.summary.has_unstored
    }

    /// The tokens that the next item needs.
    pub fn next_size(&self) -> u64 {
        self.queue.front().map_or(0, |item| item.tokens)
    }

    pub fn has_immediate(&self) -> bool {
        self.summary.immediate
    }

    pub fn backlog_of(&self, source: &str) -> Load {
        self.summary.by_source.get(source).copied().unwrap_or_default()
    }

    /// The lanes in which somebody waits for an answer that no pause holds back, each with its newest event.
    pub fn asked(&self) -> impl Iterator<Item = (&str, Cursor)> {
        self.summary.asked.iter().filter(|_| !self.is_paused()).map(|(lane, cursor)| (&**lane, *cursor))
    }

    pub fn last_asked(&self) -> Option<Instant> {
        self.summary.last_asked
    }

    /// When the gate last held back somebody who addressed the bot.
    pub fn last_asked_in_vain(&self) -> Option<Instant> {
        self.summary.last_asked.filter(|_| self.is_held() && !self.is_paused())
    }

    pub fn items(&self) -> impl Iterator<Item = &Queued> {
        self.queue.iter()
    }

    /// The external item that has waited longest with no pause or gate to explain it.
    pub fn oldest_unexplained(&self) -> Option<&Queued> {
        if self.is_paused() || self.gate.is_some() { None } else { self.queue.iter().find(|item| item.counts()) }
    }

    fn is_held(&self) -> bool {
        self.is_paused() || (self.gate.is_some() && !self.summary.passing)
    }

    fn deadline(&self, now: Instant) -> Option<Instant> {
        let Batching { quiet_gap_ms, burst_gap_ms, min_age_ms, max_age_ms, max_size } = self.batching;
        if self.summary.most_urgent >= Some(Trigger::Flush) || self.summary.counted >= max_size.max(1) {
            return Some(now);
        }
        let after = |start: Instant, ms: u32| start + Duration::from_millis(ms.into());
        let (first, last) = self.summary.first_and_last_debounced?;
        let lull = after(first, max_age_ms).min(after(first, min_age_ms).max(after(last, quiet_gap_ms)));
        Some(self.summary.last_asked.map_or(lull, |asked| lull.min(after(asked, burst_gap_ms))))
    }

    /// Keeps a batch that has become due from being put off by what comes later.
    fn latch(&mut self, now: Instant) {
        if self.summary.most_urgent == Some(Trigger::Debounce) && self.deadline(now).is_some_and(|due| due <= now) {
            self.release();
        }
    }

    fn release(&mut self) {
        self.change_each(|item| {
            if item.wakes() {
                item.trigger = item.trigger.max(Trigger::Flush);
            }
        });
    }

    fn let_through(&mut self) {
        self.change_each(|item| item.passes = item.wakes());
        self.release();
    }

    fn change_each(&mut self, mut change: impl FnMut(&mut Queued)) {
        self.summary = Summary::default();
        for item in &mut self.queue {
            change(item);
            self.summary.add(item);
        }
    }
}
