//! What the sandbox asks for a mount whose code it restarts or replaces.

use std::sync::Arc;

use async_trait::async_trait;

use super::handle::MountHandle;
use crate::mounts::terms::Terms;
use crate::ports::{HostSupervision, Write};
use crate::state::bot_state::{BotState, Plan};
use crate::state::link::Link;
use crate::subsystems::journal::Manner;
use crate::types::{ConversationId, Description, Error, Grants, Receipt, Result, Undo, Update, WorldChange};

/// The key, under a mount's `trial` owner, of the version that an unfinished upgrade started from.
const UPGRADING_FROM: &str = "from";

/// The writes that copy the state `from` to the state `to` of a mount, and note which version an upgrade that is now
/// under way started from. Each is the name of a copy, or none for the state that is in use.
pub(crate) fn copy_state(
    owner: &str,
    from: Option<&str>,
    to: Option<&str>,
    upgrading_from: Option<&str>,
) -> Vec<Write> {
    let of = |copy: Option<&str>| copy.map_or_else(|| owner.into(), |copy| format!("{owner}/{copy}"));
    let (conversation, value) = (ConversationId::MAIN, upgrading_from.map(Vec::from));
    let note = Write::Put { conversation, owner: of(Some("trial")), key: UPGRADING_FROM.into(), value };
    vec![Write::CopyState { from: of(from), to: of(to) }, note]
}

async fn store_copy(link: &Link, of: Arc<Terms>, writes: Vec<Write>) -> Result<()> {
    let doubt = move |bot: &mut BotState, _: &[Receipt]| {
        bot.commons.roster.doubt_state_sizes();
        bot.roster().seat(&of).map(drop)
    };
    link.remote.store(Manner::Once, |_| Ok(Plan::new(writes, doubt))).await?
}

#[async_trait]
impl HostSupervision for MountHandle {
    fn deny(&self, message: String) -> Error {
        let denial = self.terms.deny(message);
        self.hub().iter().for_each(|link| link.publish(Update::Changed));
        denial
    }

    fn report(&self, change: WorldChange) {
        let (Ok(hub), terms) = (self.hub(), self.terms.clone()) else { return };
        hub.remote.tell(move |bot| match terms.conversation.is_main() {
            true => bot.announce(&terms.id, change),
            false => bot.in_conversation(&terms.conversation, |own, _| own.renew_prefix()),
        });
    }

    fn park(&self, cause: &str) -> Undo {
        let Some(link) = self.hub().ok().filter(|_| self.terms.conversation.is_main()) else { return Undo::new(|| ()) };
        let set = |cause: Option<String>| {
            let id = self.terms.id.clone();
            move |bot: &mut BotState| bot.commons.health.set_parked(id, cause, bot.commons.now.wall)
        };
        link.remote.tell(set(Some(cause.into())));
        link.remote.on_drop(set(None))
    }

    async fn set_grants(&self, grants: Grants) {
        let (Ok(link), terms) = (self.hub(), self.terms.clone()) else { return };
        let grants = if terms.is_persona() { grants.of_persona() } else { grants };
        let _has_ended = link
            .remote
            .ask_quietly(move |bot| bot.commons.roster.seat_mut(&terms).map(|seat| seat.grants = grants))
            .await;
    }

    fn check_description(&self, description: &Description) -> Result<()> {
        description.check(&self.terms.spec.tool_prefix)?;
        self.read(|bot| bot.roster().refuse_clash(&self.terms, description))?
    }

    async fn begin_upgrade(&self, from_version: &str) -> Result<()> {
        // The owner's instance does that for all.
        if !self.terms.conversation.is_main() {
            return Ok(());
        }
        store_copy(
            &*self.link()?,
            self.terms.clone(),
            copy_state(&self.terms.owner, None, Some("attempt"), Some(from_version)),
        )
        .await
    }

    async fn end_upgrade(&self, serving_version: &str) -> Result<()> {
        if !self.terms.conversation.is_main() {
            return Ok(());
        }
        let (link, owner) = (self.link()?, &self.terms.owner);
        let Some(from) =
            link.ports.store.get(ConversationId::MAIN, format!("{owner}/trial"), UPGRADING_FROM.into()).await?
        else {
            return Ok(());
        };
        let to = (from != serving_version.as_bytes()).then_some("previous");
        store_copy(&link, self.terms.clone(), copy_state(owner, Some("attempt"), to, None)).await
    }
}
