use std::sync::Arc;

use crate::mounts::terms::Terms;
use crate::state::bot_state::BotState;
use crate::state::link::Link;
use crate::types::{Error, GUEST_PROMPT, Result, fill, limits, placeholders};

/// Fills in a mount's prompt, in the operator's version if there is one.
pub(crate) async fn render_prompt(
    link: &Link,
    of: &Arc<Terms>,
    key: &str,
    variables: &[(String, String)],
) -> Result<String> {
    let description = link.read(|bot| bot.roster().seat(of).map(|seat| seat.description().clone()))?;
    let declared = description.prompts.iter().find(|prompt| prompt.key == key);
    let declared = declared.ok_or_else(|| Error::not_found(format!("no prompt is declared as {key:?}")))?;
    let overridden = link.ports.prompts.overridden(&of.id, key).await;
    let text = fill(overridden.as_deref().unwrap_or(&declared.template), variables);
    let mut unknown = declared.unknown_placeholders(overridden.as_deref().unwrap_or_default());
    // One that the last text held has been warned of.
    link.read(|bot| {
        if let Some((_, last)) = bot.roster().seat(of).ok().and_then(|seat| seat.renders.get(key)) {
            unknown.retain(|name| !placeholders(last).any(|earlier| earlier == *name));
        }
    });
    if let Some(name) = unknown.first() {
        tracing::warn!(mount = &*of.id, "its prompt `{key}` has no placeholder {{{{{name}}}}}, which stays as typed");
    }
    let bytes = variables.iter().map(|(name, value)| name.len() + value.len() + 1).sum::<usize>() + text.len();
    // A World's last render is shown as the owner's, and must not outlive a guest.
    if bytes <= 2 * limits::PROMPT_BYTES && (*link.id() == of.conversation || key == GUEST_PROMPT) {
        let remote = link.remote.on_behalf_of(of);
        let (of, key, render) = (of.clone(), key.to_owned(), (variables.to_vec(), text.clone()));
        let keep = move |bot: &mut BotState| {
            bot.commons.roster.seat_mut(&of).map(|seat| drop(seat.renders.insert(key, render)))
        };
        remote.ask_quietly(keep).await??;
    }
    Ok(text)
}
