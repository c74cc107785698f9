use std::sync::Arc;

use async_trait::async_trait;

use super::handle::MountHandle;
use crate::ports::{HostTimers, Timer};
use crate::state::bot_state::BotState;
use crate::state::timers;
use crate::subsystems::journal::Manner;
use crate::types::{Result, limits};

#[async_trait]
impl HostTimers for MountHandle {
    async fn set_timer(&self, timer: Timer) -> Result<()> {
        let link = self.link()?;
        limits::fits("a timer's id", timer.id.len(), limits::NAME_BYTES)?;
        limits::fits("a timer's payload", timer.payload.len(), limits::JSON_BYTES)?;
        // It may fire only once this call is over, however that ends.
        let (remote, owner, id) = (link.remote.clone(), self.terms.owner.clone(), timer.id.clone());
        let own = link.id().clone();
        let arm = move || remote.on_drop(move |bot| timers::change(bot, &own, |timers| timers.arm(&owner, &id)));
        let (conversation, owner) = (link.id().clone(), self.terms.owner.clone());
        self.remote()?.store(Manner::InTurn, |bot| timers::set(bot, conversation, owner, timer, arm)).await.map(drop)
    }

    async fn cancel_timer(&self, id: &str) -> Result<bool> {
        let (conversation, own, meant) = (self.conversation().clone(), self.terms.owner.clone(), id.to_owned());
        let plan = move |bot: &mut BotState| timers::remove(bot, conversation, |owner, id| owner == own && id == meant);
        Ok(self.remote()?.store(Manner::InTurn, plan).await? > 0)
    }

    async fn clear_timers(&self) -> Result<usize> {
        let (conversation, own) = (self.conversation().clone(), self.terms.owner.clone());
        self.remote()?
            .store(Manner::InTurn, move |bot| timers::remove(bot, conversation, |owner, _| owner == own))
            .await
    }

    fn timers(&self) -> Result<Vec<Timer>> {
        Ok(self
            .link()?
            .read_own(|own, _| own.timers.of(&self.terms.owner))?
            .into_iter()
            .map(Arc::unwrap_or_clone)
            .collect())
    }
}
