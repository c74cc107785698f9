//! A bot's time zone, batching, caps and retention.

use std::num::NonZeroU16;

use axum::Json;
use axum::extract::State;
use insula_core::usage::Caps;
use insula_core::{Batching, Error};
use insula_runtime::{Preferences, Retention};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::App;
use crate::extract::{Body, Path};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_settings, change_settings))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct BatchingSettings {
    quiet_gap_ms: u32,
    min_age_ms: u32,
    max_age_ms: u32,
    max_size: u32,
}

/// A cap that is left out does not apply.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Budget {
    daily_tokens: Option<u64>,
    monthly_tokens: Option<u64>,
    daily_cost: Option<f64>,
    monthly_cost: Option<f64>,
    /// `USD` by default.
    currency: Option<String>,
}

/// In days. What is left out is kept for ever.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct RetentionSettings {
    #[schema(value_type = Option<u16>, minimum = 1)]
    events_days: Option<NonZeroU16>,
    #[schema(value_type = Option<u16>, minimum = 1)]
    attachments_days: Option<NonZeroU16>,
    /// The transcript, the tool log and the requests.
    #[schema(value_type = Option<u16>, minimum = 1)]
    transcript_days: Option<NonZeroU16>,
}

/// An answer has every member. In a change, one that is left out stays as it is.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct BotSettings {
    timezone: Option<String>,
    batching: Option<BatchingSettings>,
    budget: Option<Budget>,
    keep_past_thinking: Option<bool>,
    retention: Option<RetentionSettings>,
}

/// Between a table of the file and its twin here, whose keys are in another case.
macro_rules! same {
    ($value:expr, $target:ident { $($field:ident),* }) => {
        $value.map(|from| $target { $($field: from.$field),* })
    };
}

impl Budget {
    fn of(caps: Caps) -> Self {
        let [daily_cost, monthly_cost] = [caps.daily_cost, caps.monthly_cost].map(|cap| cap?.try_into().ok());
        let Caps { daily_tokens, monthly_tokens, currency, .. } = caps;
        Self { daily_tokens, monthly_tokens, daily_cost, monthly_cost, currency: Some(currency) }
    }

    fn caps(self) -> Result<Caps, Error> {
        let exact =
            |cap: Option<f64>| cap.map(TryInto::try_into).transpose().map_err(|_| Error::invalid("a cap is too large"));
        Ok(Caps {
            daily_tokens: self.daily_tokens,
            monthly_tokens: self.monthly_tokens,
            daily_cost: exact(self.daily_cost)?,
            monthly_cost: exact(self.monthly_cost)?,
            currency: self.currency.unwrap_or(Caps::default().currency),
        })
    }
}

/// The settings in force.
#[utoipa::path(get, path = "/bots/{bot}/settings", responses((status = 200, body = BotSettings)))]
async fn get_settings(State(app): State<App>, Path(bot): Path<String>) -> Answer<Json<BotSettings>> {
    let Preferences { timezone, batching, budget, keep_past_thinking, retention } =
        app.runtime.bot(&bot)?.preferences();
    Ok(Json(BotSettings {
        timezone,
        keep_past_thinking,
        batching: same!(batching, BatchingSettings { quiet_gap_ms, min_age_ms, max_age_ms, max_size }),
        budget: budget.map(Budget::of),
        retention: same!(retention, RetentionSettings { events_days, attachments_days, transcript_days }),
    }))
}

/// Saves settings to `bot.toml`, and applies them.
#[utoipa::path(put, path = "/bots/{bot}/settings", request_body = BotSettings, responses((status = 200, body = BotSettings)))]
async fn change_settings(
    State(app): State<App>,
    Path(bot): Path<String>,
    Body(new): Body<BotSettings>,
) -> Answer<Json<BotSettings>> {
    let new = Preferences {
        timezone: new.timezone,
        keep_past_thinking: new.keep_past_thinking,
        batching: same!(new.batching, Batching { quiet_gap_ms, min_age_ms, max_age_ms, max_size }),
        budget: new.budget.map(Budget::caps).transpose()?,
        retention: same!(new.retention, Retention { events_days, attachments_days, transcript_days }),
    };
    app.runtime.set_preferences(&bot, new).await?;
    get_settings(State(app), Path(bot)).await
}
