//! Asks the mounts and the Persona for what stands before the history.

use std::sync::Arc;

use futures::future::join_all;

use super::prompts::render_prompt;
use crate::context::prefix::Prefix;
use crate::conversation::job::{BuiltPrefix, Sessions};
use crate::mounts::mount::Mount;
use crate::mounts::seat::Seat;
use crate::mounts::table::{Offered, ToolTable};
use crate::state::link::Link;
use crate::types::{Error, PERSONA, Result, WORLD_PROMPT};

/// Asks the plugin again. After a failure its last good answer stands.
pub(crate) async fn describe(link: &Link, mount: &Mount) -> Result<()> {
    let (description, terms) = (mount.hook(mount.plugin.describe()).await?, mount.terms.clone());
    description.check(&terms.spec.tool_prefix)?;
    let offered = description.tools.iter().map(|tool| Offered::new(&terms, tool)).collect();
    link.remote.ask_quietly(move |bot| bot.commons.roster.set_description(&terms, description, offered)).await?
}

pub(super) async fn read_sessions(link: &Link) -> Result<Sessions> {
    let all = link.mount(PERSONA)?.hook(link.persona().sessions()).await?;
    match all.iter().filter(|session| session.main).collect::<Vec<_>>()[..] {
        [main] => Ok(Sessions { main: main.clone(), all }),
        ref mains => Err(Error::invalid(format!("it must declare exactly one main session, not {}", mains.len()))),
    }
}

pub(super) async fn build_prefix(link: &Link) -> Result<BuiltPrefix> {
    let persona = link.mount(PERSONA)?;
    let mounts: Vec<_> = link.read(|bot| bot.roster().visible().map(|seat| seat.mount.clone()).collect());
    let prompts = join_all(mounts.iter().map(|mount| prompt_of(link, mount))).await;
    let sessions = read_sessions(link).await?;
    let is_told_of = |(mount, _): &(&Arc<Mount>, _)| !(sessions.main.text_is_reply && mount.terms.spec.is_chat);
    let (mounts, prompts): (Vec<_>, Vec<_>) = mounts.iter().zip(prompts).filter(is_told_of).unzip();
    let segments = persona.hook(link.persona().prefix(prompts.into_iter().flatten().collect())).await?;
    let offered: Vec<_> = link.read(|bot| {
        mounts.iter().filter_map(|mount| bot.roster().seat(&mount.terms).ok()).map(Seat::offered).collect()
    });
    let (table, clashes) = ToolTable::of(&offered);
    Ok(BuiltPrefix { prefix: Arc::new(Prefix::new(segments, &table, &sessions.main)), sessions, clashes })
}

/// Asks a mount what it offers now, and returns its id and prompt if it is a World that has one.
async fn prompt_of(link: &Link, mount: &Mount) -> Option<(String, String)> {
    mount.shrug("describing itself", describe(link, mount).await);
    let terms = Some(&mount.terms).filter(|terms| !terms.is_persona())?;
    let variables = link.read(|bot| bot.roster().seat(terms).ok()?.description().variables.clone())?;
    Some((terms.id.to_string(), render_prompt(link, terms, WORLD_PROMPT, &variables).await.ok()?))
}
