//! Asks the mounts and the Persona for what stands before the history.

use std::sync::Arc;

use futures::future::join_all;

use super::owner_message;
use super::prompts::render_prompt;
use crate::context::prefix::{KeptPrefix, Prefix};
use crate::conversation::job::{BuiltPrefix, Sessions};
use crate::conversation::session::Session;
use crate::mounts::mount::Mount;
use crate::mounts::seat::Seat;
use crate::mounts::table::{Offered, ToolTable};
use crate::ports::Write;
use crate::state::link::Link;
use crate::types::{Error, GUEST_PROMPT, PERSONA, Result, WORLD_PROMPT, keys};

/// Asks the plugin again. After a failure its last good answer stands.
pub(crate) async fn describe(link: &Link, mount: &Mount) -> Result<()> {
    let (description, terms) = (mount.hook(mount.plugin.describe()).await?, mount.terms.clone());
    description.check(&terms.spec.tool_prefix)?;
    let offered = description.tools.iter().map(|tool| Offered::new(&terms, tool)).collect();
    link.remote.ask_quietly(move |bot| bot.commons.roster.set_description(&terms, description, offered)).await?
}

pub(super) async fn read_sessions(link: &Link) -> Result<Sessions> {
    let mount = link.mount(PERSONA)?;
    let all = mount.hook(mount.persona()?.sessions()).await?;
    match all.iter().filter(|session| session.main).collect::<Vec<_>>()[..] {
        [main] => Ok(Sessions { main: main.clone(), all }),
        ref mains => Err(Error::invalid(format!("it must declare exactly one main session, not {}", mains.len()))),
    }
}

pub(super) async fn build_prefix(link: &Link) -> Result<BuiltPrefix> {
    let persona = link.mount(PERSONA)?;
    let mounts: Vec<_> = link.read_company(|company| {
        let only_routing = company.routers().filter(|seat| !company.is_served_by(seat));
        company.visible().chain(only_routing).map(|seat| seat.mount.clone()).collect()
    });
    let prompts = join_all(mounts.iter().map(|mount| prompt_of(link, mount))).await;
    let sessions = read_sessions(link).await?;
    let is_told_of = |(mount, _): &(&Arc<Mount>, _)| !(sessions.main.text_is_reply && mount.terms.spec.is_chat);
    let (mounts, prompts): (Vec<_>, Vec<_>) = mounts.iter().zip(prompts).filter(is_told_of).unzip();
    let segments = persona.hook(persona.persona()?.prefix(prompts.into_iter().flatten().collect())).await?;
    let mut offered: Vec<_> = link.read(|bot| {
        let seats = mounts.iter().filter_map(|mount| bot.roster().seat(&mount.terms).ok());
        seats.filter(|seat| bot.commons.company(link.id()).is_served_by(seat)).map(Seat::offered).collect()
    });
    offered.extend((!link.id().is_main()).then(owner_message::offer));
    let (table, clashes) = ToolTable::of(&offered);
    Ok(BuiltPrefix { prefix: Arc::new(Prefix::new(segments, table.choose(&sessions.main.tools))), sessions, clashes })
}

/// Asks a mount what it offers now, and returns its id and prompt if it is a World that has one.
async fn prompt_of(link: &Link, mount: &Mount) -> Option<(String, String)> {
    let (terms, is_main) = (&mount.terms, link.id().is_main());
    if is_main || terms.is_persona() || link.read(|bot| bot.roster().has_drifted(&terms.id)) {
        mount.shrug("describing itself", describe(link, mount).await);
    }
    let (description, is_served) = link.read(|bot| {
        let seat = bot.roster().seat(terms).ok().filter(|_| !terms.is_persona())?;
        Some((seat.description().clone(), bot.commons.company(link.id()).is_served_by(seat)))
    })?;
    let variables = description.variables.as_ref()?;
    let text = if is_main {
        render_prompt(link, terms, WORLD_PROMPT, variables).await
    } else if let Some(prompt) = description.prompts.iter().find(|prompt| prompt.key == GUEST_PROMPT) {
        let for_guests = variables.iter().filter(|(name, _)| prompt.has_placeholder(name));
        render_prompt(link, terms, GUEST_PROMPT, &for_guests.cloned().collect::<Vec<_>>()).await
    } else {
        // Its values were meant for the owner, and may tell of anybody.
        let known = [("id", &*terms.id), ("prefix", &*terms.spec.tool_prefix)];
        let blank = variables.iter().map(|(name, _)| (name.as_str(), ""));
        let variables: Vec<_> =
            known.into_iter().chain(blank).map(|(name, value)| (name.into(), value.into())).collect();
        is_served.then_some(render_prompt(link, terms, WORLD_PROMPT, &variables))?.await
    };
    Some((terms.id.to_string(), text.ok()?))
}

/// For a conversation that goes to sleep: what lets it wake with the prefix that it has, if that takes anything.
pub(crate) async fn keep_prefix(link: &Link) -> Option<Write> {
    let in_use = link.read_own(|own, bot| {
        let Session { prefix_edition, progress, context, .. } = own.session();
        let is_current = *prefix_edition == Some(own.session().latest_edition(&bot.commons));
        (is_current && progress.shape.is_some()).then(|| context.prefix.clone())
    });
    let in_use = in_use.ok()??;
    let fresh = build_prefix(link).await.ok().filter(|fresh| fresh.prefix.system_hash != in_use.system_hash)?;
    let kept = KeptPrefix { segments: in_use.segments.clone(), in_place_of: fresh.prefix.system_hash.clone() };
    Some(Write::save_in(link.id(), keys::KEPT_PREFIX, &kept))
}
