//! A bot's time zone, batching, caps, conversations and retention.

use std::num::NonZeroU16;

use axum::Json;
use axum::extract::State;
use insula_core::usage::Caps;
use insula_core::{Batching, Error};
use insula_runtime::{Bot, ConversationSettings, Preferences, Retention, present};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::app::{App, Routes};
use crate::extract::{Body, Path};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_settings, change_settings))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct BatchingSettings {
    quiet_gap_ms: u32,
    /// The quiet gap after a message that addresses the bot.
    burst_gap_ms: u32,
    min_age_ms: u32,
    max_age_ms: u32,
    max_size: u32,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct BatchingChange {
    quiet_gap_ms: Option<u32>,
    burst_gap_ms: Option<u32>,
    min_age_ms: Option<u32>,
    max_age_ms: Option<u32>,
    max_size: Option<u32>,
}

/// A cap that is null does not apply.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Budget {
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<u64>)]
    daily_tokens: Option<Option<u64>>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<u64>)]
    monthly_tokens: Option<Option<u64>>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<f64>)]
    daily_cost: Option<Option<f64>>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<f64>)]
    monthly_cost: Option<Option<f64>>,
    /// `USD` by default.
    currency: Option<String>,
    /// Whether the default daily cap applies while neither daily cap is set.
    default_cap: Option<bool>,
}

/// In days. What is null is kept for ever.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct RetentionSettings {
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<u16>, minimum = 1)]
    events_days: Option<Option<NonZeroU16>>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<u16>, minimum = 1)]
    attachments_days: Option<Option<NonZeroU16>>,
    /// The transcript, the tool log and the requests.
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<u16>, minimum = 1)]
    transcript_days: Option<Option<NonZeroU16>>,
    /// Earlier versions of Memory's files. Here null means 90. A file's present content always stays.
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<u16>, minimum = 1)]
    memory_days: Option<Option<NonZeroU16>>,
    /// A guest's conversation that has been idle for longer is forgotten whole.
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<u16>, minimum = 1)]
    conversations_days: Option<Option<NonZeroU16>>,
}

/// What guests' conversations may take, and when what is idle sleeps. `x-limits` has the ranges.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct GuestSettings {
    /// Guests' turns side by side. `main` never waits for a place.
    turns_at_once: u32,
    /// Guests' conversations in memory. The others wait in the database.
    awake_at_once: u32,
    /// For an idle conversation, and for an idle bot.
    sleep_after_seconds: u32,
    /// Whether the whole bot may leave memory.
    bot_sleeps: bool,
    /// Of each cap, for one guest.
    guest_share_percent: u32,
    /// Of each cap, for all guests together.
    all_guests_percent: u32,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct GuestChange {
    turns_at_once: Option<u32>,
    awake_at_once: Option<u32>,
    sleep_after_seconds: Option<u32>,
    bot_sleeps: Option<bool>,
    guest_share_percent: Option<u32>,
    all_guests_percent: Option<u32>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct BotSettings {
    timezone: &'static str,
    /// The bot has no zone of its own, and `timezone` is the system's.
    follows_system_zone: bool,
    batching: BatchingSettings,
    budget: Budget,
    conversations: GuestSettings,
    keep_past_thinking: bool,
    retention: RetentionSettings,
    revision: String,
}

/// At every depth, a member that is left out stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct SettingsChange {
    timezone: Option<String>,
    /// True takes away the bot's own zone, unless `timezone` names another than the one in force.
    follows_system_zone: Option<bool>,
    batching: Option<BatchingChange>,
    budget: Option<Budget>,
    conversations: Option<GuestChange>,
    keep_past_thinking: Option<bool>,
    retention: Option<RetentionSettings>,
    /// Refuses the change with 409 unless the settings still have this `revision`.
    revision: Option<String>,
}

fn set<T>(setting: &mut T, change: Option<T>) {
    if let Some(value) = change {
        *setting = value;
    }
}

impl BatchingChange {
    fn apply(self, batching: &mut Batching) {
        set(&mut batching.quiet_gap_ms, self.quiet_gap_ms);
        set(&mut batching.burst_gap_ms, self.burst_gap_ms);
        set(&mut batching.min_age_ms, self.min_age_ms);
        set(&mut batching.max_age_ms, self.max_age_ms);
        set(&mut batching.max_size, self.max_size);
    }
}

impl From<ConversationSettings> for GuestSettings {
    fn from(settings: ConversationSettings) -> Self {
        Self {
            turns_at_once: settings.turns_at_once,
            awake_at_once: settings.awake_at_once,
            sleep_after_seconds: settings.sleep_after_seconds,
            bot_sleeps: settings.bot_sleeps,
            guest_share_percent: settings.guest_share_percent,
            all_guests_percent: settings.all_guests_percent,
        }
    }
}

