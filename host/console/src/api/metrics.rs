//! Figures for Prometheus, in its text format. No label names a conversation, since strangers decide how many there are.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use futures::{StreamExt, stream};
use insula_core::usage::Basis;
use insula_core::{Activity, Alarm, PERSONA, Result};
use insula_runtime::{Bot, Bucket, Listed, Sleeper, UsageQuery, WorldState};
use utoipa_axum::routes;

use crate::answers::alarms::AlarmKind;
use crate::app::{App, Routes};

/// A bot whose database takes longer counts as down, and holds up no other.
const BOT_WITHIN: Duration = Duration::from_secs(2);
const BOTS_AT_ONCE: usize = 16;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_metrics))
}

fn flag(is: bool) -> f64 {
    f64::from(u8::from(is))
}

/// What is known of a bot without its database, and so also while that fails or the bot sleeps.
#[derive(Default)]
struct Standing {
    is_asleep: bool,
    is_busy: bool,
    is_paused: bool,
    awake_guests: usize,
    alarms: Vec<Alarm>,
    waiting: usize,
    mounts: Vec<(String, WorldState)>,
}

impl Standing {
    fn of_awake(bot: &Bot) -> Self {
        let core = bot.core();
        Self {
            is_asleep: false,
            is_busy: core.activity() != Activity::Idle,
            is_paused: core.is_paused(),
            awake_guests: core.awake_guests().len(),
            alarms: core.alarms(),
            waiting: core.approvals().len() + core.questions().len(),
            mounts: bot.mount_states(),
        }
    }

    fn of_asleep(bot: &Sleeper) -> Self {
        let mounts = bot.worlds().into_iter().chain([PERSONA.to_owned()]).map(|id| (id, WorldState::Running));
        Self {
            is_asleep: true,
            is_paused: bot.is_paused(),
            waiting: bot.questions(),
            mounts: mounts.collect(),
            ..Self::default()
        }
    }
}

/// The samples by name and help. A name that ends in `_total` is a counter.
#[derive(Default)]
struct Metrics(BTreeMap<(&'static str, &'static str), Vec<String>>);

impl Metrics {
    fn add(&mut self, name: &'static str, help: &'static str, labels: &[(&str, &str)], value: f64) {
        let escaped = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        let labels: Vec<_> = labels.iter().map(|(label, text)| format!("{label}=\"{}\"", escaped(text))).collect();
        let labels = if labels.is_empty() { String::new() } else { format!("{{{}}}", labels.join(",")) };
        self.0.entry((name, help)).or_default().push(format!("{name}{labels} {value}\n"));
    }

    fn text(self) -> String {
        let family = |((name, help), mut samples): ((&str, &str), Vec<String>)| {
            samples.sort();
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            format!("# HELP {name} {help}\n# TYPE {name} {kind}\n{}", samples.concat())
        };
        self.0.into_iter().map(family).collect()
    }

    fn append(&mut self, other: Self) {
        other.0.into_iter().for_each(|(family, samples)| self.0.entry(family).or_default().extend(samples));
    }

    async fn of_bot((name, bot): (String, Result<Listed>)) -> Self {
        let mut metrics = Self::default();
        let is_up = match bot {
            Ok(Listed::Awake(bot)) => {
                metrics.add_standing(&name, Standing::of_awake(&bot));
                matches!(tokio::time::timeout(BOT_WITHIN, metrics.add_stored(&bot)).await, Ok(Ok(())))
            }
            Ok(Listed::Asleep(bot)) => {
                metrics.add_standing(&name, Standing::of_asleep(&bot));
                true
            }
            Err(_) => false,
        };
        metrics.add(
            "insula_bot_up",
            "Whether it has started and its database answers.",
            &[("bot", &name)],
            flag(is_up),
        );
        metrics
    }

