//! When a bot is to fall asleep, and what is left of it then.

use std::sync::Arc;
use std::time::Duration;

use insula_core::{Millis, PERSONA};
use tokio::time::{sleep, sleep_until};

use super::handle::Bot;
use super::note::{Note, NotedMount};
use super::sleeper::{Remains, Trouble, VERSION, surroundings};
use super::usage::Usage;
use super::wanted::Wanted;
use crate::mount::sleep as mounts;
use crate::settings::{self, BotSettings, Retention};
use crate::shared::Shared;

const DAY_MS: Millis = 24 * 3600 * 1000;
/// With no `[retention]`, only old versions of Memory are ever deleted.
const DEFAULT_RETENTION_EVERY: Millis = 30 * DAY_MS;
/// No plugin says when it has let go of its connections, so it is asked again, less and less often.
const FIRST_LOOK: Duration = Duration::from_millis(20);
const SHORTEST_LAST_LOOK: Duration = Duration::from_secs(1);

/// Whether it could sleep if it had nothing to do.
pub(super) fn may_sleep(bot: &Bot) -> bool {
    bot.settings().conversations().bot_sleeps && mounts::may_sleep(bot.mounts())
}

/// Returns when it is time to try. A bot that woke `for_an_errand` does not linger, unless it has been used since.
pub(super) async fn until_sleepy(bot: &Bot, usage: &Usage, for_an_errand: bool) {
    let conversations = bot.settings().conversations();
    let patience = Duration::from_secs(conversations.sleep_after_seconds.into());
    if !conversations.bot_sleeps {
        return std::future::pending().await;
    }
    let mut pause = FIRST_LOOK;
    loop {
        usage.until(|demand| demand.holds == 0).await;
        let last_use = usage.now().last_use;
        if let Some(last_use) = last_use {
            sleep_until(last_use + patience).await;
        }
        if last_use.is_some() || !for_an_errand {
            bot.core().until_idle().await;
        }
        let now = usage.now();
        if now.holds > 0 || now.last_use != last_use {
            continue;
        }
        if bot.core().idle_since().is_some() && may_sleep(bot) {
            return;
        }
        sleep(pause).await;
        pause = (pause * 2).min(patience.max(SHORTEST_LAST_LOOK));
    }
}

/// How long a sleeping bot goes without its old data being deleted.
pub(super) fn retention_interval(settings: &BotSettings) -> Millis {
    if settings.retention == Retention::default() { DEFAULT_RETENTION_EVERY } else { DAY_MS }
}

/// The note still lacks what is only known once the bot has stopped.
pub(super) fn remains(shared: &Arc<Shared>, bot: &Bot, wanted: &Wanted, retained_at: Millis) -> Remains {
    let (provider, mut settings) = (bot.provider(), bot.settings().get());
    let slots = bot.mounts().map_slots(|id, slot| (id.to_owned(), slot.clone()));
    let mut noted = Vec::new();
    // What runs, which after an edit that was refused is not what the settings say.
    (settings.provider, settings.fallback_provider) = (provider.name.clone(), provider.fallback.clone());
    settings.worlds.clear();
    for (id, slot) in slots {
        noted.push(NotedMount {
            plugin: slot.settings.plugin_of(&id).into(),
            file: slot.settings.file.clone(),
            digest: slot.mounted.map(|serving| serving.file.digest.clone()).unwrap_or_default(),
            revoked: slot.settings.revoked.clone(),
            id: id.clone(),
        });
        if id != PERSONA {
            settings.worlds.insert(id, slot.settings);
        } else if settings.persona_in_full() != slot.settings {
            settings.set_persona_in_full(slot.settings);
        }
    }
    noted.shrink_to_fit();
    let (held, retention_at) = (mounts::held(bot.mounts()), retained_at + retention_interval(&settings));
    let is_as_wanted = held.is_empty()
        && !shared.has_problems_of(bot.name())
        && settings::parse::<BotSettings>("", &wanted.text).is_ok_and(|wanted| wanted == settings);
    let trouble =
        (!is_as_wanted).then(|| Box::new(Trouble { settings, held, surroundings: surroundings(shared, &noted) }));
    let note = Note {
        version: VERSION.into(),
        wanted: wanted.revision.clone(),
        database: String::new(),
        provider: provider.name,
        fallback: provider.fallback,
        mounts: noted,
        is_paused: bot.core().is_paused(),
        questions: bot.core().questions().len(),
        wake_at: None,
        retained_at,
        retention_at,
    };
    Remains { shared: shared.clone(), name: bot.name().into(), note, text: wanted.text.clone(), trouble }
}