impl GuestChange {
    fn apply(self, settings: &mut ConversationSettings) {
        set(&mut settings.turns_at_once, self.turns_at_once);
        set(&mut settings.awake_at_once, self.awake_at_once);
        set(&mut settings.sleep_after_seconds, self.sleep_after_seconds);
        set(&mut settings.bot_sleeps, self.bot_sleeps);
        set(&mut settings.guest_share_percent, self.guest_share_percent);
        set(&mut settings.all_guests_percent, self.all_guests_percent);
    }
}

impl Budget {
    fn of(caps: Caps) -> Self {
        let [daily_cost, monthly_cost] =
            [caps.daily_cost, caps.monthly_cost].map(|cap| Some(cap.and_then(|cap| f64::try_from(cap).ok())));
        Self {
            daily_tokens: Some(caps.daily_tokens),
            monthly_tokens: Some(caps.monthly_tokens),
            daily_cost,
            monthly_cost,
            currency: Some(caps.currency),
            default_cap: Some(caps.default_cap),
        }
    }

    fn apply(self, caps: &mut Caps) -> Result<(), Error> {
        for (cap, change) in [(&mut caps.daily_cost, self.daily_cost), (&mut caps.monthly_cost, self.monthly_cost)] {
            if let Some(amount) = change {
                *cap = amount.map(TryInto::try_into).transpose().map_err(|_| Error::invalid("a cap is too large"))?;
            }
        }
        set(&mut caps.daily_tokens, self.daily_tokens);
        set(&mut caps.monthly_tokens, self.monthly_tokens);
        set(&mut caps.currency, self.currency);
        set(&mut caps.default_cap, self.default_cap);
        Ok(())
    }
}

impl RetentionSettings {
    fn of(retention: &Retention) -> Self {
        Self {
            events_days: Some(retention.events_days),
            attachments_days: Some(retention.attachments_days),
            transcript_days: Some(retention.transcript_days),
            memory_days: Some(retention.memory_days),
            conversations_days: Some(retention.conversations_days),
        }
    }

    fn apply(self, retention: &mut Retention) {
        set(&mut retention.events_days, self.events_days);
        set(&mut retention.attachments_days, self.attachments_days);
        set(&mut retention.transcript_days, self.transcript_days);
        set(&mut retention.memory_days, self.memory_days);
        set(&mut retention.conversations_days, self.conversations_days);
    }
}

impl SettingsChange {
    fn apply(self, preferences: &mut Preferences, zone_in_force: &str) -> Result<(), Error> {
        match (self.timezone, self.follows_system_zone) {
            (Some(zone), follows) if zone != zone_in_force || follows != Some(true) => {
                preferences.timezone = Some(zone)
            }
            (_, Some(follows)) => preferences.timezone = (!follows).then(|| zone_in_force.into()),
            _ => {}
        }
        set(&mut preferences.keep_past_thinking, self.keep_past_thinking);
        if let Some(batching) = self.batching {
            batching.apply(&mut preferences.batching);
        }
        if let Some(conversations) = self.conversations {
            conversations.apply(&mut preferences.conversations);
        }
        if let Some(retention) = self.retention {
            retention.apply(&mut preferences.retention);
        }
        self.budget.map_or(Ok(()), |budget| budget.apply(&mut preferences.budget))
    }
}

fn settings_of(bot: &Bot) -> Json<BotSettings> {
    let preferences = bot.preferences();
    let Batching { quiet_gap_ms, burst_gap_ms, min_age_ms, max_age_ms, max_size } = preferences.batching;
    Json(BotSettings {
        revision: preferences.revision(),
        timezone: bot.core().zone().name(),
        follows_system_zone: preferences.timezone.is_none(),
        batching: BatchingSettings { quiet_gap_ms, burst_gap_ms, min_age_ms, max_age_ms, max_size },
        budget: Budget::of(preferences.budget),
        conversations: preferences.conversations.into(),
        keep_past_thinking: preferences.keep_past_thinking,
        retention: RetentionSettings::of(&preferences.retention),
    })
}

/// The settings in force.
#[utoipa::path(get, path = "/bots/{bot}/settings", responses((status = 200, body = BotSettings)))]
async fn get_settings(State(app): State<App>, Path(bot): Path<String>) -> Answer<Json<BotSettings>> {
    Ok(settings_of(&*app.runtime.bot(&bot).await?))
}

/// Saves settings to `bot.toml`, and applies them.
#[utoipa::path(put, path = "/bots/{bot}/settings", request_body = SettingsChange, responses((status = 200, body = BotSettings)))]
async fn change_settings(
    State(app): State<App>,
    Path(bot): Path<String>,
    Body(mut change): Body<SettingsChange>,
) -> Answer<Json<BotSettings>> {
    let (bot, revision) = (app.runtime.bot(&bot).await?, change.revision.take());
    let zone = bot.core().zone().name();
    bot.change_preferences(revision.as_deref(), |preferences| change.apply(preferences, zone)).await?;
    Ok(settings_of(&bot))
}
