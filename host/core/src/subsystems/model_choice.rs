//! Which of the bot's models is asked: the primary one, or for a while after it has failed the fallback.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::tool_refusals::ToolRefusals;
use crate::ports::{Model, Models};
use crate::types::{ModelFacts, Result};

/// How long the fallback stands in before the primary model gets another chance.
const FALLBACK_FOR: Duration = Duration::from_secs(5 * 60);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fallback {
    Unused,
    Until(Instant),
    /// Its time is over, but a call to it that is under way may finish.
    Lapsed,
}

pub(crate) struct ModelChoice {
    models: Models,
    fallback: Fallback,
    pub refusals: ToolRefusals,
}

impl ModelChoice {
    pub fn new(models: Models) -> Self {
        Self { models, fallback: Fallback::Unused, refusals: ToolRefusals::default() }
    }

    /// The model, or why there is none.
    pub fn current(&self) -> Result<Arc<dyn Model>> {
        self.stand_in().map_or_else(|| self.models.primary.clone(), |model| Ok(model.clone()))
    }

    pub fn facts(&self) -> Option<ModelFacts> {
        self.current().ok().map(|model| model.facts())
    }

    pub fn stand_in(&self) -> Option<&Arc<dyn Model>> {
        self.models.fallback.as_ref().filter(|_| self.is_on_fallback() || self.models.primary.is_err())
    }

    pub fn is_on_fallback(&self) -> bool {
        matches!(self.fallback, Fallback::Until(_))
    }

    pub fn is_primary(&self, model: &Arc<dyn Model>) -> bool {
        self.models.primary.as_ref().is_ok_and(|own| Arc::ptr_eq(own, model))
    }

    /// False once the operator has put another model in this one's place.
    pub fn still_uses(&self, model: &Arc<dyn Model>) -> bool {
        let has_stood_in = self.fallback != Fallback::Unused || self.models.primary.is_err();
        self.is_primary(model)
            || self.models.fallback.as_ref().is_some_and(|own| has_stood_in && Arc::ptr_eq(own, model))
    }

    /// Changes from the primary model to the fallback or back again. False if there is no fallback.
    pub fn switch(&mut self, now: Instant) -> bool {
        if self.models.fallback.is_none() {
            return false;
        }
        self.fallback = if self.is_on_fallback() { Fallback::Unused } else { Fallback::Until(now + FALLBACK_FOR) };
        tracing::warn!("trying the {} provider instead", if self.is_on_fallback() { "fallback" } else { "primary" });
        true
    }

    pub fn return_to_primary(&mut self) {
        self.fallback = Fallback::Unused;
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        match self.fallback {
            Fallback::Until(until) => Some(until),
            Fallback::Unused | Fallback::Lapsed => None,
        }
    }

    pub fn expire(&mut self, now: Instant) {
        if self.next_deadline().is_some_and(|until| until <= now) {
            self.fallback = Fallback::Lapsed;
        }
    }
}
