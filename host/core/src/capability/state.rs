use async_trait::async_trait;

use super::handle::MountHandle;
use crate::ports::HostState;
use crate::state::bot_state::{BotState, Plan};
use crate::subsystems::journal::Manner;
use crate::types::{Result, StateChanges};

#[async_trait]
impl HostState for MountHandle {
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.hub()?.ports.store.get(self.terms.conversation.clone(), self.terms.owner.clone(), key.into()).await
    }

    async fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        self.hub()?.ports.store.keys(self.terms.conversation.clone(), self.terms.owner.clone(), prefix.into()).await
    }

    async fn write(&self, changes: StateChanges) -> Result<()> {
        self.learn_state_sizes(&changes).await?;
        let terms = self.terms.clone();
        let plan = move |bot: &mut BotState| {
            let writes = bot.commons.roster.seat_mut(&terms)?.consumption.spend_state(changes)?;
            Ok(Plan::new(writes, |_, _| ()))
        };
        self.remote()?.store(Manner::Once, plan).await
    }
}
