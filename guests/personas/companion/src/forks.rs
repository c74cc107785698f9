//! Work beside the main session: tidying Memory, and thinking for Worlds.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use insula_sdk::context::{Entry, Role};
use insula_sdk::mind::{self, Fork};
use insula_sdk::{Error, Result, Task, clock, mount};

use crate::failures::logged;
use crate::handoff::frame::framed;
use crate::settings::Settings;
use crate::{constitution, prompts, sessions, text, time, tool_names};

/// Records that may wait for their turn. Only a flood makes handoffs follow each other faster than they are tidied.
const WAITING: usize = 4;

/// A fork's prefix: its instructions, and who the bot is.
async fn system(instructions: Option<String>, settings: &Settings) -> Result<Vec<Entry>> {
    let parts = instructions.into_iter().chain(constitution::rendered(settings).await?);
    Ok(parts.map(|text| Entry::message(Role::System, text)).collect())
}

#[derive(Default)]
pub struct Tidy {
    /// The record of the session that is being handed off.
    record: Cell<Option<String>>,
    waiting: RefCell<VecDeque<String>>,
    running: Cell<bool>,
}

impl Tidy {
    pub fn prepare(&self, record: Option<String>) {
        self.record.set(record);
    }

    pub fn is_running(&self) -> bool {
        self.running.get()
    }

    /// Returns at once.
    pub fn begin(&'static self) {
        let Some(record) = self.record.take() else { return };
        let mut waiting = self.waiting.borrow_mut();
        waiting.push_back(record);
        if waiting.len() > WAITING {
            waiting.pop_front();
            log::warn!("handoffs come faster than Memory is tidied, so one session stays in the transcript only");
        }
        drop(waiting);
        if self.running.replace(true) {
            return;
        }
        insula_sdk::spawn(async move {
            let next = || self.waiting.borrow_mut().pop_front();
            while let Some(record) = next() {
                logged("tidying Memory", tidy(record).await);
            }
            self.running.set(false);
            mount::page_changed();
        });
    }
}

async fn tidy(record: String) -> Result<()> {
    let settings = Settings::now()?;
    let (name, now, rounds) = (mount::bot(), time::with_weekday(clock::now()), settings.tidy_rounds.to_string());
    let Some(instructions) = prompts::TIDY.render(&[("name", name.as_str())]).await? else { return Ok(()) };
    let task = prompts::TIDY_TASK.render(&[("time", now.as_str()), ("rounds", rounds.as_str())]).await?;
    let mut context = system(Some(instructions), &settings).await?;
    context.extend(framed(task, "session_record", record));
    let summary = mind::run_fork(Fork::new(sessions::TIDY, context), None).await?;
    log::info!("tidied Memory: {}", text::quote(&summary));
    Ok(())
}

pub async fn think(task: Task) -> Result<String> {
    let settings = Settings::now()?;
    if !settings.cognition {
        return Err(Error::Denied("the Persona's `cognition` setting is off".into()));
    }
    if task.running > settings.cognition_at_once {
        return Err(Error::Limit(format!("a World may have {} requests in flight", settings.cognition_at_once)));
    }
    let (name, now, world) = (mount::bot(), time::with_weekday(clock::now()), task.world_id.as_str());
    let rounds = task.rounds.unwrap_or(u32::MAX).min(settings.cognition_rounds).max(1).to_string();
    let instructions = prompts::COGNITION.render(&[("name", name.as_str()), ("world", world)]).await?;
    let variables = [("time", now.as_str()), ("world", world), ("rounds", rounds.as_str())];
    let introduction = prompts::COGNITION_TASK.render(&variables).await?;
    // Indented as events are, so that no line of it can pass for another source's.
    let breaks = |c: char| (c.is_control() && c != '\t') || matches!(c, '\u{2028}' | '\u{2029}');
    let brief = format!("[{world}] {}", task.brief.replace("\r\n", "\n").replace(breaks, "\n  "));

    let mut context = system(instructions, &settings).await?;
    context.extend(framed(introduction, "world_brief", brief));
    let fork = Fork {
        key: format!("{}:{}", sessions::COGNITION, task.id),
        tools: Some(task.tools.iter().cloned().chain(tool_names::READING.map(String::from)).collect()),
        cap_note: prompts::COGNITION_CAPPED.render(&[]).await?,
        ..Fork::new(sessions::COGNITION, context)
    };
    mind::run_fork(fork, Some(task.id)).await
}