    fn add_standing(&mut self, bot: &str, standing: Standing) {
        let mut add =
            |name, help, more: &[(&str, &str)], value| self.add(name, help, &[&[("bot", bot)], more].concat(), value);
        add("insula_bot_busy", "Whether it is in a turn or a handoff.", &[], flag(standing.is_busy));
        add("insula_bot_asleep", "Whether it has left memory.", &[], flag(standing.is_asleep));
        add("insula_guests_awake", "Guests' conversations that are in memory.", &[], standing.awake_guests as f64);
        add("insula_bot_paused", "Whether delivery is paused.", &[], flag(standing.is_paused));
        add("insula_alarms", "Alarms that are raised.", &[], standing.alarms.len() as f64);
        for alarm in standing.alarms {
            let kind = serde_json::json!(AlarmKind::from(alarm.kind));
            add("insula_alarm", "An alarm that is raised.", &[("kind", kind.as_str().unwrap_or_default())], 1.0);
        }
        add("insula_waiting_for_operator", "Approvals and questions that are open.", &[], standing.waiting as f64);
        for (id, state) in standing.mounts {
            let is_up = flag(state == WorldState::Running);
            add("insula_mount_up", "Whether a World or the Persona is running.", &[("mount", &id)], is_up);
        }
    }

    async fn add_stored(&mut self, bot: &Bot) -> Result<()> {
        let core = bot.core();
        let query = UsageQuery { bucket: Some(Bucket::Month), ..UsageQuery::default() };
        let (status, usage) = (core.status().await?, bot.usage_report(query).await?);
        let (latest, caps) = (bot.latest_cursor().await?, core.caps().await?);
        let mut add = |name, help, more: &[(&str, &str)], value| {
            self.add(name, help, &[&[("bot", bot.name())], more].concat(), value)
        };
        add("insula_events_total", "Events ever stored.", &[], latest as f64);
        add("insula_events_waiting", "External events that wait for delivery.", &[], status.behind as f64);
        add("insula_context_tokens", "The size of the next request.", &[], status.context.estimated_tokens as f64);
        add("insula_forks", "Forks that are running.", &[], status.forks.len() as f64);
        add("insula_model_failures_total", "Model calls that failed or were aborted.", &[], usage.failed.calls as f64);
        for model in &usage.by_model {
            let sums = &model.sums;
            add("insula_model_calls_total", "Attempts at a model call.", &[("model", &model.key)], sums.calls as f64);
            for (kind, tokens) in
                [("input", sums.prompt_tokens), ("cached", sums.cache_hit_tokens), ("output", sums.completion_tokens)]
            {
                add(
                    "insula_tokens_total",
                    "Tokens. The cached are part of the input.",
                    &[("model", &model.key), ("kind", kind)],
                    tokens as f64,
                );
            }
        }
        for balance in usage.balances.iter().filter(|balance| balance.basis == Basis::Marginal) {
            add(
                "insula_cost_total",
                "The known cost of model calls.",
                &[("currency", &balance.currency)],
                balance.known_amount,
            );
        }
        for cap in caps {
            add("insula_cap_limit", "A cap on spending.", &[("cap", cap.key)], cap.limit);
            add("insula_cap_used", "What counts toward a cap so far.", &[("cap", cap.key)], cap.used);
        }
        Ok(())
    }

    /// Only where the system has `/proc`.
    fn add_process(&mut self) -> Option<()> {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        let kib: f64 =
            status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.trim_end_matches("kB").trim().parse().ok()?;
        self.add("process_resident_memory_bytes", "Resident memory.", &[], kib * 1024.0);
        self.add(
            "process_open_fds",
            "Open file descriptors.",
            &[],
            std::fs::read_dir("/proc/self/fd").ok()?.count() as f64,
        );
        Some(())
    }
}

/// Figures for Prometheus. They are also at `/metrics`, with the same token.
#[utoipa::path(get, path = "/metrics", responses((status = 200, content_type = "text/plain")))]
pub async fn get_metrics(State(app): State<App>) -> impl IntoResponse {
    let mut metrics = Metrics::default();
    metrics.add("insula_info", "The host's version.", &[("version", env!("CARGO_PKG_VERSION"))], 1.0);
    metrics.add(
        "insula_problems",
        "Bad settings, and bots that could not start.",
        &[],
        app.runtime.problems().len() as f64,
    );
    metrics.add_process();
    for (kind, total) in app.refusals.totals() {
        metrics.add("insula_refusals_total", "What strangers were refused.", &[("kind", kind)], total as f64);
    }
    let bots: Vec<_> = app.runtime.bots().into_iter().map(Metrics::of_bot).collect();
    let mut bots = stream::iter(bots).buffer_unordered(BOTS_AT_ONCE);
    while let Some(of_bot) = bots.next().await {
        metrics.append(of_bot);
    }
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], metrics.text())
}
