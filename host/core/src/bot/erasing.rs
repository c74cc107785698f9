//! Links one guest's conversation to another, and forgets one.

use std::time::Duration;

use tokio::time::timeout;

use crate::mounts::roster::Links;
use crate::ports::Write;
use crate::state::bot_state::{BotState, Plan};
use crate::state::guests::Hold;
use crate::state::link::Link;
use crate::state::questions;
use crate::subsystems::journal::Manner;
use crate::types::{ConversationId, Error, Result, Undo, keys, limits};

const TIME_TO_END: Duration = Duration::from_secs(60);

/// Links decide which Worlds a guest is offered.
fn set_links(bot: &mut BotState, links: Links) {
    if std::mem::replace(&mut bot.commons.roster.links, links) != bot.commons.roster.links {
        bot.residents_mut().filter(|own| !own.stay.id.is_main()).for_each(|own| own.conversation.renew_prefix());
    }
}

/// Links are one step long: those to `from` move along with it, and one to a linked conversation goes where that does.
pub(super) async fn link(link: &Link, from: ConversationId, into: Option<ConversationId>) -> Result<()> {
    if from.is_main() {
        return Err(Error::invalid("`main` cannot be linked to another conversation; link that one to `main`"));
    }
    for guest in into.iter().filter(|into| !into.is_main()).chain([&from]) {
        link.name_of(guest).await?;
    }
    let plan = move |bot: &mut BotState| {
        let mut links = bot.roster().links.clone();
        match into.map(|into| bot.roster().follow_link(into)) {
            Some(into) if into == from => return Err(Error::invalid("a conversation cannot be linked to itself")),
            Some(into) => {
                links.values_mut().filter(|known| **known == from).for_each(|known| *known = into.clone());
                links.insert(from, into);
                limits::at_most("linked conversations", links.len(), limits::LINKS)?;
            }
            None => drop(links.remove(&from)),
        }
        Ok(Plan::new(vec![Write::save(keys::LINKS, &links)], |bot, _| set_links(bot, links)))
    };
    link.remote.store(Manner::InTurn, plan).await
}

/// The guest does not wake again until the `Undo` is dropped.
pub(super) async fn forget(link: &Link, id: &ConversationId) -> Result<Undo> {
    if id.is_main() {
        return Err(Error::invalid("`main` cannot be forgotten; clear its session, or delete its data by kind"));
    }
    link.name_of(id).await?;
    let bar = link.remote.hold(Hold::Bar, id);
    link.remote.ask_quietly(|_| ()).await?;
    let gone = link.until(|bot| (!bot.guests.present.contains_key(id)).then_some(()));
    timeout(TIME_TO_END, gone)
        .await
        .map_err(|_| Error::timed_out("the conversation did not end, and is not erased"))?;

    let own = id.clone();
    let withdrawal =
        move |bot: &mut BotState| Ok(questions::withdraw_all(bot, |question| question.conversation == own));
    link.remote.store(Manner::InTurn, withdrawal).await?;
    let id = id.clone();
    let erasure = move |bot: &mut BotState| {
        let mut links = bot.roster().links.clone();
        links.retain(|from, into| *from != id && *into != id);
        let writes = vec![Write::save(keys::LINKS, &links), bot.commons.health.forget(&id), Write::Erase(id.clone())];
        Ok(Plan::new(writes, move |bot, _| {
            set_links(bot, links);
            bot.guests.turn_away(&id);
        }))
    };
    link.remote.store(Manner::InTurn, erasure).await.map(|()| bar)
}
