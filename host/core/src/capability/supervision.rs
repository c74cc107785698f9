//! What the sandbox asks for a mount whose code it restarts or replaces.

use std::sync::Arc;

use async_trait::async_trait;

use super::handle::MountHandle;
use crate::mounts::terms::Terms;
use crate::ports::{HostSupervision, Write};
use crate::state::bot_state::{BotState, Plan};
use crate::state::link::Link;
use crate::subsystems::journal::Manner;
use crate::types::{Description, Error, Grants, Receipt, Result, Undo, Update, WorldChange};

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
    let note =
        Write::Put { owner: of(Some("trial")), key: UPGRADING_FROM.into(), value: upgrading_from.map(Vec::from) };
    vec![Write::CopyState { from: of(from), to: of(to) }, note]
}

async fn store_copy(link: &Link, of: Arc<Terms>, writes: Vec<Write>) -> Result<()> {
    let doubt = move |bot: &mut BotState, _: &[Receipt]| {
        bot.commons.roster.seat_mut(&of).map(|seat| seat.consumption.doubt_sizes())
    };
    link.remote.store(Manner::Once, |_| Ok(Plan::new(writes, doubt))).await?
}

#[async_trait]
impl HostSupervision for MountHandle {
    fn deny(&self, message: String) -> Error {
        let denial = self.terms.deny(message);
        self.link().iter().for_each(|link| link.publish(Update::Changed));
        denial
    }

    fn report(&self, change: WorldChange) {
        if let Ok(link) = self.link() {
            let id = self.terms.id.clone();
            link.remote.tell(move |bot| bot.announce(&id, change));
        }
    }

    fn park(&self, cause: &str) -> Undo {
        let Ok(link) = self.link() else { return Undo::new(|| ()) };
        let set = |cause: Option<String>| {
            let id = self.terms.id.clone();
            move |bot: &mut BotState| bot.commons.health.set_parked(id, cause, bot.commons.now.wall)
        };
        link.remote.tell(set(Some(cause.into())));
        link.remote.on_drop(set(None))
    }

    async fn set_grants(&self, grants: Grants) {
        let (Ok(link), terms) = (self.link(), self.terms.clone()) else { return };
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
        store_copy(
            &*self.link()?,
            self.terms.clone(),
            copy_state(&self.terms.owner, None, Some("attempt"), Some(from_version)),
        )
        .await
    }

    async fn end_upgrade(&self, serving_version: &str) -> Result<()> {
        let (link, owner) = (self.link()?, &self.terms.owner);
        let Some(from) = link.ports.store.get(format!("{owner}/trial"), UPGRADING_FROM.into()).await? else {
            return Ok(());
        };
        let to = (from != serving_version.as_bytes()).then_some("previous");
        store_copy(&link, self.terms.clone(), copy_state(owner, Some("attempt"), to, None)).await
    }
}
