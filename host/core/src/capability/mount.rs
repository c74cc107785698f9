use async_trait::async_trait;
use chrono_tz::Tz;

use super::handle::{MountHandle, Nudge};
use crate::ports::HostMount;
use crate::types::{CallHandle, CallId, Millis, MountSpec, Result, Update};
use crate::work::prompts;

#[async_trait]
impl HostMount for MountHandle {
    fn spec(&self) -> &MountSpec {
        &self.terms.spec
    }

    async fn ended(&self) {
        self.terms.ended.cancelled().await;
    }

    fn bot(&self) -> Result<String> {
        Ok(self.hub()?.name.clone())
    }

    fn now(&self) -> Result<Millis> {
        Ok(self.hub()?.ports.clock.now())
    }

    fn zone(&self) -> Result<Tz> {
        self.read(|bot| bot.commons.settings.zone)
    }

    fn description_changed(&self) {
        let terms = self.terms.clone();
        let _has_ended = self.nudge(Nudge::Describe, move |bot| match terms.conversation.is_main() {
            true => bot.commons.roster.mark_drifted(&terms.id),
            false => bot.in_conversation(&terms.conversation, |own, _| own.renew_prefix()),
        });
    }

    fn page_changed(&self) {
        if let Ok(hub) = self.hub() {
            hub.publish(Update::Changed);
        }
    }

    async fn render_prompt(&self, key: &str, variables: &[(String, String)]) -> Result<String> {
        prompts::render_prompt(&*self.link()?, &self.terms, key, variables).await
    }

    fn call(&self, id: CallId) -> Option<CallHandle> {
        self.hub().ok()?.calls.find(self.terms.serial, id)
    }
}
